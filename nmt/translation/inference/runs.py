"""The runs in checkpoints/: where a new one goes, which one to resume, and which one translates by default."""

import itertools
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt.errors import UserError
from nmt.folder import CONFIG, REQUEST, RESULTS, WEIGHTS, read_json

CHECKOUT = Path(__file__).parents[3]
BUNDLED = "bundled-en-de"  # in a checkout's checkpoints/; an installed package has it beside its code


def project_folder(name: str) -> Path:
    """`data` or `checkpoints`: the working directory's, or else that of the checkout that this code runs from."""
    in_checkout = (CHECKOUT / "run.sh").exists() and not Path(name).exists()
    return CHECKOUT / name if in_checkout else Path(name)


def new_run(label: str) -> Path:
    """A new, empty folder that no other process can have been given."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    for number in itertools.count(1):
        folder = project_folder("checkpoints") / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def unfinished_runs(fingerprint: str | None = None) -> list[Path]:
    """Latest first; with a `fingerprint`, only those on that data."""
    requests = [(folder, request) for folder, request in _runs_with(REQUEST) if "corpus" in request]  # not taggers
    runs = [(request["started"], folder, request["fingerprint"]) for folder, request in requests]
    return [
        folder
        for _, folder, data in sorted(runs, reverse=True)
        if not (folder / RESULTS).exists() and fingerprint in (None, data)
    ]


def resume_command(folder: Path) -> str:
    return f"nmt train --resume --out {shlex.quote(str(folder))}"


def default_model() -> Path:
    """The latest run with weights, finished or not. The user's own data comes first, the bundled model last."""
    runs = [
        (not config["data"]["demonstration"], config["started"], folder)
        for folder, config in _runs_with(CONFIG)
        if config.get("task") == "translation" and "started" in config and (folder / WEIGHTS).exists()
    ]
    return max(runs)[-1] if runs else bundled_model()


def bundled_model() -> Path:
    for folder in (CHECKOUT / "checkpoints" / BUNDLED, CHECKOUT / "nmt" / BUNDLED):
        if (folder / WEIGHTS).exists():
            return folder
    raise UserError("No trained model in checkpoints/. Train one with `bash run.sh`, or name one with --model.")


def _runs_with(name: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in project_folder("checkpoints").glob(f"*/{name}"):
        if (path.parent / REQUEST).exists() or b'"format"' in path.read_bytes():  # or it is another program's
            yield path.parent, read_json(path)
