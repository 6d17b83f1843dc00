"""Small generated corpora, and a short way to prepare them."""

import random
from pathlib import Path

from nmt.translation.data.locate import locate
from nmt.translation.data.prepare import prepare
from nmt.translation.data.settings import DataSettings
from nmt.translation.model.conventions import SYMBOLS

WORDS = {
    "red": "rot",
    "green": "grün",
    "big": "groß",
    "small": "klein",
    "dog": "Hund",
    "cat": "Katze",
    "house": "Haus",
    "bird": "Vögelchen",
    "sees": "sieht",
    "likes": "mag",
    "today": "heute",
    "often": "öfter",
}


def make_pairs(count, seed=0):
    """Pairs with distinct sources."""
    chance, pairs = random.Random(seed), {}
    while len(pairs) < count:
        words = chance.choices(list(WORDS), k=chance.randint(5, 8))
        pairs[" ".join(words).capitalize() + "."] = "Also " + " ".join(WORDS[word] for word in words) + "."
    return list(pairs.items())


def write_split(folder, pairs, stem="train", languages=("en", "de"), encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    for side, language in enumerate(languages):
        text = "".join(pair[side] + "\n" for pair in pairs)
        (folder / f"{stem}.{language}").write_bytes(text.encode(encoding, "surrogateescape"))
    return folder


def find(*data, corpus=(), source=None, target=None, default=Path("no-such-folder")):
    return locate(data, corpus, source, target, default)


def prepared(data, out, **settings):
    return prepare(find(data), DataSettings(**{"vocab_size": 400} | settings), out)


def pairs_of(corpus, split="train", encoding="utf-8"):
    return [(source, target) for part in corpus.splits[split] for _, source, target in part.rows(encoding)]


def trained_on(result):
    """The training arrays as text again, without the pairs that teach copying."""
    sides = [
        subwords.decode([sequences[row] for row in range(len(sequences))])
        for subwords, sequences in zip((result.source, result.target), result.train, strict=True)
    ]
    return [pair for pair in zip(*sides, strict=True) if SYMBOLS[0] not in pair[0]]
