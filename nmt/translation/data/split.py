"""A corpus divided into the pairs to train on and the sets that are held out. It depends on real pairs alone."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

from nmt.errors import UserError
from nmt.text.cleaning import clean_source, clean_target
from nmt.translation.data.alignment import require_aligned
from nmt.translation.data.corpus import HELD_OUT, Corpus, Row
from nmt.translation.data.monolingual import Line
from nmt.translation.data.settings import DataSettings
from nmt.translation.data.survey import Status, Survey

Pair = tuple[str, str]


@dataclass(frozen=True)
class Split:
    corpus: Corpus
    survey: Survey  # of the training files
    held_out: dict[str, list[Pair]]

    @classmethod
    def of(cls, corpus: Corpus, settings: DataSettings) -> Self:
        for part in chain.from_iterable(corpus.splits.values()):
            part.check(settings.encoding)
        held_out = {split: _read(corpus, split, settings.encoding) for split in HELD_OUT if split in corpus.splits}
        survey = Survey.take(corpus.splits.get("train", ()), settings)
        if survey.parts:  # a student may have synthetic pairs alone
            require_pairs([survey], settings)
        if settings.check_alignment:
            require_aligned(corpus, survey)
        if survey.parts and (settings.valid_size or "valid" not in held_out):
            survey.hold_out(settings.valid_size)
            held_out["valid"] = list(survey.read(survey.rows(Status.VALID)))
        return cls(corpus, survey, held_out)

    def training_lines(self, of_targets: bool) -> Iterator[Line]:
        """One side of the training pairs."""
        rows, side = self.survey.rows(Status.TRAIN), -1 if of_targets else 0
        for (part, number), pair in zip(self.survey.places(rows), self.survey.read(rows), strict=True):
            yield part.files[side], number, pair[side]

    def corpus_for_helper(self, is_backward: bool) -> Corpus:
        """The same training and validation pairs, either way round, and no test set."""
        corpus, survey, order = self.corpus, self.survey, -1 if is_backward else 1
        files = corpus.files("train")
        train = _Drawn(files, lambda: survey.read(survey.rows(Status.TRAIN)), order)
        valid = _Drawn(corpus.files("valid") or files, lambda: self.held_out["valid"], order)
        source, target = (corpus.source, corpus.target)[::order]
        return replace(corpus, source=source, target=target, splits={"train": [train], "valid": [valid]})


@dataclass(frozen=True)
class _Drawn:
    """A part that has some of the pairs in its files."""

    files: list[Path]
    pairs: Callable[[], Iterable[Pair]]
    order: int  # -1 swaps the sides
    has_targets = True

    def check(self, encoding: str) -> None:
        """Its files have been checked."""

    def rows(self, encoding: str, *, strict: bool = True) -> Iterator[Row]:
        for number, pair in enumerate(self.pairs(), 1):
            source, target = pair[:: self.order]
            yield number, source, target


def clean(pair: Pair) -> Pair:
    return clean_source(pair[0]), clean_target(pair[1])


def require_pairs(surveys: list[Survey], settings: DataSettings) -> None:
    if not any(len(survey.rows(Status.TRAIN)) for survey in surveys):
        raise UserError(
            f"{surveys[-1].parts[0].files[0]}: no pair is left to train on. Each needs text on both sides, and at most "
            f"max_pieces={settings.max_pieces} pieces: put one sentence on each line."
        )


def _read(corpus: Corpus, split: str, encoding: str) -> list[Pair]:
    pairs = [(source, target) for part in corpus.splits[split] for _, source, target in part.rows(encoding)]
    for side in (0, 1) if corpus.has_targets(split) else (0,):
        if not any(clean(pair)[side] for pair in pairs):
            raise UserError(f"{corpus.files(split)[-side]}: there is no text in it. Fill it, or remove the file.")
    return pairs
