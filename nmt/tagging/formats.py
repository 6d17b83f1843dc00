"""Tell the format of a file from its first lines. Text that is taken for tags is overwritten, so doubt means text."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

log = logging.getLogger(__name__)

Format = Literal["conllu", "conll", "slashes", "text"]

CONLLU_WIDTH = 10
KNOWN_SHARE = 0.9  # of the tags; a tagged file may have a few that training never saw
MANY_TAGS = 5  # different ones, which no plain text has in the places of tags

_CONLLU_ROW = re.compile(r"\d+(?:[-.]\d+)?(?:(?:\t[^\t]*){3}|(?: +\S+){3,}(?: +_){2})")
_UNIVERSAL_TAGS = "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
_PENN_TAGS = (
    "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH "
    "VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB . , : `` '' $ # -LRB- -RRB-"
)
_STANDARD_TAGS = {*_UNIVERSAL_TAGS.split(), *_PENN_TAGS.split()}
_BROWN_TAGS = {"nn", "nns", "jj", "vbd", "vbz"}  # a few that no text has; its others are many, and some are words
_ALSO_WORDS = {"AUX", "CC", "CD", "EX", "IN", "MD", "NUM", "PART", "POS", "TO", "UH"}


def format_of(name: str, head: Sequence[str], tagset: Collection[str] | None) -> Format:
    """Most lines decide, so that one malformed line is reported as such and does not change the format.

    With the `tagset` of a model that is to tag it, the file may be plain text.
    """
    lines = [line.strip(" \t") for line in head if line.strip()]
    rows = [line.split() for line in lines]
    numbers = [row[0] for row in rows if len(row) >= CONLLU_WIDTH and "_" in row]
    if any(_CONLLU_ROW.match(line) for line in lines) or numbers[:2] == ["1", "2"]:
        return "conllu"

    tokens = [token.rpartition("/") for row in rows for token in row]
    after_slashes = [tag for word, _, tag in tokens if word]
    slashed = 2 * len(after_slashes) > len(tokens)
    if tagset is None:
        two_columns = _most("\t" in line or len(line.split()) == 2 for line in lines)
        return "conll" if two_columns and not slashed else "slashes"

    if slashed and (_are_tags(after_slashes, tagset) or set(after_slashes) == {"_"}):
        return "slashes"
    all_slashed = len(after_slashes) == len(tokens) > len(rows)
    if all_slashed and _BROWN_TAGS.intersection(after_slashes):
        return "slashes"
    if _has_tag_column(lines, tagset) or _is_another_table(lines) or _has_a_word_a_line(head):
        return "conll"
    if all_slashed:
        log.warning(f"{name} is taken as plain text. If what follows its slashes are tags, give --format slashes.")
    elif _most(line.count("\t") == 1 for line in lines) or (len(rows) > 20 and all(len(row) == 2 for row in rows)):
        log.warning(f"{name} is taken as plain text. If its second column holds tags, give --format conll.")
    return "text"


def _has_tag_column(lines: list[str], tagset: Collection[str]) -> bool:
    if _most(line.count("\t") == 1 for line in lines):
        seconds = [line.split("\t")[1].strip() for line in lines if "\t" in line]
        return all(tag in tagset or tag == "_" for tag in seconds) or _are_tags(seconds, tagset)
    rows = [line.split() for line in lines]
    width = len(rows[0]) if rows else 0
    seconds = [row[1] for row in rows if len(row) > 1]
    return width > 1 and _most(len(row) == width for row in rows) and _are_tags(seconds, tagset)


def _are_tags(candidates: Sequence[str], tagset: Collection[str]) -> bool:
    """Nearly all must be tags, and not only such as are words too: Malcolm X, Buy CD, Hello !"""
    known = [tag for tag in candidates if tag in tagset or tag in _STANDARD_TAGS or tag == "_"]
    if len(known) < KNOWN_SHARE * len(candidates):
        return False
    telling = {tag for tag in known if tag.upper() not in _ALSO_WORDS and sum(map(str.isupper, tag)) > 1}
    different = {tag for tag in known if any(map(str.isalpha, tag))}
    return any(tag in tagset for tag in telling) or len(telling) > 1 or len(different) >= MANY_TAGS


def _is_another_table(lines: list[str]) -> bool:
    """Cells between tabs that are no word and tag. Reading them as `conll` refuses them, by their line."""
    if _most(line.count("\t") == 1 for line in lines):
        return all(" " in line.partition("\t")[2].strip() for line in lines if "\t" in line)
    tabs = {line.count("\t") for line in lines}
    return len(lines) > 2 and len(tabs) == 1 and max(tabs) > 1


def _has_a_word_a_line(head: Sequence[str]) -> bool:
    """And blank lines between sentences, of which one at least has three words."""
    shape = "".join("w" if line.strip() else " " for line in head)
    return all(len(line.split()) <= 1 for line in head) and "www " in shape


def _most(answers: Iterable[bool]) -> bool:
    listed = list(answers)
    return 2 * sum(listed) > len(listed)
