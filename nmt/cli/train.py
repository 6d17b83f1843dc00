"""`nmt train` and `nmt settings`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

import nmt
from nmt.cli import options
from nmt.config import as_toml
from nmt.translation.training.settings import PRESETS

Preset = Annotated[
    str | None, Option(help=f"One of {', '.join(PRESETS.names)}. [default: {PRESETS.default}]", metavar="NAME")
]
Monolingual = Annotated[
    list[Path] | None,
    Option(help="Text in either language, to translate and train on too. Repeatable.", metavar="FILE"),
]
Teacher = Annotated[
    list[Path] | None,
    Option(
        help="Translates that text, or else the training sources: a folder, or hf:OWNER/NAME. Repeat it for an "
        "ensemble. [default: a helper model, trained first]",
        metavar="MODEL",
    ),
]


def train(
    data: Annotated[
        list[Path] | None, Option(help="Folder of train.en, train.de ... [default: data/]", metavar="PATH")
    ] = None,
    corpus: Annotated[list[str] | None, Option(help="A public corpus, such as multi30k.", metavar="NAME")] = None,
    source: Annotated[
        str | None, Option(help="Language to translate from, as in the file names.", metavar="CODE")
    ] = None,
    target: Annotated[str | None, Option(help="Language to translate into.", metavar="CODE")] = None,
    preset: Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    out: Annotated[
        Path | None, Option(help="The run's folder. [default: a new one in checkpoints/]", metavar="DIR")
    ] = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = None,
    valid_size: Annotated[int | None, Option(help="Draw this many training pairs for validation.")] = None,
    encoding: options.DataEncoding = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out, or the latest unfinished.")] = False,
    init: Annotated[
        Path | None, Option(help="Fine-tune this model: a folder, or hf:OWNER/NAME.", metavar="MODEL")
    ] = None,
    monolingual: Monolingual = None,
    teacher: Teacher = None,
    submission: Annotated[
        Path | None, Option(help="Copy the private translations here, unless a better run's are.", metavar="FILE")
    ] = None,
) -> None:
    """Train a translation model, score it and translate the test sets. Prints the run's folder."""
    started = time.monotonic()  # before torch is imported
    given = options.given_settings(
        PRESETS,
        assignments,
        minutes=minutes,
        epochs=epochs,
        steps=steps,
        seed=seed,
        device=device,
        valid_size=valid_size,
        encoding=encoding,
    )
    folder = nmt.train(
        data,
        corpus=corpus,
        source=source,
        target=target,
        preset=preset,
        config=config,
        out=out,
        resume=resume,
        init=init,
        monolingual=monolingual,
        teacher=teacher,
        threads=threads,
        submission=submission,
        started=started,
        **given,
    )
    print(folder)


def settings(preset: Preset = None) -> None:
    """List every setting with its meaning, as a TOML file for --config."""
    print(as_toml(PRESETS.load(preset)), end="")
