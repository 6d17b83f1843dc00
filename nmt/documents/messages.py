"""A program's message, as PO and JSON hold it. Its lines and columns stay, and a wrapped paragraph is wrapped again."""

import re
import textwrap
from functools import partial
from itertools import pairwise

from nmt.documents.segments import Piece, Translations
from nmt.documents.splice import Splice
from nmt.text.marked import Role

WRAPPED_FROM = 40  # characters; a shorter line was ended on purpose
NARROWEST = 24  # columns that wrapped text gets, however far it is indented
LONGEST_LABEL = 60
DEEPEST_INDENT = 16  # of a row of help

_DATE_FIELD = r"(?:Y+|y+|M+|D+|d+|H+|h+|m+|s+)"
# What tables hold beside messages: a path, a locale, a dotted key, a date's pattern, or GTK's name for the translators.
_SETTING = re.compile(
    rf"[\w.-]*+(?:/[\w.-]++)+(?<=\.\w\w\w)|[a-z]{{2,3}}[-_][A-Z]{{2}}|[a-z]\w++(?:\.[a-z]\w++)+"
    rf"|{_DATE_FIELD}(?:[-/.:, ]++{_DATE_FIELD})+|translator[-_]credits"
)
_KEYWORD = re.compile(r"[a-z\[][^\s,.:]*|-\S.*")
_COMMAND = re.compile(r"(?:[a-z][\w-]* ){1,3}(\[[-<]|--?[a-z]|<[a-z])(?!.* [a-z]+ [a-z]+ )")
_GAP = re.compile(r"(?:\x1b\[[\d;]*m|[\x00-\x20\x7f])+")
_CODE = re.compile(r"<[A-Za-z][\w-]*+\s[^<>=]*+=[^<>]*+>|`[^`'\n]++(?<! )`")
_NEXT_FORM = re.compile(r"(?<=[\w.!?}]) \| (?=[\w{])|(?<=[a-z.!?])\|(?=[A-Z][a-z]|[:{]|[\[\]]\d)")  # one dog | {n} dogs
_SYNOPSIS = re.compile(r"[(\[][^()\[\]|]*+\|")  # [start | stop]
_ARGUMENT = re.compile(r"(?<![\w$])\$[1-9](?![.,]?\d|\w)")  # of Chrome and MediaWiki; in prose it would be money
_COLUMNS = re.compile(r"[^\s.?!]  +\S|\S\t+\S")
_BREAKS_OFF = re.compile(r"""[\w,'")]$""").search
_GOES_ON = re.compile(r"""['"(%]?[^\W\d_](?!\w*:)""").match
# The letter that opens a menu's item: _File, E&xit, Save ~As.
_ACCELERATOR = re.compile(
    r"(?:(?<!\S)[_&~](?=[A-Z][a-z]|OK\b)|(?<= )[&~](?=[a-z])|(?<=[A-Za-z])[_&~](?=[a-z]))(?!\w+;)"
)
_LABEL = re.compile(r"(?:[A-Za-z]+ ){0,4}[_&~]?[A-Z][A-Za-z]*[_&~]?[a-z]*(?: [&~]?[A-Za-z]+){0,4}(?:\.\.\.|[…:?])?")


def message(text: str) -> Splice:
    splice = Splice(text)
    if _SETTING.fullmatch(text):
        return splice
    if key := accelerator(text):
        label = Piece(None, 0, len(text), text[: key.start()] + text[key.end() :])
        splice.add([label], partial(_with_accelerator, key[0], text[key.end()]))
        return splice

    start, outline = 0, _outline(text)
    for gap in _GAP.finditer(outline):
        if gap.start() == 0 or gap.end() == len(text) or not _is_space(text, gap):
            _add(splice, outline, start, gap.start())
            start = gap.end()
    _add(splice, outline, start, len(text))
    return splice


def accelerator(text: str) -> re.Match[str] | None:
    keys = list(_ACCELERATOR.finditer(text)) if len(text) <= LONGEST_LABEL and _LABEL.fullmatch(text) else []
    return keys[0] if len(keys) == 1 else None


def _outline(text: str) -> str:
    """With letters for what must stay in one piece: a tag, a code span, and what braces hold, such as an ICU plural."""
    text = _CODE.sub(lambda code: "x" * len(code[0]), text)
    if text.count("{") != text.count("}"):
        return text
    parts, depth = [], 0
    for part in re.split("([{}])", text):
        depth -= part == "}"
        parts.append("x" * len(part) if depth > 0 else part)
        depth += part == "{"
    return "".join(parts)


def _is_space(text: str, gap: re.Match[str]) -> bool:
    """Whether a sentence or a paragraph goes on after it."""
    if gap[0] == " " or (gap[0] == "  " and text[gap.start() - 1] in ".?!"):
        return True
    if gap[0].strip(" \t") not in ("\n", "\r\n"):
        return False
    line = text[text.rfind("\n", 0, gap.start()) + 1 : gap.start()]
    end = text.find("\n", gap.end())
    following = text[gap.end() : end if end >= 0 else len(text)]
    if len(line) < WRAPPED_FROM or not (_BREAKS_OFF(line) and _GOES_ON(following)) or _COLUMNS.search(following):
        return False
    is_full = len(line) + len(following.split()[0]) > 1.5 * WRAPPED_FROM
    is_command = following.split()[0] == line.split()[0]  # the next line of a synopsis
    return not is_command and (is_full or following[0].islower())


def _add(splice: Splice, outline: str, start: int, end: int) -> None:
    if _is_typed(splice.text, start, end):
        return
    if "\n" in outline[start:end]:
        splice.add(_pieces(splice.text, outline, start, end), partial(_wrapped, splice, start, end))
        return
    cuts = [start, end] if _SYNOPSIS.search(outline, start, end) else _cuts(_NEXT_FORM, outline, start, end)
    for first, last in zip(cuts[::2], cuts[1::2], strict=True):
        splice.add(_pieces(splice.text, outline, first, last), splice.escaping(str), keeps_spaces=True)


def _pieces(text: str, outline: str, start: int, end: int) -> list[Piece]:
    spans = enumerate(pairwise(_cuts(_ARGUMENT, outline, start, end)))
    return [Piece(Role.WORD if index % 2 else None, first, last, text[first:last]) for index, (first, last) in spans]


def _cuts(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[int]:
    return [start, *(cut for found in pattern.finditer(text, start, end) for cut in found.span()), end]


def _is_typed(text: str, start: int, end: int) -> bool:
    """What a user types must stay: the keyword that begins a row of help, an indented command, or a synopsis."""
    before = text[max(0, start - DEEPEST_INDENT) : start].rpartition("\n")[2]
    if before.isspace() and _KEYWORD.fullmatch(text, start, end) and text.startswith(("  ", "\t"), end):
        return True
    command = _COMMAND.match(text, start, end)
    return command is not None and (command[1].startswith("[") or before in (" " * 2, " " * 4, "\t"))


def _wrapped(splice: Splice, start: int, end: int, pieces: list[Piece], _: Translations) -> str:
    """As wide as the original, and with the indent of its second line."""
    text = splice.text
    column = start - text.rfind("\n", 0, start) - 1
    lines = text[start - column : end].split("\n")
    indent = lines[1].removesuffix(lines[1].lstrip())
    width = max(*map(len, lines), max(column, len(indent)) + NARROWEST)
    wrapper = textwrap.TextWrapper(width, " " * column, indent, break_long_words=False, break_on_hyphens=False)
    wrapped = wrapper.wrap("".join(piece.value for piece in pieces))
    return ("\r\n" if lines[0].endswith("\r") else "\n").join(wrapped)[column:]


def _with_accelerator(mark: str, letter: str, pieces: list[Piece], _: Translations) -> str:
    """On the same letter if the translation has it, and else on the first."""
    text = pieces[0].value.replace(mark, mark * 2)
    found = re.search(rf"(?i)\b{letter}", text) or re.search(f"(?i){letter}", text) or re.search("[A-Za-z]", text)
    return text[: found.start()] + mark + text[found.start() :] if found else f"{text}({mark}{letter.upper()})"
