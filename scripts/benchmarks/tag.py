"""The tag suite: words a second when tagging, beside UDPipe 1 on the same cores."""

from collections.abc import Iterator
from functools import partial

import nmt
from benchmarks.rows import Measure, Row
from benchmarks.suite import THREADS, Setup
from benchmarks.timing import in_turn, pinned
from benchmarks.treebanks import our_tagger
from benchmarks.udpipe import PEER, UDPipe, as_conllu
from nmt.analysis.study.tagging import treebank_files
from nmt.tagging.corpus import terms_of

ROUNDS = 3


def speed(setup: Setup) -> Iterator[Row]:
    """On the validation and test sentences, each once: repeated text would have fewer words to spell."""
    files = treebank_files(setup.data)
    gold = [sentence for role, path in files.items() if role != "train" for sentence in nmt.read_tagged(path)]
    text, words = as_conllu(gold, setup.work / "text.conllu"), sum(map(len, gold))
    folder, peer = our_tagger(setup, setup.data, 0), UDPipe.trained(files, "tags", setup.work)
    accuracies = 100 * nmt.Tagger.load(folder).evaluate(gold)["accuracy"], 100 * peer.accuracy(text)
    for cores in sorted({1, THREADS}):
        with pinned(cores):
            tag = partial(nmt.Tagger.load(folder, cores).tag, terms_of(gold))
            rounds = [(in_turn([tag], rounds=1)[0][0], peer.seconds(text, cores)) for _ in range(ROUNDS)]
        ours, theirs = (
            Measure(words / min(seconds), {"accuracy": accuracy})
            for seconds, accuracy in zip(zip(*rounds, strict=True), accuracies, strict=True)
        )
        yield Row(f"{setup.data.name}, {words:,} words, {cores} of {THREADS} cores", "words/s", ours, theirs, PEER)


PARTS = {"speed": speed}
