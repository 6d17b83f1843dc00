"""Stand-ins for a model, and a notation for segments: [1 and 1] are a pair, {1} a word and |1 a point."""

from nmt.documents import read
from nmt.text.marked import Role, Tag

HOSTILE = r"""<b>x</b> &amp; *y* _z_ `c` [a](b) ![i] | "q" 'r' \ ~~s~~ $m$ ]]> --> <!-- # end"""
NOTATION = {Role.OPEN: "[{}", Role.CLOSE: "{}]", Role.WORD: "{{{}}}", Role.POINT: "|{}"}


def shown(marked):
    return "".join(NOTATION[part.role].format(part.number) if isinstance(part, Tag) else part for part in marked)


def segments(text, name, **options):
    data = text.encode() if isinstance(text, str) else text
    return [shown(segment) for segment in read(data, name, **options).segments]


def each_string(change):
    return lambda marked: [part if isinstance(part, Tag) else change(part) for part in marked]


upper = each_string(str.upper)


def backwards(marked):
    """Words and pairs in the opposite order, with the points in theirs."""
    points = iter(part for part in marked if isinstance(part, Tag) and part.role is Role.POINT)
    other_end = {Role.OPEN: Role.CLOSE, Role.CLOSE: Role.OPEN, Role.WORD: Role.WORD}
    result = []
    for part in reversed(marked):
        if isinstance(part, str):
            result.append(" ".join(reversed(part.split(" "))))
        else:
            result.append(next(points) if part.role is Role.POINT else Tag(other_end[part.role], part.number))
    return result


def translated(text, name, translate=upper, **options):
    """Text for text, and bytes for bytes."""
    document = read(text.encode() if isinstance(text, str) else text, name, **options)
    result = document.write([translate(segment) for segment in document.segments])
    return result.decode() if isinstance(text, str) else result
