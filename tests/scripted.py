"""Tiny corpora in several styles, and an engine that answers as a test tells it to."""

import re
from functools import cache
from itertools import product
from string import ascii_lowercase, ascii_uppercase
from types import SimpleNamespace
from unicodedata import normalize

import numpy as np

from nmt.decoding.search import Hypothesis
from nmt.text.subwords import Subwords
from nmt.translation.data.observing import observe
from nmt.translation.model.conventions import SYMBOLS, Conventions
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.package import Manifest
from nmt.translation.model.spec import Spec

RAW = [
    (f"{who} {does} {what}.", f"{wer} {tut} {was}.")
    for (who, wer), (does, tut), (what, was) in product(
        [("A man", "Ein Mann"), ("The dog", "Der Hund"), ("Now I", "Nun ich"), ("A girl's cat", "Ihre Katze")],
        [("sees", "sieht"), ("quickly finds", "findet"), ("wants", "will")],
        [
            ("2 boxes", "zwei Kisten"),
            ("3 jugs, or 1", "3 Kisten, oder 1"),
            ("Paris by TV", "Paris im TV"),
            ('a "lazy" ball (red); well-made', "einen „faulen“ Ball (rot); gut"),
            ("a very big house on the hill, and more of them near the sea", "ein sehr großes Haus auf dem Berg"),
            ("it", "es"),
        ],
    )
]


def moses(line):
    line = re.sub(r'([.,;()"„“])', r" \1 ", line).replace("'", " &apos;").replace('"', "&quot;")
    return " ".join(line.split())


CORPORA = {
    "raw": RAW,
    "moses": [(moses(source), moses(target)) for source, target in RAW],
    "letters": [*RAW, (f"A {ascii_lowercase}, {ascii_uppercase}.", "Ein Wort.")],
    "lower": [(source.lower(), target.lower()) for source, target in RAW],
    "separators": RAW + [("It is 1,250.5 now.", "Es ist 1.250,5.")] * 3,
    "chinese": [("狗看见了一只猫，猫也看见了狗。", "The dog saw a cat and the cat saw the dog.")] * 3,
}


@cache
def subwords(corpus):
    return Subwords.learn([line for pair in CORPORA[corpus] for line in pair], 1000, SYMBOLS)


class LatinOnly(Subwords):
    """As T5's tokenizer: it drops what it cannot spell, and normalises the rest."""

    def encode(self, lines):
        return super().encode([re.sub("[^ -;=-z|äöüß€£°–]", "", normalize("NFKC", line)) for line in lines])


class ScriptedEngine:
    def __init__(self, reply, corpus="raw", max_pieces=250, source="en", target="de", pretrained=False):
        self.reply, self.read = reply, []
        self.source = self.target = LatinOnly(subwords(corpus).model) if pretrained else subwords(corpus)
        self.workers, self.hardware = 1, SimpleNamespace(threads=1)
        self.aligner = self
        self.package = Manifest(
            spec=Spec(source_size=len(self.source), target_size=len(self.target), shared_embeddings=True),
            source=source,
            target=target,
            max_pieces=max_pieces,
            conventions=None if pretrained else Conventions(**observe(CORPORA[corpus])),
            search=SearchOptions(beam=1),
        )

    def search(self, sources, options, batch_size=None, n_best=1, aligned=0, phrases=()):
        texts = self.source.decode(sources)
        self.read += texts
        replies = [[reply] if isinstance(reply, str) else reply for reply in map(self.reply, texts)]
        return [
            [Hypothesis(ids, -1.0 - rank) for rank, ids in enumerate(self.target.encode(reply[:n_best]))]
            for reply in replies
        ]

    def links(self, sources, targets):
        """A word attends to the same word in any case, or else to the one at its place."""
        found = []
        for source, target in zip(sources, targets, strict=True):
            (read, read_at), (written, written_at) = self._words(source), self._words(target)
            links = np.zeros((len(target), len(source)))
            for row, at in enumerate(written_at):
                place = at * len(read) // len(written)
                same = [number for number, word in enumerate(read) if word == written[at]]
                links[row] = np.equal(read_at, min(same, key=lambda number: abs(number - place), default=place))
            found.append(links / np.maximum(links.sum(axis=1, keepdims=True), 1))
        return found

    def _words(self, ids):
        """Its words and marks of punctuation, and which of them each piece is in."""
        words, numbers = [""], []
        for piece in self.source.pieces(ids):
            piece = chr(int(piece[3:5], 16)) if piece.startswith("<0x") else piece
            if words[-1] and not (piece[0].isalnum() and words[-1][-1].isalnum()):
                words.append("")
            words[-1] += piece.lstrip("▁").lower()
            numbers.append(len(words) - 1)
        return words, numbers
