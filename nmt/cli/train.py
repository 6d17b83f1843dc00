"""`nmt train` and `nmt settings`."""

import dataclasses
import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.config import parse_assignments

Preset = Annotated[str | None, Option(help="standard (the default), small, base, bilstm ...", metavar="NAME")]


def train(
    data: Annotated[list[Path] | None, Option(help="Folder of train.en, train.de ... [default: data/]")] = None,
    corpus: Annotated[list[str] | None, Option(help="A public corpus, such as multi30k.", metavar="NAME")] = None,
    source: Annotated[str | None, Option(help="Language to translate from, as in the file names.")] = None,
    target: Annotated[str | None, Option(help="Language to translate into.")] = None,
    preset: Preset = None,
    config: Annotated[Path | None, Option(help="TOML file of settings, applied over the preset.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", help="Any setting; see `nmt settings`.", metavar="KEY=VALUE")
    ] = None,
    minutes: Annotated[float | None, Option(help="Train for this long.")] = None,
    epochs: Annotated[float | None, Option(help="Train for this many passes over the data.")] = None,
    steps: Annotated[int | None, Option(help="Train for this many updates.")] = None,
    out: Annotated[Path | None, Option(help="The run's folder. [default: a new one in checkpoints/]")] = None,
    seed: Annotated[int | None, Option(help="Seed of the weights, the dropout and the batch order.")] = None,
    threads: Annotated[int | None, Option(help="Cores to use. [default: all]", min=1)] = None,
    valid_size: Annotated[int | None, Option(help="Draw this many training pairs for validation.")] = None,
    encoding: Annotated[str | None, Option(help="Encoding of the data files. [default: utf-8]")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out, or the latest unfinished.")] = False,
    init: Annotated[Path | None, Option(help="Fine-tune this model instead of starting afresh.")] = None,
    submission: Annotated[Path | None, Option(help="Also copy the private test set's translations here.")] = None,
) -> None:
    """Train a translation model, score it and translate the test sets. Prints the run's folder."""
    import nmt
    from nmt.translation.settings import load_settings

    options = {"minutes": minutes, "epochs": epochs, "steps": steps}
    options |= {"seed": seed, "valid_size": valid_size, "encoding": encoding}  # type: ignore[dict-item]
    given = parse_assignments(assignments or []) | {key: value for key, value in options.items() if value is not None}
    load_settings(overrides=given)  # only settings: `--set out=x` must not become an argument below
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
        threads=threads,
        **given,  # type: ignore[arg-type]
    )
    translations = folder / "private_test_translations.txt"
    if submission and translations.exists():
        shutil.copyfile(translations, submission)
    print(folder)


def settings(preset: Preset = None) -> None:
    """List every setting with its meaning, as a TOML file for --config."""
    from nmt.translation.settings import load_settings

    chosen = load_settings(preset)
    for field in dataclasses.fields(chosen):
        value = getattr(chosen, field.name)
        text = str(value).lower() if isinstance(value, int | float) else f'"{value or "auto"}"'
        print(f"# {field.metadata['doc']}\n{field.name} = {text}\n")
