"""What release 0.1.0 stored, in format 1, opened by today's code. stored/make_format_1.py wrote it."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import nmt
from nmt.analysis.attention import AttentionMap
from nmt.folder import read_json
from nmt.training.request import read_request
from nmt.translation.inference.default import default_model
from nmt.translation.model.package import Package
from nmt.translation.training.settings import PRESETS
from nmt.translation.training.task import curve_pairs

ROOT = Path(__file__).parents[1]


@pytest.fixture
def expected(project):
    with tarfile.open(ROOT / "tests" / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(project, filter="data")
    return json.loads((project / "expected.json").read_text())


def moved(folder):
    """As the docs say that a model may be: without its run."""
    Path("moved").mkdir()
    for name in ("config.json", "model.safetensors", "source.spm", "target.spm", "shortlist.safetensors"):
        shutil.copy(Path(folder, name), "moved")
    return Path("moved")


@pytest.mark.parametrize("place", [Path, moved])
def test_a_model_translates_and_scores_as_it_did(expected, place):
    translator, sources = nmt.Translator.load(folder := place("finished")), list(expected["translations"])
    assert translator.translate(sources) == list(expected["translations"].values())
    assert translator.score(sources, sources) == pytest.approx(expected["scores"], rel=1e-4)
    assert Package.load(folder).shortlist and Package.load(folder).verified == {"int8"}


@pytest.mark.parametrize("place", [Path, moved])
def test_a_fine_tuned_model_gets_its_parents_words_back(expected, place):
    translations = nmt.Translator.load(place("fine-tuned")).translate(expected["translations"])
    assert translations == list(expected["translations"].values())
    assert {"k", "é"} <= set(Package.load(Path("fine-tuned")).conventions.alphabet)


def test_a_finished_run_is_the_default_and_can_be_reported_on_and_fine_tuned(cli, expected, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no pdflatex
    for name in ("finished", "stopped-run"):
        shutil.move(name, "checkpoints")
    assert default_model().name == "finished"
    assert cli("report", "--study", "study").exit_code == 0
    assert cli("train", "--init", "checkpoints/finished", "--data", "new", "--steps", 1).exit_code == 0


def test_taggers_language_models_and_attention_dumps(expected):
    assert nmt.Tagger.load("tagger").tag(["the run will run ."]) == expected["tags"]
    assert nmt.LanguageModel.load("lm").perplexity() == pytest.approx(expected["perplexity"], rel=1e-3)
    assert set(AttentionMap.load(Path("dumps/000001.npz")).weights) == {"encoder", "decoder", "cross"}


def test_stopped_runs_end_as_they_would_have(expected, caplog):
    caplog.set_level("INFO", "nmt")
    assert read_request(Path("stopped-run"))["device"] == "cpu"
    again, settings = {"resume": True, "steps": 8}, expected["settings"]
    folders = {
        "run": nmt.train("corpus", out="stopped-run", resume=True),
        "tagger": nmt.train_tagger("toy-train.txt", "toy-dev.txt", out="stopped-tagger", **settings["tagger"] | again),
        "lm": nmt.train_lm("toy-dev.txt", out="stopped-lm", **settings["lm"] | again),
    }
    assert caplog.text.count("from step 5,") == 3
    ended = {name: read_json(folder / "results.json")["valid"]["nll"] for name, folder in folders.items()}
    assert ended == pytest.approx(expected["resumed"], rel=1e-3)


@pytest.mark.parametrize(
    ("preset", "minutes", "device", "pairs"),
    [("small", 10, "cpu", 1200), ("thorough", 30, "cpu", 1401), ("standard", 2, "cuda", 1634)],
)
def test_a_run_under_minutes_goes_on_validating_on_as_many_pairs(preset, minutes, device, pairs):
    assert curve_pairs(PRESETS.load(preset, overrides={"minutes": minutes}), 450_000, device) == pairs


def test_a_study_gives_its_tables_again_and_a_stopped_one_goes_on(cli, expected):
    stored = read_json(Path("study/study.json"))["variants"]
    table = cli("study", "study.toml", "--out", "study", "--tables-only").stdout
    assert "Verdicts go by NLL" in table and "The paired test has not been run" in table  # its BLEU is nearly zero
    for old, new in zip(stored, read_json(Path("study/study.json"))["variants"], strict=True):
        assert new | {key: old[key] for key in old.keys() & {"difference", "margin", "p_value", "verdict"}} == old
    result = cli("study", "study.toml", "--data", "corpus", "--out", "stopped-study")
    assert "Run 1 of 1: tied-seed1" in result.stderr and "from step 3," in result.stderr
    before, after = (read_json(Path(name, "study.json"))["variants"][1]["mean"] for name in ("study", "stopped-study"))
    assert after["nll"] == pytest.approx(before["nll"], rel=0.01)


def test_every_name_that_the_docs_import_is_there():
    text = "\n".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    lines = {*re.findall(r"^from nmt.*", code, re.MULTILINE), *re.findall(r"\bnmt\.[\w.]+(?=\()", code)}
    assert "nmt.score" in lines
    lines.add("from nmt.translation.scoring import score")  # as 0.1.0's docs have it
    subprocess.run([sys.executable, "-c", "\n".join(["import nmt", *lines])], check=True)
