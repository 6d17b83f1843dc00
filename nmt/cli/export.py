"""`nmt export`."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.cli import options

log = logging.getLogger(__name__)


class Format(StrEnum):
    CTRANSLATE2 = "ctranslate2"


def export(
    to: Annotated[Format, Option(help="The program that is to run the model.")],
    out: Annotated[Path, Option(help="A new folder to write.")],
    model: options.Model = None,
) -> None:
    """Write a model in another program's format."""
    from nmt.translation.convert import ctranslate2
    from nmt.translation.inference.default import default_model

    model = model or default_model()
    ctranslate2.export(model, out)
    log.info(f"Wrote {model} for {to} to {out}")
