"""The grammar of gettext's PO files, with each entry's position.

polib and Babel tell no positions, take \\033 for four characters, and cut the last letter off an unclosed string.
"""

import re
from dataclasses import dataclass, field

from nmt.documents.source import File, Source

_LINE = re.compile(r'\s*+(msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*+((?:"(?:[^"\\]++|\\.)*+"\s*)++)')
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_ESCAPE = re.compile(r"((?:\\[0-3][0-7]{2}|\\[0-7]{1,2}|\\x[0-9a-fA-F]{1,2})+)|\\(.)")
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_SPELLING = {code: f"\\{code:03o}" for code in range(32)} | {ord(c): f"\\{letter}" for letter, c in _ESCAPED.items()}
_CHARSET = re.compile(rb'(?im)^(?:msgstr )?"[^\r\n]*?Content-Type:[^\r\n]*?charset=(?!CHARSET|ASCII)([\w.:-]+)')
_FOLLOWS = {
    "msgctxt": ("", "msgstr"),
    "msgid": ("", "msgstr", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid", "msgid_plural", "msgstr"),
}


@dataclass(slots=True)
class Entry:
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None  # just after the #, that begins their line
    start: int | None = None  # of its first line that must follow the flags
    position: int = 0  # of its msgid
    strings: dict[str, list[str]] = field(default_factory=dict)  # by keyword, one for each line
    translations_at: tuple[int, int] = (0, 0)

    @property
    def originals(self) -> list[str]:
        return ["".join(self.strings[keyword]) for keyword in ("msgid", "msgid_plural") if keyword in self.strings]

    @property
    def translations(self) -> list[str]:
        return ["".join(lines) for keyword, lines in self.strings.items() if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return not any(self.strings["msgid"]) and "msgctxt" not in self.strings


def decoded(file: File) -> Source:
    charset = _CHARSET.search(file.data)
    return Source(file, charset[1].decode() if charset else None)


def entries(source: Source) -> list[Entry]:
    found: list[Entry] = []
    entry = following = Entry()  # comments belong to the following one
    keyword, position = "", 0
    for line in re.finditer(r"[^\r\n]+", source.text):
        text = line[0].strip()
        if text.startswith("#~"):  # an obsolete entry, whose comments those were
            following = Entry()
        elif text.startswith("#,"):
            following.flags += [flag.strip() for flag in text[2:].split(",")]
            following.flags_at = line.start() + line[0].index(",") + 1
        elif text.startswith("#|") and following.start is None:
            following.start = line.start()
        elif text and not text.startswith("#"):
            position, parts = line.start(), _LINE.fullmatch(line[0].rstrip())
            if not parts or not (parts[1] or keyword):
                raise source.error(position, 'this is not PO. Expected a comment, or a line such as msgid "Text".')
            if parts[1]:
                _check_order(source, position, entry, keyword, parts[1])
                if _kind(parts[1]) != "msgstr" and _kind(keyword) in ("", "msgstr"):
                    entry, following = following, Entry()
                    entry.start = position if entry.start is None else entry.start
                    found.append(entry)
                keyword = parts[1]
            _add(entry, keyword, _unquoted(source, position, parts[2]), line.span())
    if _kind(keyword) not in ("", "msgstr"):
        raise source.error(position, 'this entry has no msgstr. Add msgstr "".')
    return found


def header_fields(header: str) -> dict[str, str]:
    return {name.strip(): value.strip() for name, value in re.findall(r"(?m)^([^:\n]+):(.*)", header)}


def quoted(keyword: str, text: str, newline: str) -> str:
    """A line of the file for each line of the text, as gettext's tools write it."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    lines = lines if len(lines) == 1 else ["", *lines]
    return f"{keyword} " + newline.join(f'"{line.translate(_SPELLING)}"' for line in lines)


def _add(entry: Entry, keyword: str, text: str, span: tuple[int, int]) -> None:
    if keyword == "msgid" and keyword not in entry.strings:
        entry.position = span[0]
    if _kind(keyword) == "msgstr":
        entry.translations_at = (entry.translations_at[0] or span[0], span[1])
    entry.strings.setdefault(keyword, []).append(text)


def _check_order(source: Source, position: int, entry: Entry, previous: str, keyword: str) -> None:
    is_allowed = _kind(previous) in _FOLLOWS[_kind(keyword)]
    if is_allowed and _kind(keyword) == "msgstr":
        index = int(previous.removeprefix("msgstr[")[:-1]) + 1 if "[" in previous else 0
        expected = f"msgstr[{index}]" if "msgid_plural" in entry.strings else "msgstr"
        is_allowed = keyword == expected and keyword not in entry.strings
    if not is_allowed:
        raise source.error(position, f"{keyword} cannot follow {previous or 'nothing'}. Add the line that is missing.")


def _kind(keyword: str) -> str:
    return keyword.partition("[")[0]


def _unquoted(source: Source, position: int, strings: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            codes = [int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in escape[1].split("\\")[1:]]
            return bytes(codes).decode("utf-8" if source.mark else source.codec.name, "replace")
        if escape[2] not in _ESCAPED:
            raise source.error(position, f"PO has no escape {escape[0]}. Write a backslash as \\\\.")
        return _ESCAPED[escape[2]]

    return "".join(_ESCAPE.sub(character, string) for string in _STRING.findall(strings))
