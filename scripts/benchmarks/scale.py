"""The scale suite: time and memory to prepare millions of generated pairs and to start training on them.

There is no peer. Each size is set beside what the smallest would take if time grew in proportion.
"""

import json
import resource
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.process import RUSAGE_UNITS_PER_GB, run
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup, log
from nmt.folder import RESULTS, read_json
from nmt.translation.data.locate import locate
from nmt.translation.data.prepare import prepare
from nmt.translation.data.settings import DataSettings
from nmt.translation.training.request import Arguments
from nmt.translation.training.train import train_to_compare

SIZES = (500_000, 1_000_000, 5_000_000)
STEPS, VALID_PAIRS = 10, 20
WORDS, CHUNK_PAIRS = 200_000, 20_000


def generate(folder: Path, pairs: int) -> None:
    """Two made-up languages shaped like news: 25 words and 140 characters a sentence, words by Zipf's law."""
    random = np.random.default_rng(0)
    lexicons = _lexicon(random, ("a", "e", "i", "o", "u", "ea")), _lexicon(random, ("a", "e", "ie", "o", "ü", "ei"))
    frequencies = np.arange(3, WORDS + 3) ** -1.1
    folder.mkdir(parents=True)
    with (folder / "train.en").open("wb") as sources, (folder / "train.de").open("wb") as targets:
        for start in range(0, pairs, CHUNK_PAIRS):
            lengths = 1 + random.gamma(3, 8, min(CHUNK_PAIRS, pairs - start)).astype(int)
            ranks = random.choice(WORDS, lengths.sum(), p=frequencies / frequencies.sum())
            for file, lexicon in zip((sources, targets), lexicons, strict=True):
                sentences = np.split(lexicon[ranks], lengths.cumsum()[:-1])
                file.writelines(f"{' '.join(words.tolist()).capitalize()}.\n".encode() for words in sentences)


def _lexicon(random: np.random.Generator, vowels: tuple[str, ...]) -> np.ndarray:
    """Words in order of frequency. The rarer they are, the more syllables they have."""
    syllables = [consonant + ending for consonant in "bdfghklmnprstvwz" for ending in (*vowels, "an", "er")]
    drawn = random.choice(syllables, (WORDS, 4)).tolist()
    lengths = 1 + np.searchsorted([60, 2000, 50_000], np.arange(WORDS))
    return np.array(["".join(word[:length]) for word, length in zip(drawn, lengths, strict=True)], dtype=object)


def growth(setup: Setup) -> Iterator[Row]:
    seconds_a_pair = None
    for pairs in (round(size * setup.scale) for size in SIZES):
        log.info(f"Generating, preparing and training on {pairs:,} pairs.")
        folder = setup.work / f"scale-{pairs}"
        generate(folder / "corpus", pairs)
        command = [sys.executable, "-m", "benchmarks.scale", folder]
        finished = run(command, folder / "log.txt", {"PYTHONPATH": str(Path(__file__).resolve().parents[1])})
        details = json.loads(finished.find(r"^\{.*")[-1][1][0])
        shutil.rmtree(folder / "corpus")  # 1.4 GB at the largest size
        seconds = details.pop("seconds")
        seconds_a_pair = seconds_a_pair or seconds / pairs
        ours, linear = Measure(seconds, details, finished.memory_gb), Measure(seconds_a_pair * pairs)
        yield Row(f"prepare {pairs:,} pairs", "seconds", ours, linear, "linear growth", lower_is_better=True)


def _prepare_and_train(folder: Path) -> dict[str, float]:
    """Runs in a process of its own, whose peak memory is then that of a user's run."""

    def timed() -> float:
        started = time.monotonic()
        prepare(locate([folder / "corpus"], [], None, None, folder), DataSettings(valid_size=VALID_PAIRS), prepared)
        return time.monotonic() - started

    prepared = folder / "prepared"
    figures = {"seconds": timed(), "restart_seconds": timed()}
    figures["prepare_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RUSAGE_UNITS_PER_GB
    brief: dict[str, Any] = {"steps": STEPS, "validate_every": STEPS, "valid_size": VALID_PAIRS}
    model = train_to_compare(Arguments(data=[folder / "corpus"], overrides=brief), folder / "run", prepared)
    return figures | {"tokens_per_second": read_json(model / RESULTS)["tokens_per_second"]}


PARTS = {"growth": growth}

if __name__ == "__main__":
    print(json.dumps(_prepare_and_train(Path(sys.argv[1]))))
