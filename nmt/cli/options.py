"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from nmt.config import parse_assignments
from nmt.errors import UserError
from nmt.training.presets import Presets

Config = Annotated[Path | None, Option(help="TOML file of settings, applied over the preset.")]
Assignments = Annotated[list[str] | None, Option("--set", help="Any setting; see `settings`.", metavar="KEY=VALUE")]
Minutes = Annotated[float | None, Option(help="Budget: wall-clock time.")]
Epochs = Annotated[float | None, Option(help="Train for this many passes over the data.")]
Steps = Annotated[int | None, Option(help="Train for this many updates.")]
Seed = Annotated[int | None, Option(help="Seed of the weights, the dropout and the batch order.")]
DataEncoding = Annotated[str | None, Option(help="Encoding of the data files. [default: utf-8]")]
NewFolder = Annotated[Path, Option(help="A new folder for the model.", metavar="DIR")]
Resume = Annotated[bool, Option("--resume", help="Continue the run that this command began.")]

TrainedModel = Annotated[Path, Option(help="The folder that training wrote.", metavar="DIR")]
Threads = Annotated[int | None, Option(help="Cores to use. [default: all]", min=1)]
Device = Annotated[
    Literal["cpu", "cuda", "mps"] | None, Option(help="[default: cuda if there is one; for training, mps next; or cpu]")
]
Source = Annotated[str | None, Option(help="Language to translate from. [default: the model's]", metavar="CODE")]
Target = Annotated[str | None, Option(help="Language to translate into. [default: the model's]", metavar="CODE")]
Model = Annotated[
    Path | None, Option(help="A folder, or hf:OWNER/NAME. [default: the best in checkpoints/]", metavar="MODEL")
]
Models = Annotated[
    list[Path] | None,
    Option(help="A folder, or hf:OWNER/NAME. Repeat it for an ensemble. [default: the best]", metavar="MODEL"),
]
Encoding = Annotated[str, Option(help="Encoding of input that has no byte-order mark. The output is UTF-8.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def given_settings(presets: Presets[Any], assignments: list[str] | None, **options: object) -> dict[str, Any]:
    """What --set and the options that stand for settings have changed."""
    given = parse_assignments(assignments or []) | {key: value for key, value in options.items() if value is not None}
    presets.load(overrides=given)  # only settings: `--set out=x` must not become an argument of the training function
    return given


def file_or_input(path: Path | None) -> Path | None:
    """None, which readers take for standard input, in place of `-`."""
    return None if path == Path("-") else path


def check_picture(option: str, path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"{option} {path}: give a file name that ends in .png, .pdf or .svg.")


def print_lines(lines: Iterable[str]) -> None:
    print(end="".join(f"{line}\n" for line in lines), flush=True)
