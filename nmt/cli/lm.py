"""`nmt lm`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nmt
from nmt.cli import options
from nmt.config import as_toml
from nmt.errors import UserError
from nmt.lm.settings import PRESETS
from nmt.text.lines import read_text

Preset = Annotated[
    str | None, Option(help=f"One of {', '.join(PRESETS.names)}. [default: {PRESETS.default}]", metavar="NAME")
]


def train(
    out: options.NewFolder,
    text: Annotated[Path | None, Argument(help="Any text file. [default: Project Gutenberg's Shakespeare]")] = None,
    preset: Preset = None,
    letters_only: Annotated[bool, Option("--letters-only", help="Keep only a to z, lower-cased, and spaces.")] = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = None,
    encoding: options.DataEncoding = None,
    resume: options.Resume = False,
) -> None:
    """Train a character language model. Prints its folder."""
    given = options.given_settings(
        PRESETS,
        assignments,
        minutes=minutes,
        epochs=epochs,
        steps=steps,
        seed=seed,
        device=device,
        letters_only=letters_only or None,
        encoding=encoding,
    )
    print(nmt.train_lm(text, out=out, preset=preset, config=config, resume=resume, threads=threads, **given))


def perplexity(
    model: options.TrainedModel,
    text: Annotated[Path | None, Argument(help="A text file, or - for standard input. [default: the test set]")] = None,
    as_json: options.AsJson = False,
    threads: options.Threads = None,
    device: options.Device = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score a text: perplexity, bits a character and next-character accuracy."""
    content = read_text(options.file_or_input(text), encoding) if text else None
    if content == "":
        raise UserError(f"{text}: it is empty, so it has no perplexity.")
    scores = nmt.LanguageModel.load(model, threads, device).perplexity(content)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print(f"Perplexity        {scores['perplexity']:.3f}")
    print(f"Bits a character  {scores['bits_per_character']:.3f}")
    print(f"Accuracy          {scores['accuracy']:.2%}")
    print(f"Characters        {scores['characters']:,}")


def generate(
    model: options.TrainedModel,
    prompt: Annotated[str, Option(help="The text to continue.")] = "",
    length: Annotated[int, Option(help="Characters to add.", min=0)] = 200,
    temperature: Annotated[float, Option(help="Lower is tamer, and 0 always takes the likeliest.", min=0)] = 1.0,
    top_k: Annotated[int | None, Option(help="Draw from so many of the likeliest. [default: all]", min=1)] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same text. [default: a new one]")] = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Print the prompt, as the model reads it, and a continuation."""
    for piece in nmt.LanguageModel.load(model, threads, device).stream(prompt, length, temperature, top_k, seed):
        print(piece, end="", flush=True)
    print()


def settings(preset: Preset = None) -> None:
    """List every setting with its meaning, as a TOML file for --config."""
    print(as_toml(PRESETS.load(preset)), end="")
