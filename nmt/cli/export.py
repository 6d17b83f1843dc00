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
    TRANSFORMERS = "transformers"


def export(
    to: Annotated[Format, Option(help="The program that is to run the model.")],
    out: Annotated[Path, Option(help="A new folder to write.")],
    model: options.Model = None,
) -> None:
    """Write a model in another program's format."""
    from nmt.translation.convert import ctranslate2, transformers
    from nmt.translation.inference.default import default_model

    model = model or default_model()
    exports = {Format.CTRANSLATE2: ctranslate2.export, Format.TRANSFORMERS: transformers.export}
    exports[to](model, out)
    log.info(f"Wrote {model} for {to} to {out}")
