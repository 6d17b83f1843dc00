import shutil
import subprocess

import pytest

from nmt.analysis.heads import analyse_heads
from nmt.analysis.study.design import read_design
from nmt.analysis.study.runner import Study
from nmt.analysis.study.translation import TranslationSubject
from nmt.translation.inference.engine import Engine

STUDY = r"""
[base]
seeds = [1, 2]
steps = 12
validate_every = 12
d_model = 16
d_k = 8
d_ff = 32
batch_tokens = 256
vocab_size = 400
scored_pairs = 20
precision = "fp32"

[variants.tied]
label = '50% & $x_1$ \input{a} </script>'
tie_kv = true

[variants.wide]
encoder_layers = 1
encoder_heads = 8

[variants.bilstm]
preset = "bilstm"

[variants.dropout]
dropout = 0.5
"""


@pytest.fixture(scope="session")
def toy_study(toy_data, tmp_path_factory):
    """A study's file, and the folder of its results."""
    folder = tmp_path_factory.mktemp("study")
    (design := folder / "toy.toml").write_text(STUDY)
    Study(read_design(design, {}), TranslationSubject([toy_data], [], None, None), folder / "out").run("nmt study")
    return design, folder / "out"


@pytest.fixture(scope="session")
def toy_heads(toy_model, tmp_path_factory):
    """The folder of an analysis of heads, and the folder of the 30 pairs that it was made on."""
    data, out = tmp_path_factory.mktemp("pairs"), tmp_path_factory.mktemp("heads")
    for name in ("valid.en", "valid.de"):
        (data / name).write_text("".join((toy_model / "data" / name).read_text().splitlines(keepends=True)[:30]))
    analyse_heads(Engine.load(toy_model, exact=True), toy_model, data, out, 500, "utf-8", exact=True)
    return out, data


@pytest.fixture
def pdf_text():
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext (poppler-utils) on PATH")
    return lambda path: " ".join(subprocess.check_output(["pdftotext", "-raw", path, "-"]).decode().split())
