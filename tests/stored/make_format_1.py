"""Wrote format-1.tar.xz, with commit 6cf4b89 and its tests/ on the path: python make_format_1.py ARCHIVE."""

import contextlib
import json
import os
import shutil
import signal
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import toy
import treebank
from corpora import write_split

import nmt
from nmt.cli import main
from nmt.training.schedule import Schedule

SHAPE = toy.TINY | {"d_model": 24, "d_k": 8, "d_ff": 32, "encoder_layers": 1, "decoder_layers": 1}
SOURCES = ["The king likes the cat.", "The old bear sees the dog today."]
STUDY = """
[base]
steps = 6
d_model = 8
d_k = 4
d_ff = 8
vocab_size = 300
scored_pairs = 10

[variants.tied]
tie_kv = true
"""


def command(*words):
    with contextlib.suppress(SystemExit):
        main([str(word) for word in words])


@contextlib.contextmanager
def stopped_after(steps):
    rates = []

    def rate(*given, real=Schedule.rate):
        rates.append(real(*given))
        if len(rates) == steps:
            signal.raise_signal(signal.SIGINT)
        return rates[-1]

    with mock.patch.object(Schedule, "rate", rate), contextlib.suppress(KeyboardInterrupt):
        yield


def stopped_and_unbroken(name, train):
    """Leaves a run stopped at step 5, and gives the validation NLL that it would have ended with."""
    with stopped_after(5):
        train(out=name, steps=8)
    train(out="unbroken", steps=8)
    results = json.loads(Path("unbroken/results.json").read_text())
    shutil.rmtree("unbroken")
    return results["valid"]["nll"]


def make():
    expected, data = {}, toy.write_corpus(Path("corpus"), train=600, held_out=20)
    new = [pair for pair in toy.pairs(600) if "k" not in pair[0] and "bear" not in pair[0]]
    write_split(Path("new"), new + [("The café.", "Der Hund.")] * 2)
    with mock.patch("nmt.translation.fast.tuning._sizes", lambda _: [(5, 4)]):  # toy vocabularies get no shortlist
        nmt.train(data, out="finished", steps=900, **SHAPE)
        nmt.train("new", init="finished", out="fine-tuned", steps=2)
    translator = nmt.Translator.load("finished")
    expected["translations"] = dict(zip(SOURCES, translator.translate(SOURCES), strict=True))
    expected["scores"] = translator.score(SOURCES, SOURCES)
    command("translate", "valid.en", "--model", "finished", "--attention", "dumps")
    for dump in sorted(Path("dumps").iterdir())[1:]:
        dump.unlink()

    bank = treebank.write(data.parent)
    files, tagging = (bank / "toy-train.txt", bank / "toy-dev.txt"), treebank.TINY | {"ngrams": 200, "layers": 1}
    expected["tags"] = nmt.Tagger.load(nmt.train_tagger(*files, out="tagger", steps=80, **tagging)).tag(
        ["the run will run ."]
    )
    modelling = {"hidden": 16, "embedding": 8, "precision": "fp32", "batch_tokens": 256}
    expected["perplexity"] = nmt.LanguageModel.load(
        nmt.train_lm(files[1], out="lm", steps=20, **modelling)
    ).perplexity()
    expected["resumed"] = {
        "run": stopped_and_unbroken("stopped-run", lambda **run: nmt.train(data, **SHAPE | run | {"dropout": 0.1})),
        "tagger": stopped_and_unbroken("stopped-tagger", lambda **run: nmt.train_tagger(*files, **tagging | run)),
        "lm": stopped_and_unbroken("stopped-lm", lambda **run: nmt.train_lm(files[1], **modelling | run)),
    }
    expected["settings"] = {"tagger": tagging, "lm": modelling}

    Path("study.toml").write_text(STUDY)
    command("study", "study.toml", "--data", data, "--out", "study")
    with stopped_after(9):
        command("study", "study.toml", "--data", data, "--out", "stopped-study")
    Path("expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with tarfile.open(sys.argv[1], "w:xz") as archive, tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make()
        archive.add(".", filter=lambda entry: None if entry.name.endswith(".png") else entry)
