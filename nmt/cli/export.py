"""`nmt export`."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

log = logging.getLogger(__name__)


class Format(StrEnum):
    CTRANSLATE2 = "ctranslate2"


def export(
    to: Annotated[Format, Option(help="The program that is to run the model.")],
    out: Annotated[Path, Option(help="A new folder to write.")],
    model: Annotated[Path | None, Option(help="A run's folder. [default: the latest in checkpoints/]")] = None,
) -> None:
    """Write a model in another program's format."""
    from nmt.translation.convert import ctranslate2
    from nmt.translation.inference.runs import default_model

    model = model or default_model()
    ctranslate2.export(model, out)
    log.info(f"Wrote {model} for {to} to {out}")
