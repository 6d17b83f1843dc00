import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image

from nmt.analysis import fonts
from nmt.analysis.attention import AttentionMap
from nmt.analysis.sheet import Label, Sheet
from nmt.analysis.tags import plot_confusion

COVERED, UNCOVERED = "\U000f0001", "\U000f0002"  # for private use, so matplotlib's own font has neither


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """Two fonts that matplotlib has not listed: a damaged one, and one whose only letter is a black square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in (0, 1000), (1000, 1000), (1000, 0):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap({ord(COVERED): "square"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=1000, descent=0)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular", "psName": "Squares"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "squares.ttf")
    (tmp_path / "damaged.ttf").write_text("no font")

    monkeypatch.setattr(fonts, "_installed", lambda: sorted(map(str, tmp_path.glob("*.ttf"))))
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    fonts._fallback.cache_clear()
    yield
    fonts._fallback.cache_clear()


def test_an_installed_font_draws_what_the_default_one_lacks(tmp_path):
    Sheet(2, 2, labels=[Label(COVERED, 1, 1, 72)]).save(tmp_path / "sheet.png")
    black = np.asarray(Image.open(tmp_path / "sheet.png").convert("L")) < 50
    assert black.mean() == pytest.approx(1 / 4, abs=0.01)  # a square inch


@pytest.mark.parametrize(("letter", "warnings"), [(COVERED, 0), (UNCOVERED, 1)], ids=["covered", "uncovered"])
def test_boxes_get_one_warning_with_a_remedy(cli, tmp_path, letter, warnings):
    pieces, even = [f"▁a\N{ZERO WIDTH JOINER}{letter}", "</s>"], np.full((1, 1, 2, 2), 0.5)
    AttentionMap(pieces, pieces, {"encoder": even, "cross": even}).save(tmp_path / "a.npz")
    result = cli("attention", tmp_path / "a.npz", "--out", tmp_path / "out", "--threads", 2)
    assert (result.exit_code, result.stderr.count("apt install fonts-noto-core")) == (0, warnings)
    assert (b"Squares" in (tmp_path / "out" / "cross.pdf").read_bytes()) == (letter == COVERED)


def test_tags_get_their_fonts_too(tmp_path):
    plot_confusion({COVERED: {COVERED: 3, "X": 1}}, tmp_path / "tags.pdf")
    assert b"Squares" in (tmp_path / "tags.pdf").read_bytes()
