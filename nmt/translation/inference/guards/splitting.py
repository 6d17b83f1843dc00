"""Where to cut text: into sentences, and a sentence that is too much for the model into two."""

import re

import sentencex

from nmt.text.languages import bare_language

_MAY_END_SENTENCE = re.compile(r"[.!?;].|[^ -\u052f]").search  # in Greek, a semicolon ends a question
# The splitter keeps a quotation whole, however many sentences it has. A model would drop all but one.
_ENCLOSING = re.compile(r"""&quot;|["()\[\]]|(?<!\w)'|'(?!\w)""")
# It also takes the end of 0.85.x. or example.org/a. for an abbreviation.
_FALSE_ABBREVIATION = re.compile(r"(?:(?<=\w\w\.)|(?<=\d\.)|(?<=[/=_]))[a-z]{1,4}(?=[ ]?\.)")
_MISSING_TITLE = re.compile(r"M[sx]\.(?<!\w...)")  # and it lacks these
_INITIAL = re.compile(r"(?<![^\s(.-])[^\W\d_I][\u093e-\u094c]?\.$").search  # M. Dupont, डॉ. सिंह
_NEXT_WORD = re.compile(r"[\W_]{0,4}(\w)").match
_CLAUSE_END = re.compile(r"(?:[,:)]|(?<!&quot)(?<!&apos)(?<!&amp);| [-–—]) | (?=\()|[，、；：]")
_UNSPACED_LETTER = re.compile(r"[\u0e00-\u1dff\u3040-\ud7ff](?<=\w)")
_REACH = 400  # characters either side of the middle in which to look for a clause's end


def sentences(line: str, language: str) -> list[str]:
    """The sentences of a cleaned line. Only the spaces between them are left out."""
    if not _MAY_END_SENTENCE(line):
        return [line]
    bare = _ENCLOSING.sub(lambda match: " " * len(match[0]), line)
    bare = _FALSE_ABBREVIATION.sub(lambda match: "0" * len(match[0]), bare)
    bare = _MISSING_TITLE.sub("Mr.", bare)
    cuts, end, is_cased = [0], 0, not line.islower()
    for sentence in sentencex.segment(bare_language(language), bare)[:-1]:
        last, end = end + len(sentence.rstrip()), end + len(sentence)
        gap = line[last:end]  # spaces, quotes and brackets
        if " " in gap:
            if not (_INITIAL(bare, max(last - 3, 0), last) or _goes_on(line, last, end, is_cased)):
                cuts.append(last + gap.rindex(" "))
        elif line[last - 1 : last] in ("。", "！", "？"):
            cuts.append(end)
    parts = (line[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(line)], strict=True))
    return [part for part in parts if part]


def _goes_on(line: str, last: int, end: int, is_cased: bool) -> bool:
    """Whether the stop before line[last:end] ends no sentence. The splitter lacks many languages' abbreviations."""
    following = _NEXT_WORD(line, end)
    if not (following and following[1].islower()):
        return False
    is_tokenised = line[last - 2 : last - 1] == " "  # where a sentence may start with a small letter
    return line[last] != " " or (is_cased and not is_tokenised)  # "Stop!" she said, or 5 млн. долларов


def clause_boundary(text: str) -> int | None:
    """The start of the clause that is nearest to the middle, if one is near enough."""
    middle = len(text) // 2
    reach = min(_REACH, len(text) * 2 // 5)
    starts = (match.end() for match in _CLAUSE_END.finditer(text, middle - reach, middle + reach))
    return min(starts, key=lambda start: abs(start - middle), default=None)


def word_boundary(text: str) -> int | None:
    """The start of the word that is nearest to the middle. Where a script has no spaces, any letter starts one."""
    middle = len(text) // 2
    starts = [text.rfind(" ", 0, middle) + 1, text.find(" ", middle) + 1]
    if not any(starts) and (letter := _UNSPACED_LETTER.search(text, middle)):
        starts = [letter.start()]
    return min((start for start in starts if 0 < start < len(text)), key=lambda at: abs(at - middle), default=None)
