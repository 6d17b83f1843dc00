"""nmt's own side of the train suite."""

import json
import sys
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.job import open_corpus, pairs
from benchmarks.process import run
from nmt.errors import UserError
from nmt.folder import METRICS, RESULTS, read_json
from nmt.text.lines import read_lines, write_lines

WITHOUT_CLOSING = """
import json, sys
from pathlib import Path
from nmt.translation.training.request import Arguments
from nmt.translation.training.train import train_to_compare
corpus, settings, folder = sys.argv[1:]
train_to_compare(Arguments(data=[Path(corpus)], preset="standard", overrides=json.loads(settings)), Path(folder))
"""


def train_nmt(command: Sequence[object], settings: Mapping[str, object], folder: Path) -> tuple[dict[str, Any], float]:
    """The run's results and its peak memory."""
    options: list[object] = ["--out", folder]
    for key, value in {**settings, "device": "cpu"}.items():
        options += ["--set", f"{key}={value}"]
    finished = run([sys.executable, "-m", "nmt", *command, *options], folder.with_suffix(".log"))
    return read_json(folder / RESULTS), finished.memory_gb


def train_without_closing(corpus: Path, settings: Mapping[str, object], folder: Path) -> tuple[dict[str, Any], float]:
    """The same for `standard` as a study trains it, where the minutes are those of training alone."""
    arguments = corpus, json.dumps({**settings, "device": "cpu"}), folder
    finished = run([sys.executable, "-c", WITHOUT_CLOSING, *arguments], folder.with_suffix(".log"))
    return read_json(folder / RESULTS), finished.memory_gb


def speed_after(share: float, run_folder: Path) -> float:
    """Tokens a second, without that first share of the run."""
    records = [json.loads(line) for line in read_lines(run_folder / METRICS)]
    *earlier, last = records
    if not earlier:  # at a small --scale
        return last["tokens_per_second"]
    first = min(earlier, key=lambda record: abs(record["step"] - share * last["step"]))
    before, after = (record["tokens"] / record["tokens_per_second"] for record in (first, last))
    return (last["tokens"] - first["tokens"]) / (after - before)


def excerpt(data: Path, folder: Path, train_pairs: int | None, valid_pairs: int) -> Path:
    """The corpus's first pairs, and no test set: a model of half a minute is not worth decoding."""
    corpus = open_corpus(data)
    if "valid" not in corpus.splits:
        raise UserError(f"{data}: this part needs a validation set.")
    folder.mkdir(parents=True)
    for split, count in (("train", train_pairs), ("valid", valid_pairs)):
        kept = list(islice(pairs(corpus, split), count))
        for side, language in enumerate((corpus.source, corpus.target)):
            write_lines(folder / f"{split}.{language}", (pair[side] for pair in kept))
    return folder
