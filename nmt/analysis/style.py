"""How every plot treats text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def plain_text() -> Iterator[None]:
    """Dollar signs are text, a PDF holds real fonts, and a letter that the font lacks is drawn as a box."""
    import matplotlib

    style = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 9}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
