"""Plain text that is held whole, as an upload is: a segment for each line."""

import re

from nmt.documents.document import Document
from nmt.documents.segments import Piece
from nmt.documents.source import File, Source
from nmt.documents.splice import Splice


def read(file: File) -> Document:
    source = Source(file)
    splice = Splice(source.text)
    write = splice.escaping(str)
    for line in re.finditer(r"[^\r\n]+", source.text):
        splice.add([Piece(None, *line.span(), line[0])], write)
    return Document.of(file, source, splice, source.encode)
