"""How every plot treats text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def plain_text(*texts: str) -> Iterator[None]:
    """Dollar signs are text, a PDF holds its fonts, and `texts` get the fonts that they need."""
    import matplotlib

    from nmt.analysis.fonts import families

    fonts = families(texts)
    style = {"text.parse_math": False, "text.usetex": False, "font.size": 9, "font.family": fonts}
    style["pdf.fonttype"] = 42 if fonts == families([]) else 3  # type 42 is only for TrueType, which Noto CJK is not
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `warn_of_boxes` says it once, with a remedy
        yield
