"""Taggers as the subject of a study."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import nmt
from nmt.analysis.study.subject import Measure
from nmt.analysis.study.summed import SummedScores
from nmt.errors import UserError
from nmt.identity import digest
from nmt.tagging.corpus import Tagged, read_tagged, terms_of
from nmt.tagging.evaluation import compare
from nmt.tagging.settings import PRESETS

ROLES = {"train": "train|training", "valid": "dev|val|valid|validation", "test": "test"}


def treebank_files(folder: Path) -> dict[str, Path]:
    """By role, from names such as en_ewt-ud-dev.conllu. The test file is optional."""
    files = {}
    for role, words in ROLES.items():
        found = [
            path
            for path in sorted(folder.glob("[!.]*"))
            if re.search(f"(?<![a-z])({words})(?![a-z])", path.name.lower())
        ]
        found = [path for path in found if ".conllu" in path.suffixes] or found  # a treebank also has its plain text
        if len(found) > 1 or (not found and role != "test"):
            word = words.split("|")[0]
            raise UserError(f"{folder}: give a folder with one file that has {word} in its name, not {len(found)}.")
        if found:
            files[role] = found[0]
    return files


class TaggingSubject(SummedScores):
    presets, item, unit = PRESETS, "sentences", "words"
    measures: Sequence[Measure] = (Measure("accuracy", "Acc. %", 2, scale=100), Measure("nll", "NLL", 3))
    details: Sequence[Measure] = (
        Measure("train_words", "Training words", 0),
        Measure("known_accuracy", "Known %", 2, scale=100),
        Measure("unknown_accuracy", "Unknown %", 2, scale=100),
        Measure("unknown_share", "Share unknown %", 1, scale=100),
        Measure("test_accuracy", "Test acc. %", 2, scale=100),
    )

    def __init__(self, data: list[Path]) -> None:
        self.data = data

    @cached_property
    def files(self) -> dict[str, Path]:
        if len(self.data) != 1:
            raise UserError("A study of taggers needs one --data folder, with a training and a validation file.")
        return treebank_files(self.data[0])

    def fingerprint(self) -> str:
        return digest(*self.files.values())

    def prepare(self, settings: dict[str, Any], study: Path) -> dict[str, Any]:
        train = [pair for sentence in self._read("train", settings) for pair in sentence]
        first = [term.lower() for term, _ in train[:5000]]  # the share of distinct words falls with a text's length
        tags = len({tag for _, tag in train})
        return {
            "corpus": self.data[0].resolve().name,
            "words": len(train),
            "tags": tags,
            "distinct_share": len(set(first)) / len(first),
        }

    def train(self, settings: dict[str, Any], study: Path, run: Path) -> dict[str, Any]:
        nmt.train_tagger(
            self.files["train"], self.files["valid"], out=run, resume=True, **self.training_arguments(settings)
        )
        tagger = nmt.Tagger.load(run, device=self.resolve(settings)["device"])
        gold = self._read("valid", settings)
        predicted = tagger.tag(terms_of(gold))
        scores = compare(gold, predicted, tagger.vocabulary.knows)
        right = [
            sum(pair[1] == tag for pair, tag in zip(*each, strict=True)) for each in zip(gold, predicted, strict=True)
        ]
        results = self.finished(run, right)
        details = {
            "train_words": results["train_words"],
            "known_accuracy": scores["known"]["accuracy"],
            "unknown_accuracy": scores["unknown"]["accuracy"],
            "unknown_share": scores["unknown"]["words"] / scores["words"],
            "test_accuracy": tagger.evaluate(self._read("test", settings))["accuracy"]
            if "test" in self.files
            else None,
            "errors": {f"{error['gold']} as {error['predicted']}": error["count"] for error in scores["errors"]},
        }
        return results | results["valid"] | {"pairs": scores["words"], "details": details}

    def _read(self, role: str, settings: dict[str, Any]) -> list[Tagged]:
        resolved = self.resolve(settings)
        return read_tagged(self.files[role], column=resolved["column"], encoding=resolved["encoding"])
