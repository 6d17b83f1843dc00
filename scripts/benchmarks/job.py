"""A training job as a peer gets it: nmt's model shape, and the corpus in nmt's own subword pieces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from nmt.text.lines import read_lines, write_lines
from nmt.text.subwords import EOS
from nmt.translation.data.corpus import Corpus
from nmt.translation.data.locate import locate
from nmt.translation.data.prepare import Prepared, prepare
from nmt.translation.model.tokenizer import Vocabulary
from nmt.translation.scoring import bleu
from nmt.translation.training.settings import TranslationSettings

Options = Mapping[str, Any]  # in a peer's own terms


@dataclass(frozen=True)
class Job:
    """A piece is written as its number, so that no toolkit can read anything into its text."""

    settings: TranslationSettings
    data: Prepared
    folder: Path

    @classmethod
    def create(cls, corpus_folder: Path, settings: TranslationSettings, folder: Path) -> Self:
        corpus = open_corpus(corpus_folder)
        job = cls(settings, prepare(corpus, settings, folder / "prepared"), folder)
        for split in corpus.splits:  # the corpus itself, without the pairs that nmt adds for its own ends
            for index, side in enumerate(("source", "target")):
                encoded = job.subwords(side).encode([pair[index] for pair in pairs(corpus, split)])
                write_lines(job.pieces(split, side), (" ".join(map(str, ids)) for ids in encoded))
        return job

    def subwords(self, side: str) -> Vocabulary:
        return self.data.source if side == "source" else self.data.target

    def pieces(self, split: str, side: str) -> Path:
        return self.folder / f"{split}.{side}"

    def vocabulary(self, side: str) -> list[str]:
        """Every piece but the first four, in whose place a peer puts its own special ones."""
        return [str(piece) for piece in range(EOS + 1, len(self.subwords(side)))]

    def bleu(self, split: str, translated: Path) -> float:
        ids = [[int(word) for word in line.split() if word.isdigit()] for line in read_lines(translated)]
        return bleu(self.data.target.decode(ids), self.data.lines(split, "target") or [])


@dataclass(frozen=True)
class Trained:
    started: float  # the second at which the peer, done with loading, began to train
    progress: list[tuple[float, int, int]]  # second, steps so far, real target tokens so far
    valid_nll: float
    memory_gb: float

    @property
    def seconds(self) -> float:
        return self.progress[-1][0] - self.started

    def steady(self) -> tuple[float, float]:
        """Steps and tokens a second, without the first quarter of the run, in which caches and memory fill."""
        first, last = self.progress[len(self.progress) // 4], self.progress[-1]
        seconds, steps, tokens = (after - before for before, after in zip(first, last, strict=True))
        return steps / seconds, tokens / seconds


class Peer(Protocol):
    """A toolkit, used through its command line. Each is a module."""

    NAME: str

    def tuned(self, preset: str, steps: int, batch_tokens: int) -> Options:
        """Its best settings for the shape of that preset, with the schedule fitted to `steps`."""

    def train(self, job: Job, steps: int, options: Options, folder: Path) -> Trained: ...

    def translate(self, job: Job, split: str, folder: Path) -> Path:
        """Decode greedily with the model in `folder`, and name the file of pieces."""


def open_corpus(folder: Path) -> Corpus:
    return locate([folder], [], None, None, folder)


def pairs(corpus: Corpus, split: str) -> Iterable[tuple[str, str]]:
    return ((source, target) for part in corpus.splits[split] for _, source, target in part.rows("utf-8"))


def report_every(steps: int) -> int:
    """Often enough to time a run, and a divisor of `steps`, so that its last step is reported too."""
    return max(every for every in range(1, 11) if steps % every == 0 and (every == 1 or steps >= 20 * every))
