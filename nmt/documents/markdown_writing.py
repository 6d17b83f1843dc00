"""A translated paragraph as Markdown, with no more escapes than keep its text from being read as markup."""

import re
import unicodedata

from nmt.documents.segments import LINE_BREAK, Piece, Translations, paired
from nmt.documents.splice import Splice, Writer
from nmt.text.marked import Role

EMPHASIS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}  # and their HTML

_WITHIN_A_LINE = ("Heading", "TableCell")
_ANYWHERE = r"[`\[\]]|\\(?![^\W_]| )|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])"
_MATHEMATICS = re.compile(r"\$[^\s$][^$]*(?<!\s)\$|\$\$")
_BEGINS_A_BLOCK = re.compile(r"^ *(?:\d{1,9}(?=[.)](?: |$))|(?=[>|:]|~~~|(?:#+|[-+*])(?: |$)|[-=][-=|: ]*$))")
_ENDS_A_HEADING = re.compile(r"(?<![^ ])#(?=#* *$)|\}(?= *$)")


def writer(splice: Splice, block: str) -> Writer:
    """For the text of a Paragraph, a Heading, a TableCell and so on."""

    def write(pieces: list[Piece], translations: Translations) -> str:
        spelt = [splice.render(translations, piece.start, piece.end) if piece.role else piece.value for piece in pieces]
        special = _special("".join(spelt), block)
        for index, piece in enumerate(pieces):
            before, after = _neighbours(spelt, index)
            if piece.role is None:
                text = _escaped(piece.value, special, before, after)
                if block not in _WITHIN_A_LINE and (index == 0 or pieces[index - 1].value == LINE_BREAK):
                    text = _BEGINS_A_BLOCK.sub(r"\g<0>\\", text)
                spelt[index] = (
                    _ENDS_A_HEADING.sub(r"\\\g<0>", text) if block.endswith("Heading") and not after else text
                )
            elif piece.role is Role.WORD and index and pieces[index - 1].role and _would_merge(before, spelt[index]):
                spelt[index] = f" {spelt[index]}"
        _mend_emphasis(pieces, spelt)
        return "".join(spelt)

    return write


def _special(paragraph: str, block: str) -> re.Pattern[str]:
    patterns = [_ANYWHERE]
    if block == "TableCell":
        patterns.append(r"\|")
    if paragraph.count("~") > 1:
        patterns.append("~")
    if _MATHEMATICS.search(paragraph):
        patterns.append(r"\$")
    return re.compile("|".join(patterns))


def _escaped(text: str, special: re.Pattern[str], before: str, after: str) -> str:
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text)
    text = re.sub(r"<(?! )", "&lt;", special.sub(r"\\\g<0>", text))
    if before == "]" and text.startswith(("(", ":")):  # a link's address, or a definition
        text = f"\\{text}"
    if after == "[" and text.endswith("!"):  # a picture
        text = f"{text[:-1]}\\!"
    return text


def _would_merge(before: str, word: str) -> bool:
    return before + word[:1] in ("``", "$$", "][")


def _mend_emphasis(pieces: list[Piece], spelt: list[str]) -> None:
    """Delimiters count only beside certain characters, which in **Note:**Text they are not. HTML always does."""
    for first, last in paired(pieces).items():
        name = EMPHASIS.get(pieces[first].value)
        if name and first < last:
            (before, inside_first), (inside_last, after) = _neighbours(spelt, first), _neighbours(spelt, last)
            mark = spelt[first][0]
            if last == first + 1 or not (_flanks(mark, inside_first, before) and _flanks(mark, inside_last, after)):
                spelt[first], spelt[last] = f"<{name}>", f"</{name}>"


def _flanks(mark: str, inside: str, outside: str) -> bool:
    is_free = not outside.strip() or _is_punctuation(outside)
    return bool(inside.strip()) and outside != mark and (is_free or not (mark == "_" or _is_punctuation(inside)))


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


def _neighbours(spelt: list[str], index: int) -> tuple[str, str]:
    """The characters before and after a piece; none at an edge."""
    return spelt[index - 1][-1:] if index else "", spelt[index + 1][:1] if index + 1 < len(spelt) else ""
