import json
import shlex
import shutil
import subprocess
import zipfile

import pytest

from nmt.analysis.latex import escape
from nmt.analysis.tables import Table
from nmt.reporting import on_run, on_study
from nmt.reporting.evidence import Evidence, stamp

HOSTILE = r"50% & $x_1$ \input{a} </script>"

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")


@pytest.fixture
def run(toy_model, project):
    """A copy of the toy run to write into."""
    return shutil.copytree(toy_model, project / "run")


@pytest.fixture
def no_latex(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def study(toy_study):
    return json.loads((toy_study[1] / "study.json").read_text())


def pretend_pdf(run):
    (run / "report").mkdir()
    (run / "report" / "report.pdf").write_text(f"%PDF /NmtRun ({stamp(run)})")


@needs_latex
def test_the_whole_report_and_its_submission(cli, run, toy_study, toy_heads, pdf_text, tmp_path):
    options = ["--study", toy_study[1], "--heads", toy_heads[0], "--author", f"Łucja {HOSTILE}", "--roll-number", "B_7"]
    assert cli("report", "--model", run, *options).stdout == f"{run / 'report' / 'report.pdf'}\n"
    text = pdf_text(run / "report" / "report.pdf")
    results = json.loads((run / "results.json").read_text())
    assert f"Łucja {HOSTILE} Roll number B_7" in text
    assert f"“{HOSTILE}” scores" in text  # a variant's label
    assert f"sacreBLEU is {results['public_test']['greedy']['bleu']:.2f} with greedy search" in text
    assert "Not run" not in text
    assert "It reaches only" in text  # the study's runs had 12 steps

    assert cli("submit", "B_7", "--model", run).exit_code == 0
    with zipfile.ZipFile(tmp_path / "B_7.zip") as packed:
        assert {name.split("/")[0] for name in packed.namelist()} == {"B_7"}
        assert [name for name in packed.namelist() if name.endswith((".pdf", ".pyc"))] == ["B_7/report.pdf"]
        assert packed.read("B_7/report.pdf") == (run / "report" / "report.pdf").read_bytes()


def test_without_latex_or_experiments(cli, run, no_latex):
    result = cli("report", "--model", run)
    source = run / "report" / "report.tex"
    assert (result.exit_code, result.stdout) == (0, f"{source}\n")
    assert "texlive-latex-recommended" in result.stderr
    assert source.read_text().count("& Not run.") == 5
    assert {path.name for path in source.parent.glob("*.pdf")} == {"learning_curve.pdf", "encoder_attention.pdf"}

    source.write_text(source.read_text().replace("observations", "my observations"))
    assert "holds your own edits" in cli("report", "--model", run).stderr
    assert "my observations" in source.read_text()


def test_a_template_of_your_own(cli, run, no_latex, tmp_path):
    template = tmp_path / "mine.tex"
    template.write_bytes(b"\xef\xbb\xbf" + rb"\VAR{author}: \VAR{answers[8].brief}" + b"\r\n")
    cli("report", "--model", run, "--template", template, "--author", "R&D")
    assert (run / "report" / "report.tex").read_text().splitlines()[1:] == [r"R\&D: Not run."]
    template.write_text("\n" + r"\VAR{auhtor}")
    assert f"{template}:2: 'auhtor' is undefined" in cli("report", "--model", run, "--template", template).stderr


def test_results_from_elsewhere_are_not_this_runs(run, study, toy_heads, tmp_path):
    from nmt.errors import UserError
    from nmt.reporting.evidence import gather

    (path := tmp_path / "checkpoints" / "studies" / "one" / "study.json").parent.mkdir(parents=True)
    path.write_text(json.dumps(study))
    shutil.copytree(toy_heads[0], run / "heads")
    assert gather(run, None, None).study == study and gather(run, None, None).heads

    path.write_text(json.dumps(study | {"data": {"fingerprint": "other"}}))
    (run / "model.safetensors").write_bytes(b"other weights")
    assert (gather(run, None, None).study, gather(run, None, None).heads) == (None, None)
    with pytest.raises(UserError, match="not a study of this run's data"):
        gather(run, path, None)
    with pytest.raises(UserError, match="not an analysis of this model's heads"):
        gather(run, None, run / "heads")


@pytest.mark.parametrize(
    ("difference", "verdict", "brief"),
    [
        (2.0, "better", "+2.0 BLEU, better beyond noise (1 seed)."),
        (-2.0, "worse", "−2.0 BLEU, worse beyond noise (1 seed)."),
        (-2.0, "noise", "−2.0 BLEU, within noise (1 seed)."),
    ],
)
def test_conclusions_follow_the_study(study, difference, verdict, brief):
    for row in study["variants"][1:]:
        row |= {"difference": difference, "verdict": verdict}
    assert on_study.tied(study).brief == on_study.eight_heads(study).brief == brief
    assert ("none of 4 variants" in on_study.best(study)[0]) == (verdict != "better")


@pytest.mark.parametrize(
    ("seconds", "finding"),
    [(30, "the Transformer is 3.0 times as fast"), (5, "the BiLSTM is 2.0 times as fast"), (10.5, "within the noise")],
)
def test_the_faster_architecture_follows_the_times(study, seconds, finding):
    for row in study["variants"]:
        for each in [row, *row["runs"]]:
            each["seconds_per_epoch"] = seconds if row["name"] == "bilstm" else 10
    assert finding in on_study.epoch_time(study).text[0]


@pytest.mark.parametrize(
    ("valid", "finding"), [([4, 3, 2], "still falling"), ([4, 2, 2], "flat at the end"), ([4, 2, 3], "overfits")]
)
def test_the_curve_is_described_as_it_is(valid, finding):
    metrics = [{"step": step, "valid_nll": nll, "train_nll": 3 - step} for step, nll in enumerate(valid)]
    assert finding in on_run.curve(Evidence(None, {}, {}, metrics, None, None, None)).text[0]


def test_hidden_references_give_no_score():
    assert (
        on_run.private_test(Evidence(None, {}, {}, [], 7, None, None)).brief == "References hidden; 7 lines translated."
    )


def test_text_stays_text_in_tables():
    assert escape("a--b [c] ~ Nguyễn 東") == r"a-{}-b {[}c{]} \textasciitilde{} Nguy\~{\^{e}}n {[}U+6771{]}"
    assert Table(["x"], [[["a|<b>\n_c_ d_k"]]], "l").markdown().splitlines()[2] == r"| a\|\<b\> \_c\_ d_k |"


def test_submit_refuses_our_report_and_wrong_translations(cli, run, pytestconfig, tmp_path):
    def refusal(*options):
        result = cli("submit", "name", "--model", run, *options)
        assert result.exit_code == 2 and not (tmp_path / "name.zip").exists()
        return result.stderr

    assert "report.pdf is missing" in refusal()
    (tmp_path / "other.pdf").write_text("%PDF /NmtRun (0a1b)")
    for other in [tmp_path / "other.pdf", *pytestconfig.rootpath.glob("report/report.pdf")]:
        assert "is not the report of" in refusal("--report", other)
    pretend_pdf(run)
    lines = (translations := run / "private_test_translations.txt").read_text().splitlines(keepends=True)
    translations.write_text("".join(lines[1:]))
    assert f"has {len(lines) - 1} lines for {len(lines)} private source lines" in refusal()
    translations.write_text("".join(["something else\n", *lines[1:]]))
    assert "is not the report of" in refusal()


def test_the_packed_script_holds_the_runs_settings(cli, run, tmp_path):
    from dataclasses import asdict

    from nmt.config import parse_assignments
    from nmt.reporting.submit import SETTINGS_ARRAY
    from nmt.translation.training.settings import PRESETS

    pretend_pdf(run)
    cli("submit", "name", "--model", run)
    shutil.unpack_archive(tmp_path / "name.zip", tmp_path)
    array = SETTINGS_ARRAY.search((tmp_path / "name" / "run.sh").read_text())[0]
    words = shlex.split(subprocess.check_output(["bash", "-c", array + '\necho "${SETTINGS[@]}"'], text=True))
    assert words[:4] == ["--source", "en", "--target", "de"]
    packed = asdict(PRESETS.load(overrides=parse_assignments(words[5::2])))
    assert packed == json.loads((run / "config.json").read_text())["settings"] | {"device": None, "precision": None}
    assert all(
        (tmp_path / "name" / path).exists() for path in ("train.py", "scripts/setup.sh", "nmt/analysis/page.html")
    )


def test_the_packed_script_of_a_low_rank_run_can_train_afresh(cli, run, tmp_path):
    config = json.loads((run / "config.json").read_text())
    config["settings"]["low_rank"] = 32
    (run / "config.json").write_text(json.dumps(config))
    pretend_pdf(run)
    cli("submit", "name", "--model", run)
    assert "--set low_rank=0\n" in zipfile.Path(tmp_path / "name.zip", "name/run.sh").read_text()


@pytest.mark.parametrize("command", [["report"], ["curve"], ["submit", "name"]], ids=lambda command: command[0])
def test_a_model_without_its_run_is_not_called_unfinished_or_damaged(cli, run, command):
    for name in ("request.json", "metrics.jsonl", "results.json"):
        (run / name).unlink()
    result = cli(*command, "--model", run)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "a model without its training run" in result.stderr


def test_another_file_of_the_same_data_is_not_taken_for_a_study(cli, run):
    result = cli("report", "--model", run, "--study", run / "config.json")
    assert (result.exit_code, "not a study" in result.stderr) == (2, True)
