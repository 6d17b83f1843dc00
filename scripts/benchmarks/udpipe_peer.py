"""UDPipe 1's side of the tag suite. It runs in the peers' environment, and imports nothing of nmt."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from ufal import udpipe

# Its defaults otherwise: 20 iterations, of which the validation set picks the best.
TAGS_ALONE = "use_lemma=0;provide_lemma=0;use_xpostag=0;provide_xpostag=0;use_feats=0;provide_feats=0"
ALL_COLUMNS = "provide_lemma=0;provide_xpostag=0;provide_feats=0"


def read(path: str) -> list[Any]:
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), []
    reader.setText(Path(path).read_text(encoding="utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    return sentences


def train(model: str, training: str, validation: str, columns: str) -> None:
    options = ALL_COLUMNS if columns == "all" else TAGS_ALONE
    sets = (udpipe.Sentences(read(path)) for path in (training, validation))
    Path(model).write_bytes(udpipe.Trainer.train("morphodita_parsito", *sets, "none", options, "none"))


def accuracy(model: str, gold: str) -> None:
    tagger, right = udpipe.Model.load(model), []
    for sentence in read(gold):
        tags = [word.upostag for word in sentence.words]
        tagger.tag(sentence, udpipe.Model.DEFAULT)
        right += [word.upostag == tag for word, tag in zip(sentence.words, tags, strict=True)][1:]  # 0 is the root
    print("accuracy", sum(right) / len(right))


def tag_share(model: str, text: str, share: int, shares: int) -> tuple[float, float]:
    """When tagging began and ended. Loading the model and building its sentence objects are not counted."""
    tagger, sentences = udpipe.Model.load(model), read(text)[share::shares]
    began = time.monotonic()
    for sentence in sentences:
        tagger.tag(sentence, udpipe.Model.DEFAULT)
    return began, time.monotonic()


def speed(model: str, text: str, cores: str) -> None:
    """It has no threads of its own, so each core gets a process and a share of the sentences."""
    count = int(cores)
    with ProcessPoolExecutor(count) as pool:
        spans = pool.map(tag_share, [model] * count, [text] * count, range(count), [count] * count)
        print("seconds", max(ended - began for began, ended in spans))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
