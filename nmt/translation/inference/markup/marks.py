"""Reading a line, or a document's segment, as text and marks."""

import html
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from nmt.text.marked import Marked, Role, Tag, plain_text
from nmt.translation.inference.markup.patterns import MARKUP

LONGEST_STEM = 80  # characters of a path before its first placeholder
DEEPEST_CHOICE = 8  # ICU choices within choices; deeper ones stay as they are

_LETTER = "&letter"  # the name of an entity that the model is to read as its character
_BLOCKS = re.compile(
    "p|div|li|[uod]l|d[td]|t[dhr]|table|thead|tbody|caption|h[1-6]|hr|title|head|body|html|section|article|header"
    "|footer|nav|aside|main|blockquote|figure|figcaption|option|summary|details|source|target|seg"
).fullmatch
_VOID = ("img", "input", "br", "wbr", "hr")
_VERBATIM = re.compile("code|kbd|samp|var|tt|pre|script|style|math|svg|ph|bpt|ept").fullmatch
_NO_WORD = re.compile("br|wbr|bx|ex|sc|ec|a|b|i|u|em|strong|span|font|meta|link").fullmatch  # even with no partner
_NO_TRANSLATE = re.compile(r"""\btranslate\s*=\s*["']?no\b|\bnotranslate\b""", re.IGNORECASE).search
_BRANCH = re.compile(r"\s*(?:offset:\s*\d+\s+)?=?[\w.-]+\s*\{")
_AFTER_BRANCH = re.compile(rf"\}}(?:{_BRANCH.pattern}|\s*\}})")  # the start of the next, or the end of the choice
_GOES_ON = re.compile(r"\s+[a-zß-ÿ]|[,.;:!?]").match
_NUMBER = re.compile(r"%(?:\(\w+\))?[^a-zA-Z]*+[hljzt]*(?:[diuf]|<PRI\w+>)%*|\{+ ?(?:n|num\w*|count)\b.*|#").fullmatch
_UNNUMBERED = re.compile(r"%(?![({]|\d++(?:\$|(?![.\w]))|<[a-z]|[A-Z]{3}|$)|\{(?:[:!][^{}]*+)?\}").search
_JOINT = re.compile(r"[\w/.:=@+#-]{0,40}").fullmatch  # between placeholders that make one name: %s/%s.txt
_STEM = re.compile(r"[\w/.=@-]*+$").search
_UNIT = r"(?:[mµn]s|p[xt]|[kKMGT]i?B|[kMG]?Hz|[kcm]m|kg|[hmsx])\b"
_ENDING = re.compile(rf"\A(?:[/_=@]\w++|\.[a-z\d]\w*+|/|{_UNIT})++")
_ARGUMENT = re.compile(r"%[sd]\b|\{\}").search  # inside a tag, where %20 is more likely a part of an address


@dataclass(slots=True, eq=False)
class Mark:
    role: Role
    written: str | Tag
    name: str = ""  # shared by the two ends of a pair
    is_block: bool = False  # it ends a sentence
    is_verbatim: bool = False  # a pair that holds no language
    is_certain: bool = True  # if not, it is mere text unless it finds a partner
    is_ordered: bool = False  # it takes the next of a program's arguments: %s, {}
    is_numeric: bool = False
    choice: "list[str | Items]" = field(default_factory=list)  # of ICU: its syntax, and each branch


Items = list[str | Mark]


class Reader:
    """Reads one line. A model whose corpus was escaped reads `entities` as the text that they were there."""

    def __init__(self, entities: bool) -> None:
        self._entities = entities
        self.letters: dict[str, list[str]] = {}  # those that were written as entities, and how
        self._open_choices = 0  # those that a document's tag interrupts
        self._closed: set[str] = set()  # the names in closing tags

    def read(self, parts: Marked, depth: int = 0) -> Items:
        items: Items = []
        self._closed.update(re.findall(r"</([\w:.-]+)", plain_text(parts).lower()))
        for part in parts:
            if isinstance(part, Tag):
                items.append(Mark(part.role, part))
            else:
                items += self._scan(part, depth)
        items = _with_whole_names(_merged(_paired(items)))
        return _merged([self._decoded(item) for item in items])

    def _decoded(self, item: str | Mark) -> str | Mark:
        if isinstance(item, str) or item.name != _LETTER:
            return item
        letter = html.unescape(as_written(item))
        self.letters.setdefault(letter, []).append(as_written(item))
        return letter

    def _scan(self, text: str, depth: int) -> Items:
        items: Items = []
        closers = _closers(text) if "{" in text else {}
        done = position = 0
        while match := MARKUP.search(text, position):
            position = match.end()
            if match.lastgroup == "icu" and match.start() in closers:
                mark: Mark | None = self._choice(match, closers, depth)
            else:
                mark = self._mark(match, depth)
            if mark:
                mark.is_ordered |= bool(_ARGUMENT(as_written(mark).replace("%%", "")))
                items += [text[done : match.start()], mark]
                done = position = match.start() + len(as_written(mark))
        return [*items, text[done:]]

    def _mark(self, match: re.Match[str], depth: int) -> Mark | None:
        written = match[0]
        match match.lastgroup:
            case "plain":
                return None
            case "count":  # of an ICU plural
                return _placeholder(written) if depth or self._open_choices else None
            case "icu" | "brace":
                return self._syntax(match)
            case "tag" if _is_phrase(match) and match["name"].lower() not in self._closed:
                return Mark(Role.OPEN, "<", "<", is_certain=False)
            case "angle":
                return Mark(Role.CLOSE, ">", "<", is_certain=False)
            case "tag":
                return _tag(match)
            case "entity":
                return self._entity(match) if self._entities else None
            case "silent" | "line_end":
                return Mark(Role.POINT, written)
            case "address":  # the guards keep a plain one
                return _placeholder(written.rstrip(".,;:!?'")) if re.search("[%{$&_]", written) else None
            case "code_tag":
                role = Role.CLOSE if match["code_closes"] else Role.OPEN
                return Mark(role, written, f"[{match['code_name']}", is_certain=False)
            case "link" | "link_end":
                return Mark(Role.OPEN if written[-1] == "[" else Role.CLOSE, written, "[", is_certain=False)
            case "emphasis":
                return Mark(Role.OPEN, written, written, is_certain=False)
            case "emphasis_end":
                return Mark(Role.CLOSE, written, written, is_certain=False)
        return _placeholder(written)

    def _entity(self, match: re.Match[str]) -> Mark:
        """Quotes are a pair, and spaces and dashes are no words. The model must see a letter, or an & for "and"."""
        written, character = match[0], html.unescape(match[0])
        before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1]
        category = unicodedata.category(character) if len(character) == 1 else ""
        is_apostrophe = character in "'’" and before.isalpha() and after.isalpha()
        if category.startswith("L") or is_apostrophe or (character == "&" and before == after == " "):
            return Mark(Role.WORD, written, _LETTER)
        if character in "\"'" or category in ("Pi", "Pf"):
            return Mark(Role.CLOSE if before.strip(" (>") else Role.OPEN, written, "&quote")
        if category in ("Zs", "Cf", "Cc", "Pd"):
            return Mark(Role.POINT, written, "wbr" if category == "Cf" else "")
        return Mark(Role.WORD, written)

    def _choice(self, head: re.Match[str], closers: dict[int, int], depth: int) -> Mark:
        """An ICU plural or select is a word of its sentence, and each of its branches is a text of its own."""
        text, end = head.string, closers[head.start()] + 1
        mark = Mark(Role.WORD, text[head.start() : end])
        done, position = head.start(), head.end()
        while depth < DEEPEST_CHOICE and (branch := _BRANCH.match(text, position, end)):
            start, stop = branch.end(), closers[branch.end() - 1]
            if text.startswith("# ", start):  # without it the noun keeps its number: # file, # files
                start += 2
            mark.choice += [text[done:start], self.read([text[start:stop]], depth + 1)]
            done, position = stop, stop + 1
        mark.choice.append(text[done:end])
        return mark

    def _syntax(self, match: re.Match[str]) -> Mark | None:
        """A choice with a document's tags in it cannot be a word. Its syntax stays in place, as a block's tags do."""
        text, start = match.string, match.start()
        if match.lastgroup == "icu" and (syntax := _BRANCH.match(text, match.end())):
            self._open_choices += 1
        elif self._open_choices and (syntax := _AFTER_BRANCH.match(text, start)):
            self._open_choices -= syntax[0].endswith("}")
        else:
            return None
        return Mark(Role.POINT, text[start : syntax.end()], is_block=True)


def _placeholder(written: str) -> Mark:
    is_ordered = bool(_UNNUMBERED(written.replace("%%", "")))
    return Mark(Role.WORD, written, is_ordered=is_ordered, is_numeric=bool(_NUMBER(written)))


def _tag(match: re.Match[str]) -> Mark:
    name, attributes, text = match["name"].lower(), match["attributes"], match.string
    is_block = bool(_BLOCKS(name))
    if match["closes"]:
        return Mark(Role.CLOSE, match[0], name, is_block)
    if match["void"] or name in _VOID:
        stands_alone = not text[match.start() - 1 : match.start()].strip() and _GOES_ON(text, match.end())
        is_word = stands_alone and not is_block and not _NO_WORD(name)
        return Mark(Role.WORD if is_word else Role.POINT, match[0], name, is_block)
    is_verbatim = bool(_VERBATIM(name) or _NO_TRANSLATE(attributes))
    return Mark(Role.OPEN, match[0], name, is_block, is_verbatim, is_certain=not _is_phrase(match))


def _is_phrase(tag: re.Match[str]) -> bool:
    """Whether it may be words in angle brackets: <your name>."""
    name, attributes = tag["name"].lower(), tag["attributes"]
    return bool(attributes) and not ("=" in tag[0] or tag["void"] or _BLOCKS(name) or name in _VOID)


def _closers(text: str) -> dict[int, int]:
    """For the place of each opening brace, that of its closing one."""
    closers, unclosed = {}, []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            unclosed.append(brace.start())
        elif unclosed:
            closers[unclosed.pop()] = brace.start()
    return closers


def _paired(items: Items) -> Items:
    """With properly nested pairs alone. A pair in the text may not cross one of the document's."""
    result: Items = []
    unclosed: list[tuple[int, Mark]] = []
    names: list[Counter[str]] = [Counter()]  # of the unclosed marks, within each of the document's open pairs
    last_tag = -1

    def close(name: str) -> tuple[int, Mark]:
        while True:
            place, opening = unclosed.pop()
            names[-1][opening.name] -= 1
            if opening.name == name:
                return place, opening
            result[place] = _alone(opening)

    for item in items:
        result.append(item)
        if isinstance(item, str):
            continue
        if isinstance(item.written, Tag):
            last_tag = len(result)
        if item.role is Role.OPEN:
            if isinstance(item.written, Tag):
                names.append(Counter())
            unclosed.append((len(result) - 1, item))
            names[-1][item.name] += 1
        elif item.role is Role.CLOSE and isinstance(item.written, Tag) and len(names) > 1:
            close("")
            names.pop()
        elif item.role is Role.CLOSE and names[-1][item.name]:
            place, opening = close(item.name)
            opening.is_ordered = item.is_ordered = opening.is_ordered or item.is_ordered
            if opening.is_verbatim and last_tag <= place:
                whole = _placeholder("".join(map(as_written, result[place:])))
                if opening.name in ("script", "style", "pre"):
                    whole = Mark(Role.POINT, whole.written, is_block=True)
                result[place:] = [whole]
        elif item.role is Role.CLOSE:
            result[-1] = _alone(item)
    for place, opening in unclosed:
        result[place] = _alone(opening)
    return result


def _alone(mark: Mark) -> str | Mark:
    """One end of a pair without the other. It may be a name to be filled in, such as <path>."""
    if not mark.is_certain:
        return as_written(mark)
    is_name = mark.written == f"<{as_written(mark)[1:-1].strip('/ ').partition(' ')[0]}>" and mark.role is Role.OPEN
    mark.role = Role.WORD if is_name and not mark.is_block and not _NO_WORD(mark.name) else Role.POINT
    return mark


def _merged(items: Items) -> Items:
    """Strings and marks take turns, with a string at each end."""
    result: Items = []
    texts: list[str] = []
    for item in items:
        if isinstance(item, str):
            texts.append(item)
        else:
            result += ["".join(texts), item]
            texts = []
    return [*result, "".join(texts)]


def _with_whole_names(items: Items) -> Items:
    """A path or the like with placeholders in it is one placeholder: refs/%s/HEAD, %s:%d, %d%%, %dms."""
    result = items[:1]
    name: list[str] = []  # the parts so far
    for place in range(1, len(items), 2):
        mark, after = items[place], as_written(items[place + 1])
        if not _is_placeholder(mark):
            result += [mark, after]
            continue
        if not name:
            before = as_written(result[-1])
            stem = _STEM(before[-LONGEST_STEM:]) if before.endswith(tuple("/=_@")) else None
            name.append(stem[0] if stem else "")
            result[-1] = before.removesuffix(name[0])
        name.append(as_written(mark))
        if place + 2 < len(items) and _is_placeholder(items[place + 2]) and _JOINT(after):
            name.append(after)
        else:
            rest = _ENDING.sub("", after)
            result += [_placeholder("".join(name) + after.removesuffix(rest)), rest]
            name = []
    return result


def _is_placeholder(item: str | Mark) -> bool:
    if isinstance(item, str) or isinstance(item.written, Tag):
        return False
    return item.role is Role.WORD and not item.choice and item.written[0] != "&"


def as_written(item: str | Mark) -> str:
    """A document's tag has no text."""
    if isinstance(item, str):
        return item
    return item.written if isinstance(item.written, str) else ""
