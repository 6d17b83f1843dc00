"""SubRip subtitles. The format has no specification, so this takes what players take."""

import re

from nmt.documents.cues import Cue, Dialect, lines_in, spliced
from nmt.documents.document import Document
from nmt.documents.source import File, Source

_TAG = re.compile(r"(?i)<(?P<closing>/?)(?P<name>[a-z]+)(?:\s[^<>]*)?>|\{\\[^{}]*\}|\{[a-z]:[^{}]*\}")
# There are no escapes, so what a player would take for markup gets a character that looks like it.
_LOOKALIKES = {r"<(?=[A-Za-z/])": "‹", r"\{(?=\\)": "｛", "-->": "→"}


def read(file: File) -> Document:
    source = Source(file)
    cues: list[Cue] = []
    number = None  # a line of digits: the next cue's number if times follow, and else text
    for line, cue in lines_in(source):
        if cue:
            cues.append(cue)
            number = None
        elif text := line[0].strip().lstrip("\ufeff"):  # files that were joined have several marks
            if not cues and (number or not text.isdigit()):
                raise source.error(line.start(), "a cue's times must come first, as in 00:01:07,100 --> 00:01:09,480.")
            if number:
                cues[-1].lines.append(number)
            number = line.span() if text.isdigit() else None
            if not number:
                cues[-1].lines.append(line.span())
    last_lines = cues[-1].lines if cues else []
    if number and last_lines and source.line(number[0]) == source.line(last_lines[-1][0]) + 1:
        last_lines.append(number)
    return Document.of(file, source, spliced(source, cues, Dialect(_TAG, str, _escape)), source.encode)


def _escape(text: str) -> str:
    for pattern, lookalike in _LOOKALIKES.items():
        text = re.sub(pattern, lookalike, text)
    return text
