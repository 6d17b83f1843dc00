"""`nmt tag`."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nmt
from nmt.cli import options
from nmt.config import as_toml
from nmt.progress import bar
from nmt.tagging.files import Column, Format, Sentence, TaggedFile
from nmt.tagging.settings import PRESETS

log = logging.getLogger(__name__)

Preset = Annotated[str | None, Option(help=f"One of {', '.join(PRESETS.names)}.", metavar="NAME")]
ModelsColumn = Annotated[Column | None, Option(help="The tags' column in CoNLL-U. [default: the model's]")]

WORDS_AT_ONCE = 100_000


def train(
    file: Annotated[Path, Argument(help="CoNLL-U, two columns, or lines of word/TAG.", metavar="TRAIN")],
    out: options.NewFolder,
    valid: Annotated[Path | None, Option(help="The validation file. [default: a tenth of TRAIN]")] = None,
    preset: Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    minutes: Annotated[float | None, Option(help="Time for the whole command.")] = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    column: Annotated[Column | None, Option(help="The tags' column in CoNLL-U. [default: upos]")] = None,
    vectors: Annotated[str | None, Option(help="A text file of pretrained word vectors.", metavar="FILE")] = None,
    raw_text: Annotated[str | None, Option(help="Tokenised text to pretrain on.", metavar="FILE")] = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = None,
    encoding: options.DataEncoding = None,
    resume: options.Resume = False,
) -> None:
    """Train a tagger. Prints its folder."""
    started = time.monotonic()  # before torch is imported
    given = options.given_settings(
        PRESETS,
        assignments,
        minutes=minutes,
        epochs=epochs,
        steps=steps,
        seed=seed,
        device=device,
        column=column,
        vectors=vectors,
        raw_text=raw_text,
        encoding=encoding,
    )
    print(
        nmt.train_tagger(
            file, valid, out=out, preset=preset, config=config, resume=resume, threads=threads, started=started, **given
        )
    )


def run(
    model: options.TrainedModel,
    file: Annotated[
        Path | None, Argument(help="Tokenised text or any tagged format. [default: standard input]")
    ] = None,
    file_format: Annotated[Format | None, Option("--format", help="[default: told from the first lines]")] = None,
    column: ModelsColumn = None,
    threads: options.Threads = None,
    device: options.Device = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Tag a file and print it in its own format. Plain text becomes word/TAG."""
    tagger, file = nmt.Tagger.load(model, threads, device), options.file_or_input(file)
    if typed := file is None and sys.stdin.isatty():
        log.info("Type a sentence and press Enter. Ctrl-D ends.")
    source = TaggedFile(file, column or tagger.settings.column, encoding, file_format, tagger.tag_index)
    with bar(description="Tagging", unit=" words", disable=sys.stdout.isatty()) as progress:
        for sentences in _groups(source, 1 if typed else WORDS_AT_ONCE):
            tags = tagger.tag(sentence.words for sentence in sentences)
            options.print_lines(line for pair in zip(sentences, tags, strict=True) for line in source.retagged(*pair))
            progress.update(sum(map(len, tags)))


def _groups(sentences: Iterable[Sentence], size: int) -> Iterator[list[Sentence]]:
    group, words = [], 0
    for sentence in sentences:
        group.append(sentence)
        words += 1 + len(sentence.words)
        if words >= size:
            yield group
            group, words = [], 0
    yield group


def evaluate(
    gold: Annotated[Path, Argument(help="A file with the right tags.")],
    model: options.TrainedModel,
    plot: Annotated[
        Path | None, Option(help="The confusion plot: .png, .pdf or .svg. [default: MODEL/confusion.png]")
    ] = None,
    as_json: options.AsJson = False,
    column: ModelsColumn = None,
    threads: options.Threads = None,
    device: options.Device = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score a tagger: accuracy, each tag's precision and recall, the commonest errors, and a confusion plot."""
    from nmt.analysis.tags import markdown, plot_confusion
    from nmt.tagging.corpus import check_tagset

    options.check_picture("--plot", plot)
    tagger = nmt.Tagger.load(model, threads, device)
    sentences = nmt.read_tagged(gold, column=column or tagger.settings.column, encoding=encoding)
    check_tagset(gold, sentences, tagger.tag_index)
    scores = tagger.evaluate(sentences)
    print(json.dumps(scores, indent=2, ensure_ascii=False) if as_json else markdown(scores), flush=True)
    if plot or os.access(model, os.W_OK):
        plot_confusion(scores["confusion"], plot := plot or model / "confusion.png")
        log.info("The confusion plot is %s.", plot)


def settings(preset: Preset = None) -> None:
    """List every setting with its meaning, as a TOML file for --config."""
    print(as_toml(PRESETS.load(preset)), end="")
