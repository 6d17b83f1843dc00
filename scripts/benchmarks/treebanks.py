"""The treebanks suite: the default tagger's errors in each language, beside UDPipe 1's."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import nmt
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from benchmarks.udpipe import PEER, UDPipe, as_conllu
from nmt.analysis.study.tagging import treebank_files
from nmt.tagging.settings import PRESETS


def our_tagger(setup: Setup, treebank: Path, number: int) -> Path:
    """That --model, or else a new one."""
    if setup.models:
        return setup.models[number]
    files = treebank_files(treebank)
    minutes = (PRESETS.load().minutes or 0) * setup.scale
    return nmt.train_tagger(files["train"], files["valid"], out=setup.work / treebank.name, minutes=minutes)


def accuracy(setup: Setup) -> Iterator[Row]:
    """On the test file, or on the validation file where there is none."""
    kept = []
    for number, treebank in enumerate(sorted(path for path in setup.data.iterdir() if path.is_dir())):
        files = treebank_files(treebank)
        valid, test = (
            as_conllu(nmt.read_tagged(files.get(role, files["valid"])), setup.work / role) for role in ("valid", "test")
        )
        # CoNLL-U also has lemmas and features, which UDPipe may learn from if that does better on validation.
        ways = ["tags", "all"] if ".conllu" in files["train"].suffixes else ["tags"]
        peer = max((UDPipe.trained(files, way, setup.work) for way in ways), key=lambda peer: peer.accuracy(valid))
        tagger = nmt.Tagger.load(our_tagger(setup, treebank, number))
        shares = tagger.evaluate(nmt.read_tagged(test))["accuracy"], peer.accuracy(test)
        ours, theirs = (Measure(100 * (1 - share), {"accuracy": 100 * share}) for share in shares)
        kept.append(100 * ours.value / theirs.value)
        yield Row(treebank.name, "% errors", ours, theirs, PEER, lower_is_better=True)
    yield Row("mean", "errors for 100 of the peer's", Measure(fmean(kept)), Measure(100), PEER, lower_is_better=True)


PARTS = {"accuracy": accuracy}
