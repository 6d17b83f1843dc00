"""The train suite's part on a shared machine: each task by default, while another program keeps one core busy."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.job import open_corpus
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from benchmarks.train_runs import excerpt, speed_after, train_nmt
from nmt.text.lines import read_lines, write_lines

TRAIN_PAIRS, VALID_PAIRS = 5000, 20
STEPS = {"translation": 60, "tagger": 60, "language model": 80}  # some seconds each
BUSY = """
import os, sys, time
end, parent = time.monotonic() + float(sys.argv[1]), os.getppid()
while time.monotonic() < end and os.getppid() == parent:
    pass
"""
BRIEFLY, THROUGHOUT = 5, 3600  # seconds for which the other program runs


def shared(setup: Setup) -> Iterator[Row]:
    work, numbers = setup.work / "shared", count()
    commands = _commands(excerpt(setup.data, work / "corpus", TRAIN_PAIRS, VALID_PAIRS), work)

    def measure(task: str, *options: object, times: int = 1, after: float = 1 / 4) -> Measure:
        folder, steps = work / f"run-{next(numbers)}", max(4, round(times * STEPS[task] * setup.scale))
        results, _ = train_nmt([*commands[task], *options], {"steps": steps, "validations": 4}, folder)
        details = {"steps": steps, "on_fewer_threads": results["steps_on_fewer_threads"]}
        return Measure(speed_after(after, folder), details)

    for task in STEPS:
        with _other_program(THROUGHOUT):
            beside = measure(task)
        yield Row(
            f"{task}, beside a busy program", "tokens/s", beside, measure(task, "--threads", 1), "one thread alone"
        )

    with _other_program(BRIEFLY):
        freed = measure("language model", times=3, after=3 / 4)
    alone = measure("language model")
    yield Row("language model, once that program has ended", "tokens/s", freed, alone, "all cores alone")


def _commands(corpus: Path, work: Path) -> dict[str, Sequence[object]]:
    """The tagger learns whether a word's length is odd, as only its speed counts."""
    text, tagged = corpus / f"train.{open_corpus(corpus).source}", work / "tagged.txt"
    write_lines(tagged, (" ".join(f"{word}/T{len(word) % 2}" for word in line.split()) for line in read_lines(text)))
    return {
        "translation": ["train", "--data", corpus, "--preset", "small"],
        "tagger": ["tag", "train", tagged],
        "language model": ["lm", "train", text, "--set", "test_size=2000"],
    }


@contextmanager
def _other_program(seconds: float) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", BUSY, str(seconds)]) as process:
        try:
            yield
        finally:
            process.kill()
