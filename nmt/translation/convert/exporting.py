"""What every format's export has in common."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nmt.errors import UserError
from nmt.translation.convert.store import package_folder
from nmt.translation.model.package import Package


@contextmanager
def exporting(model: Path | str, out: Path) -> Iterator[tuple[Package, Path]]:
    """The model, and a folder to fill. Its files reach `out` only if the block succeeds."""
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out}: already in use, and nothing is ever overwritten. Choose another --out.")
    package = Package.load(package_folder(model))
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.resolve().parent) as scratch:
        yield package, Path(scratch)
        out.mkdir(exist_ok=True)
        for file in Path(scratch).iterdir():
            file.replace(out / file.name)


def refuse(beyond: list[str], model: Path | str, program: str) -> None:
    """If there is anything in the model that the program has no way to compute."""
    if beyond:
        raise UserError(f"{model}: {program} cannot express {', '.join(beyond)}. Export a model without that.")
