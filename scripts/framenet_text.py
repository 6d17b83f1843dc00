"""Print FrameNet's English sentences as people write them, one a line: open text for a teacher to translate.

FOLDER is FrameNet 1.7, as from framenet.icsi.berkeley.edu or as NLTK's framenet_v17.
"""

import argparse
import html
import re
from pathlib import Path

from sacremoses import MosesDetokenizer

SENTENCE = re.compile(r"<text>(.*?)</text>")
WHOLE = re.compile(r'"?[A-Z].*[.!?]"?')  # not a heading, nor a turn of unpunctuated speech
CLITIC = re.compile(r" (n't|'(?:s|re|ve|ll|d|m))\b")
GARBLED = re.compile("[\ufffdâý]")
QUOTE = re.compile(r"``|''|`")

DETOKENISER = MosesDetokenizer("en")


def as_written(tokens: str) -> str:
    tokens = tokens.replace("ca n't", "can't").replace("wo n't", "won't").replace(" -- ", " – ")
    tokens = QUOTE.sub('"', CLITIC.sub(r"\1", tokens))
    return str(DETOKENISER.detokenize(tokens.split()))


def is_clean(line: str) -> bool:
    """Many are cut out of a longer quotation, and would teach the model to leave quotes open."""
    return bool(WHOLE.fullmatch(line)) and line.count('"') % 2 == 0 and not GARBLED.search(line)


def sentences(folder: Path) -> list[str]:
    files = sorted([*folder.glob("lu/*.xml"), *folder.glob("fulltext/*.xml")])
    found = dict.fromkeys(text for file in files for text in SENTENCE.findall(file.read_text(encoding="utf-8")))
    written = (as_written(html.unescape(text)) for text in found)
    return [line for line in written if is_clean(line)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    print(*sentences(parser.parse_args().folder), sep="\n")
