"""What subtitle formats share: sentences that span cues are translated whole, and shared out among them again."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from nmt.documents.segments import LINE_BREAK, Piece, Translations, paired, segment_of
from nmt.documents.source import Source
from nmt.documents.splice import Splice
from nmt.text.marked import Role

MAX_PAUSE = 2.0  # seconds within a sentence
MAX_CUES = 6  # of a sentence, for captions that have no punctuation
MAX_IMBALANCE = 2  # of a cue's share of the translation, to its share of the source
MAX_LINES = 8  # of a cue
LINE_WIDTH = 42  # characters; a longer cue gets two lines

_TIME = r"(?:\d+:)?\d\d?:\d\d?(?:[,.:]\d{1,3})?"
_TIMING = re.compile(rf"[ \t]*({_TIME})[ \t]*-->[ \t]*({_TIME})(?!\S)")
_LIKE_A_TIMING = re.compile(r"[ \t]*+\d++:\S{0,12}\d *(?:-+ *>|→|–? *\d\d?:\d\d:\d\d[,.])|\S*[ \t]*+--> *\d+:")
_NEW_SPEAKER = re.compile(r"(?:<[^<>\r\n]*>|\{[^{}\r\n]*\})*?(?:<v[ .]|[ \t]*(?:[-–—]|>>|&gt;&gt;))")
_DASH = re.compile(r"^[ \t]*(?:[-–—]|>>|&gt;&gt;)(?!\d)")
_ELLIPSIS = r"(?:\.\.\.|…)"
_ENDS_A_SENTENCE = re.compile(r"""(?<!\b[MD]r)(?<!\bMs)(?<!\bMrs)[.!?…。！？؟।♪♫)\]]["'”’»«“]*$""").search
_WORDS = re.compile(r"\s+|[\u3001-\u9fff][\u3001\u3002\uff01-\uff1f]*|[^\s\u3001-\u9fff]+").findall
_NEXT_CUE = "cue"

Span = tuple[int, int]


class Cue(NamedTuple):
    begins: float
    ends: float
    lines: list[Span]


class Dialect(NamedTuple):
    tag: re.Pattern[str]  # with the groups `closing` and `name` where it may be one of a pair
    unescape: Callable[[str], str]
    escape: Callable[[str], str]


@dataclass
class _Speech:
    """What one speaker says in one cue, without the tags around it."""

    cue: Cue
    pieces: list[Piece]
    text: str
    lines: int
    begins_turn: bool


def lines_in(source: Source) -> Iterator[tuple[re.Match[str], Cue | None]]:
    """Each line, and for one with times the cue that it begins."""
    for line in re.finditer(r"(?:^|(?<=\n)|(?<=\r)(?!\n))[^\r\n]*", source.text):
        if timing := _TIMING.match(line[0]):
            yield line, Cue(_seconds(timing[1]), _seconds(timing[2]), [])
        elif _LIKE_A_TIMING.match(line[0]):
            raise source.error(line.start(), "these times cannot be read. Write them as 00:01:07.100 --> 00:01:09.480.")
        else:
            yield line, None


def spliced(source: Source, cues: list[Cue], dialect: Dialect) -> Splice:
    splice = Splice(source.text)
    speeches = [speech for cue in cues for speech in _speeches(source.text, cue, dialect)]
    is_punctuated = sum(bool(_ENDS_A_SENTENCE(speech.text)) for speech in speeches) >= len(speeches) / 4
    sentences: list[list[_Speech]] = []
    for speech, following in pairwise(speeches):
        _trim_ellipses(speech, following)
    for speech in speeches:
        if sentences and len(sentences[-1]) < MAX_CUES and _goes_on(sentences[-1][-1], speech, is_punctuated):
            sentences[-1].append(speech)
        else:
            sentences.append([speech])
    for sentence in sentences:
        pieces = list(sentence[0].pieces)
        for before, speech in pairwise(sentence):
            start, end = before.pieces[-1].end, speech.pieces[0].start
            pieces += [Piece(None, start, start, " "), Piece(Role.POINT, start, end, _NEXT_CUE), *speech.pieces]
        splice.add(pieces, partial(_write, splice, source.newline, dialect, sentence))
    return splice


def _seconds(time: str) -> float:
    clock, _, fraction = time.replace(",", ".").partition(".")
    parts = reversed(clock.split(":")[:3])
    return sum(float(part) * 60**power for power, part in enumerate(parts)) + float(f"0.{fraction}")


def _speeches(text: str, cue: Cue, dialect: Dialect) -> Iterator[_Speech]:
    turns: list[list[Span]] = []
    for line in cue.lines:
        if turns and not _NEW_SPEAKER.match(text, *line):
            turns[-1].append(line)
        else:
            turns.append([line])
    for turn in turns:
        pieces = _pieces(text, turn[0], dialect)
        for (_, end), line in pairwise(turn):
            pieces += [Piece(None, end, line[0], LINE_BREAK), *_pieces(text, line, dialect)]
        if segment := segment_of(pieces):
            pieces = pieces[segment.within]
            said = "".join(piece.value for piece in pieces if piece.role is None).strip()
            yield _Speech(cue, pieces, said, said.count(LINE_BREAK) + 1, bool(_NEW_SPEAKER.match(text, *turn[0])))


def _pieces(text: str, line: Span, dialect: Dialect) -> list[Piece]:
    pieces: list[Piece] = []
    start, end = line
    for tag in [*dialect.tag.finditer(text, start, end), None]:
        stop = tag.start() if tag else end
        if all(piece.role for piece in pieces) and (dash := _DASH.match(text[start:stop])):
            pieces.append(Piece(Role.POINT, start, start + dash.end()))
            start += dash.end()
        for part in re.finditer(r"\s+|\S(?:.*\S)?", text[start:stop]):
            pieces.append(Piece(None, start + part.start(), start + part.end(), dialect.unescape(part[0])))
        if tag:
            role = Role.POINT if not tag["name"] else Role.CLOSE if tag["closing"] else Role.OPEN
            pieces.append(Piece(role, *tag.span(), (tag["name"] or "").lower()))
            start = tag.end()
    return pieces


def _trim_ellipses(speech: _Speech, following: _Speech) -> None:
    """Dots that end one cue and begin the next only say that the sentence goes on. They stay, outside its text."""
    last, first = speech.pieces[-1], following.pieces[0]
    end, start = re.search(rf"(?<=\w){_ELLIPSIS}$", last.value), re.match(rf"{_ELLIPSIS} ?(?=\w)", first.value)
    if end and start and last.end - last.start == len(last.value) and first.end - first.start == len(first.value):
        speech.pieces[-1] = Piece(None, last.start, last.start + end.start(), last.value[: end.start()])
        following.pieces[0] = Piece(None, first.start + start.end(), first.end, first.value[start.end() :])
        speech.text, following.text = speech.text.removesuffix(end[0]), following.text.removeprefix(start[0])


def _goes_on(speech: _Speech, following: _Speech, is_punctuated: bool) -> bool:
    if following.begins_turn or _ENDS_A_SENTENCE(speech.text) or following.text.startswith(("[", "(", "♪")):
        return False
    if any(piece.role is Role.POINT for piece in (*speech.pieces, *following.pieces)):  # a word's time stays in its cue
        return False
    is_soon = abs(following.cue.begins - speech.cue.ends) <= MAX_PAUSE
    is_prose = is_punctuated and not speech.text.isupper()
    return is_soon and (is_prose or following.text[0].islower() or speech.text.endswith(","))


def _write(
    splice: Splice,
    newline: str,
    dialect: Dialect,
    sentence: list[_Speech],
    pieces: list[Piece],
    translations: Translations,
) -> str:
    words = [word for piece in pieces for word in _words(piece)]
    breaks = [word for word in words if word.role is Role.POINT and word.value == _NEXT_CUE]
    shares = _shares(words, [len(speech.text) for speech in sentence])
    write = splice.escaping(dialect.escape)
    spelt = []
    for speech, share, following in zip(sentence, _closed(shares), [*breaks, None], strict=True):
        is_alone = speech.lines == len(speech.cue.lines)
        width = sum(len(word.value) for word in share if word.role is None)
        count = max(speech.lines, 2) if is_alone and width > LINE_WIDTH else speech.lines
        count = min(count, MAX_LINES)
        lines = [_joined(line) for line in _divided(share, [1] * count) if line]
        spelt.append(newline.join(write(line, translations).strip() for line in lines))
        if following:
            spelt.append(splice.text[following.start : following.end])
    return "".join(spelt)


def _shares(words: list[Piece], weights: list[int]) -> list[list[Piece]]:
    """Each cue gets the translation of its own words, unless that leaves one with far too little or too much."""
    shares: list[list[Piece]] = [[]]
    for word in words:
        if word.role is Role.POINT and word.value == _NEXT_CUE:
            shares.append([])
        else:
            shares[-1].append(word)
    scale = _length(words) / sum(weights)
    ratios = [_length(share) / (weight * scale or 1) for share, weight in zip(shares, weights, strict=True)]
    if not all(1 / MAX_IMBALANCE <= ratio <= MAX_IMBALANCE for ratio in ratios):
        shares = _divided([word for share in shares for word in share], weights)
    return [share if _length(share) else [*share, Piece(None, 0, 0, "…")] for share in shares]


def _divided(words: list[Piece], weights: list[int]) -> list[list[Piece]]:
    """Cut between words, in proportion to the weights. A part is empty only if there are too few words."""
    reached = [0, *accumulate(_length([word]) for word in words)]
    places = [index for index in range(1, len(words)) if _may_cut(words, index) and 0 < reached[index] < reached[-1]]
    places = [next(same) for _, same in groupby(places, key=reached.__getitem__)]
    cuts = [0]
    for done, weight in enumerate(accumulate(weights[:-1]), 2):
        goal = reached[-1] * weight / sum(weights)
        free = places[: max(1, len(places) - (len(weights) - done))]  # later parts need theirs
        cuts.append(min(free, key=lambda index: abs(reached[index] - goal), default=len(words)))
        places = [index for index in places if index > cuts[-1]]
    return [words[start:end] for start, end in pairwise([*cuts, len(words)])]


def _may_cut(words: list[Piece], index: int) -> bool:
    """After a space, or between two characters of a script that has none."""
    before, after = words[index - 1], words[index]
    return before.role is None and (before.value.isspace() or (after.role is None and not after.value.isspace()))


def _closed(shares: list[list[Piece]]) -> Iterator[list[Piece]]:
    """A pair that spans two cues is closed in the first, and opened again in the second."""
    words = [word for share in shares for word in share]
    partners = paired(words)
    unclosed: list[int] = []
    for start, end in pairwise([0, *accumulate(map(len, shares))]):
        opened = [words[index] for index in unclosed]
        unclosed = [index for index in (*unclosed, *range(start, end)) if partners.get(index, 0) >= end]
        share = words[start:end]
        while share[-1].role is None and share[-1].value.isspace():
            share.pop()
        yield [*opened, *share, *(words[partners[index]] for index in reversed(unclosed))]


def _words(piece: Piece) -> list[Piece]:
    return [piece] if piece.role else [Piece(None, 0, 0, word) for word in _WORDS(piece.value)]


def _joined(words: list[Piece]) -> list[Piece]:
    """Words as stretches of text again, so that what is escaped is seen whole."""
    pieces: list[Piece] = []
    for is_text, run in groupby(words, key=lambda word: word.role is None):
        group = list(run)
        pieces += [Piece(None, 0, 0, "".join(word.value for word in group))] if is_text else group
    return pieces


def _length(words: Sequence[Piece]) -> int:
    return sum(len(word.value) for word in words if word.role is None and not word.value.isspace())
