"""WebVTT subtitles. Notes, styles, regions, and the names and settings of cues stay as they are."""

import html
import re
from functools import partial

from nmt.documents.cues import Cue, Dialect, lines_in, spliced
from nmt.documents.document import Document
from nmt.documents.source import File, Source

_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[A-Za-z]+)(?:[\s.][^<>]*)?>|<\d[\d:.]*>")
_LANGUAGE = re.compile(r"Language:[ \t]*(\S+)")


def read(file: File) -> Document:
    source = Source(file)
    if not source.text.lstrip().startswith("WEBVTT"):
        raise source.error(0, "a WebVTT file begins with WEBVTT. Add that line, or give --format srt.")
    cues: list[Cue] = []
    language, is_in_cue = None, False
    for line, cue in lines_in(source):
        if cue:
            cues.append(cue)
            is_in_cue = True
        elif not line[0] or (line[0].isspace() and cues and cues[-1].lines):  # YouTube's cues begin with a space
            is_in_cue = False
        elif is_in_cue:
            cues[-1].lines.append(line.span())
        elif not cues:
            language = language or _LANGUAGE.match(source.text, *line.span())
    splice = spliced(source, cues, Dialect(_TAG, html.unescape, partial(html.escape, quote=False)))
    if language and file.target and not file.is_in_target(language[1]):
        splice.replace(*language.span(1), file.target)
    return Document.of(file, source, splice, source.encode)
