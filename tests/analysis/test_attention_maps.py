import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from nmt.analysis.attention import AttentionMap, label
from nmt.analysis.page import write_page
from nmt.analysis.plots import plot_grid
from nmt.analysis.sheet import COLOURS, DPI, HeatMap, Label, Sheet

HOSTILE = [
    "▁50%",
    "▁&",
    "▁$x_1$",
    "▁\\input{a}",
    "▁</script>",
    "▁<img/src=x/onerror=document.title=1>",
    "▁$\\frac$",
    "</s>",
]

# Picks the second layer's first head, points at the second piece, and reports what the page then shows.
VISITOR = """<script>
for (const id of ["layer", "head"]) document.getElementById(id).selectedIndex = 1;
document.getElementById("head").dispatchEvent(new Event("change", {bubbles: true}));
document.querySelectorAll("#queries button")[1].dispatchEvent(new MouseEvent("mouseenter"));
const texts = selector => [...document.querySelectorAll(selector)].map(element => element.textContent);
document.body.textContent = JSON.stringify({
  pieces: texts("#keys span"), weights: texts("#keys small"), images: document.images.length,
  requests: performance.getEntriesByType("resource").length});
</script>"""


@pytest.fixture
def hostile():
    """Head h of layer l looks 2l + h pieces ahead."""
    weights = np.array([[np.roll(np.eye(8), 2 * layer + head, axis=1) for head in range(2)] for layer in range(2)])
    return AttentionMap(HOSTILE, ["▁ja", "</s>"], {"encoder": weights.astype(np.float32)})


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_in_a_browser(hostile, tmp_path):
    write_page([hostile], page := tmp_path / "page.html")
    page.write_text(page.read_text(encoding="utf-8") + VISITOR, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, check=True, timeout=120).stdout.decode()
    assert json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1])) == {
        "pieces": [piece.lstrip("▁") for piece in HOSTILE],
        "weights": ["0%", "0%", "0%", "100%", "0%", "0%", "0%", "0%"],
        "images": 0,
        "requests": 0,
    }


def test_a_picture_has_each_weight_and_label_in_its_place(tmp_path):
    sheet = Sheet(3, 2, [HeatMap(np.array([[0, 1], [0.5, 0]]), 1, 0, 3, 1)])
    sheet.labels += [Label("left", 1, 0.5, 9, before=1), Label("below", 2, 1, 9, before=1, upward=True)]
    sheet.save(tmp_path / "sheet.png")
    pixels = np.asarray(Image.open(tmp_path / "sheet.png").convert("RGB")) / 255
    for x, y, shade in (1.5, 0.25, 0.0), (2.5, 0.25, 1.0), (1.5, 0.75, 0.5):
        assert pixels[int(y * DPI), int(x * DPI)] == pytest.approx(COLOURS(shade)[:3], abs=0.02)
    left, below = (np.argwhere(part[..., 0] < 0.3) / DPI for part in (pixels[:, :DPI], pixels[DPI:]))
    assert [*left.min(0), *left.max(0)] == pytest.approx([0.45, 0.8, 0.54, 1], abs=0.03)
    assert [*below.min(0), *below.max(0)] == pytest.approx([0, 1.95, 0.36, 2.04], abs=0.03)


def test_labels_in_a_plot_stay_text(hostile, tmp_path, pdf_text):
    plot_grid(hostile, "encoder", [tmp_path / "grid.pdf"])
    text = pdf_text(tmp_path / "grid.pdf")
    assert all(label(piece) in text for piece in HOSTILE)


def test_the_pictures_are_the_same_on_any_number_of_cores(cli, hostile, tmp_path):
    for name in ("a.npz", "b.npz"):
        hostile.save(tmp_path / name)
    pictures = []
    for threads in (1, 2):
        out = tmp_path / str(threads)
        cli("attention", tmp_path, "--out", out, "--threads", threads)
        pictures.append({path.name: path.read_bytes() for path in out.glob("*.png")})
    assert pictures[0] == pictures[1] and len(pictures[0]) == 2 * len(hostile.weights)


def test_a_dump_is_of_the_printed_translation(cli, toy_model, toy_data, tmp_path):
    first, second = (toy_data / "public_test.en").read_text().splitlines()[:2]
    dumps = tmp_path / "dumps"
    printed = cli("translate", "--model", toy_model, "--beam", 3, "--attention", dumps, stdin=f"{first}\n\n{second}\n")
    assert sorted(path.name for path in dumps.iterdir()) == ["000001.npz", "000003.npz"]
    with np.load(dumps / "000003.npz") as dump:
        assert "".join(dump["target"][:-1]).replace("▁", " ").strip() == printed.stdout.splitlines()[2]
        source, target = len(dump["source"]), len(dump["target"])
        shapes = {"encoder": (source, source), "decoder": (target, target), "cross": (target, source)}
        for kind, shape in shapes.items():
            assert dump[kind].shape[2:] == shape
            np.testing.assert_allclose(dump[kind].sum(-1), 1, atol=1e-4)
        assert not np.triu(dump["decoder"], 1).any()

    drawn = cli("attention", dumps / "000003.npz", "--out", tmp_path / "drawn")
    names = ["attention.html", *(f"{kind}.{suffix}" for kind in shapes for suffix in ("png", "pdf"))]
    assert drawn.stdout.split() == [str(tmp_path / "drawn" / name) for name in names]
    assert (tmp_path / "drawn" / "cross.png").read_bytes().startswith(b"\x89PNG")


def test_what_is_not_a_dump_is_refused(cli, tmp_path):
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "pickled.npz", format=1, source=np.array([{}], dtype=object))
    np.savez(tmp_path / "shape.npz", format=1, source=["a"], target=["b"], cross=np.ones((1, 1, 2, 2)))
    for path in list(tmp_path.iterdir()):
        result = cli("attention", path, "--out", tmp_path / "out")
        assert result.exit_code == 2
        assert f"{path}: not an attention dump" in result.stderr
