"""A tagger's run from end to end: read, learn the vocabulary, pretrain if asked, train, score."""

import dataclasses
import logging
import math
import shutil
import time
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nmt.errors import UserError
from nmt.folder import REQUEST, PathLike
from nmt.hardware import Hardware
from nmt.progress import show_notes
from nmt.tagging.corpus import Tagged, check_tagset, read_tagged, tags_of, terms_of
from nmt.tagging.precision import verified_precisions
from nmt.tagging.pretrained import Vectors
from nmt.tagging.settings import PRESETS, WORDS_A_SECOND, TaggerSettings, fitted
from nmt.tagging.tagger import Tagger
from nmt.tagging.task import IGNORED, Labelled, NextWordModel, PretrainingTask, TaggingTask
from nmt.tagging.vocabulary import Vocabulary
from nmt.text.batching import sample_rows
from nmt.text.lines import read_lines
from nmt.training import ranks
from nmt.training.presets import changed
from nmt.training.request import Input, Request, read_request
from nmt.training.run import Results, Run, conduct
from nmt.training.settings import BUDGETS
from nmt.weights import with_weights

log = logging.getLogger(__name__)

LONGEST = 256  # words; training reads a longer sentence in parts
MOST_TAGS = 10_000
HELD_OUT = 1000  # sentences at most, where no validation file is given
CHECKED_SHARE, CHECKED_WORDS = 0.004, (2000, 50_000)  # a point of the curve takes this share of the words trained on
VERIFIED_WORDS = 10_000  # on which int8 and bf16 are held to float32
CLOSING_SECONDS = 1.0  # for that, for saving and for the process to end
PRETRAINING = "pretraining"  # its folder, and the share of a time budget that it may take:
PRETRAINING_SHARE = 1 / 3


def train_tagger(
    train: PathLike,
    valid: PathLike | None = None,
    *,
    out: PathLike,
    preset: str | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    threads: int | None = None,
    started: float | None = None,
    **settings: object,
) -> Path:
    """Train a tagger and return its folder. The arguments are those of `nmt tag train`, and any setting.

    A budget in minutes counts from this call, or from the `time.monotonic()` given as `started`.
    """
    began = started or time.monotonic()
    show_notes()
    base = PRESETS.load(preset)
    if resume and (Path(out) / REQUEST).exists():  # the preset may have had another budget when the run began
        stored = read_request(Path(out))["settings"]
        base = changed(base, None, {budget: stored[budget] for budget in BUDGETS})
    asked = changed(base, Path(config) if config else None, settings)
    sets = _read(Path(train), Path(valid) if valid else None, asked)
    inputs = {"data": Input.of(*(Path(path) for path in (train, valid, asked.raw_text) if path))}
    if asked.vectors:
        inputs["file of vectors"] = Input.of(Path(asked.vectors))
    if asked.bert and Path(asked.bert).is_dir():
        inputs["pretrained encoder"] = Input.of(*sorted(filter(Path.is_file, Path(asked.bert).iterdir())))
    request = Request(asked, inputs)
    return conduct(request, lambda run: _work(run, *sets), Path(out), resume=resume, threads=threads, began=began)


def _read(train_path: Path, valid_path: Path | None, settings: TaggerSettings) -> tuple[list[Tagged], list[Tagged]]:
    train = read_tagged(train_path, column=settings.column, encoding=settings.encoding)
    if valid_path:
        valid = read_tagged(valid_path, column=settings.column, encoding=settings.encoding)
    elif len(train) < 2:
        raise UserError(f"{train_path}: one sentence cannot both train and validate. Give more, or give --valid.")
    else:
        held_out = set(sample_rows(len(train), min(HELD_OUT, math.ceil(len(train) / 10))).tolist())
        valid = [train[row] for row in sorted(held_out)]
        train = [sentence for row, sentence in enumerate(train) if row not in held_out]
        log.info(f"With no --valid, {len(valid):,} of the training sentences are held out for validation.")
    if settings.train_words:
        share = settings.train_words / sum(map(len, train))
        train = [train[row] for row in sample_rows(len(train), math.ceil(share * len(train)))]

    tags = set(chain.from_iterable(tags_of(train)))
    if len(tags) > MOST_TAGS:
        raise UserError(
            f"{train_path}: {len(tags):,} tags, over the limit of {MOST_TAGS:,}. Put words first, then tags."
        )
    if valid_path:
        check_tagset(valid_path, valid, tags)
    return _in_parts(train), valid


def _in_parts(sentences: list[list[Any]]) -> list[list[Any]]:
    return [sentence[start : start + LONGEST] for sentence in sentences for start in range(0, len(sentence), LONGEST)]


def _work(run: Run[TaggerSettings], train: list[Tagged], valid: list[Tagged]) -> Results | None:
    folder, hardware = run.folder, run.hardware
    words, text = sum(map(len, train)), terms_of(train)
    settings = run.resolved(lambda asked: fitted(asked, words))
    tagger, raw = _new_tagger(train, settings, hardware)
    if ranks.is_main():
        log.info(f"{len(train):,} sentences, {words:,} words and {len(tagger.vocabulary.tags)} tags to learn from.")
        tagger.save_without_weights(folder)
    hardware.seed(settings.seed)
    network = tagger.new_network().to(hardware.device)

    if settings.pretrain_epochs:
        minutes = settings.minutes and PRETRAINING_SHARE * settings.minutes
        budget = dataclasses.replace(settings, epochs=settings.pretrain_epochs, steps=None, minutes=minutes, average=0)
        models = torch.nn.ModuleList(NextWordModel(member, settings) for member in network.members)
        run.train(models, PretrainingTask(tagger.encode(text + raw), settings), budget, stage=PRETRAINING)

    def numbered(sentences: list[Tagged]) -> np.ndarray:
        index = tagger.tag_index
        return np.array([index.get(tag, IGNORED) for tag in chain.from_iterable(tags_of(sentences))])

    held_out = Labelled(tagger.encode(terms_of(valid)), numbered(valid), settings)
    checked = np.clip(CHECKED_SHARE * settings.affordable_tokens(words, WORDS_A_SECOND), *CHECKED_WORDS)
    task = TaggingTask(tagger.encode(text), numbered(train), settings, held_out, checked)
    figures = run.train(network, task, settings, closing_seconds=lambda: _closing_seconds(task, network))
    if not ranks.is_main():
        return None

    tagger.network = with_weights(tagger.new_network, folder).to(hardware.device)
    scores = held_out.scores(tagger.network, np.arange(len(valid)))
    log.info("Validation accuracy {accuracy:.2%}, NLL {nll:.3f}".format(**scores))
    tagger.verified = verified_precisions(tagger, terms_of(valid[row] for row in held_out.sample(VERIFIED_WORDS)))
    tagger.save_config(folder)
    shutil.rmtree(folder / PRETRAINING, ignore_errors=True)
    return figures | {"train_words": words, "valid": {"words": len(held_out.labels), **scores}}


def _new_tagger(train: list[Tagged], settings: TaggerSettings, hardware: Hardware) -> tuple[Tagger, list[list[str]]]:
    """A tagger without its network, and the raw text that its vocabulary also covers."""
    if settings.pretrain_epochs and settings.bert:
        raise UserError("A pretrained encoder has seen the words that pretraining predicts. Use one of the two.")
    raw: list[list[str]] = []
    if settings.raw_text:
        raw = _in_parts([line.split() for line in read_lines(Path(settings.raw_text), settings.encoding)])
    terms = Counter(chain.from_iterable(terms_of(train)))
    tags = dict.fromkeys(chain.from_iterable(tags_of(train)))
    vocabulary = Vocabulary.learn(terms, tags, terms + Counter(chain.from_iterable(raw)), settings)
    vectors = Vectors.read(Path(settings.vectors), settings.encoding, terms) if settings.vectors else None
    return Tagger(settings, vocabulary, vectors, hardware), raw


def _closing_seconds(task: TaggingTask, network: torch.nn.Module) -> float:
    """For the last validation and the final scores, which a trial validation prices."""
    began = time.monotonic()
    task.validate(network)
    whole = len(task.valid.encoded.sentences) / len(task.valid_rows)
    return (time.monotonic() - began) * (1 + whole / 2) + CLOSING_SECONDS
