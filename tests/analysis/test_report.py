import json
import re
import shutil
import zipfile
from statistics import median

import numpy as np
import pytest

from nmt.analysis.attention import AttentionMap
from nmt.analysis.latex import can_set, escape
from nmt.analysis.tables import Table
from nmt.reporting import on_attention, on_run, on_settings, on_study
from nmt.reporting.evidence import Evidence
from nmt.reporting.typeset import compile_pdf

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
    assert "Tentative. The study’s base reaches only" in text  # its runs had 12 steps
    assert text.count("Observation.") == text.count("Inference.") == 10
    assert text.count(f"NLL {results['valid']['nll']:.3f} and token accuracy") == 1
    sentence = re.search(r"“([^“]*)” Each row is one piece", text)[1]
    assert sentence in (run / "data" / "valid.en").read_text().splitlines()

    assert cli("submit", "B_7", "--model", run).exit_code == 0
    with zipfile.ZipFile(tmp_path / "B_7.zip") as packed:
        assert {name.split("/")[0] for name in packed.namelist()} == {"B_7"}
        pdfs = {name for name in packed.namelist() if name.endswith((".pdf", ".pyc"))}
        assert pdfs == {f"B_7/{name}.pdf" for name in ("report", "learning_curve", "encoder_attention")}
        assert packed.read("B_7/report.tex") == (run / "report" / "report.tex").read_bytes()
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
    template.write_text(r"\includegraphics[width=2cm]{logo}")
    (tmp_path / "logo.png").write_bytes(b"picture")
    cli("report", "--model", run, "--template", template)
    assert (run / "report" / "logo.png").read_bytes() == b"picture"  # so that report.tex compiles where it is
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
    ("measure", "difference", "verdict", "brief", "inference"),
    [
        ("bleu", 2.0, "better", "2.0 higher BLEU, better beyond noise (1 seed).", "Tying helps"),
        ("bleu", -2.0, "worse", "2.0 lower BLEU, worse beyond noise (1 seed).", "Tying costs"),
        ("bleu", -2.0, "noise", "2.0 lower BLEU, within noise (1 seed).", "One projection can serve"),
        ("bleu", 0.01, "noise", "The same BLEU, within noise (1 seed).", "One projection can serve"),
        ("nll", -0.2, "better", "0.200 lower NLL, better beyond noise (1 seed).", "Tying helps"),
    ],
)
def test_conclusions_follow_the_study(study, measure, difference, verdict, brief, inference):
    study["judged_by"] = measure
    for row in study["variants"][1:]:
        row |= {"difference": difference, "verdict": verdict}
    assert on_study.tied(study).brief == on_study.eight_heads(study).brief == brief
    assert on_study.tied(study).inference.startswith(inference)
    assert ("None of 4 variants" in on_study.best(study, study["settings"])) == (verdict != "better")


@pytest.mark.parametrize(
    ("bleu", "verdict", "tentative"), [(30, "noise", False), (30, "unclear", True), (1, "worse", True)]
)
def test_weak_evidence_gets_no_tick(study, bleu, verdict, tentative):
    del study["judged_by"], study["judged_because"]  # as in a study that release 0.1.0 wrote
    study["variants"][0]["mean"]["bleu"] = bleu
    for row in study["variants"][1:]:
        row["verdict"] = verdict
    for item in (on_study.hyperparameters, on_study.eight_heads, on_study.tied):
        assert bool(item(study).caveat) == tentative


def test_every_setting_in_use_is_shown_and_explained(study):
    plain = study["settings"]
    recipe = plain | {"consistency": 1.5, "subword_sampling": 5.0, "positions": "rotary", "max_pieces": 99}
    assert on_settings.shown(recipe).keys() - on_settings.shown(plain).keys() == {
        *("consistency", "subword_sampling", "positions", "max_pieces")
    }
    assert "consistency: Weight of the disagreement" in on_settings.meanings(recipe)
    older = {key: value for key, value in plain.items() if key != "subword_sampling"}
    assert "subword_sampling 0" in on_settings.differences(older, recipe)
    assert on_settings.differences(older, plain) == []


def test_the_setup_names_what_the_model_learnt_from(toy_model):
    config, results = (json.loads((toy_model / f"{name}.json").read_text()) for name in ("config", "results"))
    config["data"]["synthetic"] = {"pairs": 1200, "stages": [{"teachers": ["hf:a/b", "/home/me/mine"]}]}
    text = on_run.setup(Evidence(None, config, results, [], None, None, None))
    assert "1,200 synthetic pairs, translated by hf:a/b and mine." in text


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
    ("base", "bilstm", "finding"),
    [
        ([1.08, 0.971, 0.975], [1.173], "the Transformer is 1.2 times as fast"),
        ([2.0, 1.0, 1.0], [1.15], "the Transformer is 1.1 times as fast"),
        ([1.5], [1.0, 2.0, 2.1], "within the noise"),
    ],
)
def test_a_slow_run_is_noise_but_hides_no_difference(study, base, bilstm, finding):
    for row in study["variants"]:
        times = bilstm if row["name"] == "bilstm" else base
        row["runs"] = [row["runs"][0] | {"seconds_per_epoch": seconds} for seconds in times]
        row["seconds_per_epoch"] = median(times)
    assert finding in on_study.epoch_time(study).text[0]


@pytest.mark.parametrize(
    ("epochs", "caveat", "inference"),
    [(0.4, "learns fastest at first", "longer runs may reverse it"), (100, "after 100 epochs", "a larger corpus")],
)
def test_a_weak_base_is_explained_by_its_epochs(study, epochs, caveat, inference):
    for each in study["variants"][0]["runs"]:
        each["epochs"] = epochs
    answer = on_study.tied(study)
    assert caveat in answer.caveat and inference in answer.inference
    assert ("fastest" in answer.caveat) == (epochs < 1)


@pytest.mark.parametrize(
    ("gap", "pairs", "lines", "finding"),
    [
        (4.1, 300, 1000, "4.1 above validation's, which chance can explain"),
        (-4.1, 5000, 300, "4.1 below validation's, which chance can explain"),
        (4.1, 5000, 1000, "seems the easier one"),
        (-4.1, 5000, 1000, "overstates"),
        (1.0, 5000, 1000, "close to validation's"),
    ],
)
def test_a_gap_between_two_sets_is_judged_by_their_sizes(gap, pairs, lines, finding):
    scores = dict.fromkeys(["chrf", "bleu_1", "bleu_2", "bleu_3", "bleu_4"], 0.5)
    scores |= {"bleu": 33.9 + gap, "lines": lines, "beam": 4, "signature": ""}
    results = {"valid": {"bleu": 33.9, "pairs": pairs}, "public_test": {"greedy": scores, "beam": scores}}
    config = {"decoding": {"beam": 4}, "data": {"overlap": {"public_test": 0}}}
    assert finding in on_run.public_test(Evidence(None, config, results, [], None, None, None)).inference


def test_the_heads_note_says_why_its_scores_are_other_ones(toy_heads):
    note = on_attention.head_roles(json.loads((toy_heads[0] / "heads.json").read_text()), "").note
    assert re.search(r"greedy BLEU [\d.]+\. These are the baseline .* sample", note)


@pytest.mark.parametrize(
    ("valid", "finding"), [([4, 3, 2], "still falling"), ([4, 2, 2], "flat at the end"), ([4, 2, 3], "overfits")]
)
def test_the_curve_is_described_as_it_is(valid, finding):
    metrics = [{"step": step, "valid_nll": nll, "train_nll": 3 - step} for step, nll in enumerate(valid)]
    answer = on_run.curve(Evidence(None, {}, {}, metrics, None, None, None))
    assert finding in answer.text[0] and finding in answer.brief


def test_the_curves_sample_gives_no_second_validation_nll():
    metrics = [{"step": step, "valid_nll": nll, "train_nll": 1} for step, nll in enumerate([5.11, 3.22, 2.77])]
    answer = on_run.curve(Evidence(None, {}, {}, metrics, None, None, None))
    assert "2.77" not in answer.brief + answer.text[0] and "falls by 2.34" in answer.text[0]


def test_the_last_step_is_named_with_the_translations():
    answer = on_run.private_test(Evidence(None, {"settings": {"learn_validation": True}}, {}, [], 7, None, None))
    assert "Every score in this report is of the model before that step." in answer.text[-1]


def test_hidden_references_give_no_score():
    assert (
        on_run.private_test(Evidence(None, {}, {}, [], 7, None, None)).brief == "References hidden; 7 lines translated."
    )


def test_text_stays_text_in_tables():
    assert escape("a--b [c] ~ Nguyễn 東") == r"a-{}-b {[}c{]} \textasciitilde{} Nguy\~{\^{e}}n {[}U+6771{]}"
    assert Table(["x"], [[["a|<b>\n_c_ d_k"]]], "l").markdown().splitlines()[2] == r"| a\|\<b\> \_c\_ d_k |"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("Ștefan ț", r"\textcommabelow{S}tefan \textcommabelow{t}"),
        ("ậ ỉ", r"\d{\^{a}} {\accent39 \i}"),
        ("ẹ́", r"\d{\'{e}}"),  # which Unicode has no one character for
        ("Əli Ħal", "Eli Hal"),
    ],
)
def test_latin_letters_are_never_code_points(text, latex):
    assert escape(text) == latex


@needs_latex
def test_every_vietnamese_and_romanian_letter_compiles(tmp_path):
    letters = "ȘșȚțƠơƯưĐđ" + "".join(map(chr, range(0x1EA0, 0x1EFA)))
    assert can_set(letters)
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern}"
    (source := tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}{escape(letters)}\end{{document}}")
    assert compile_pdf(source, tmp_path).exists()


@pytest.mark.parametrize(
    ("word", "opening", "tentative"),
    [("Phương", "“Phương” Each", False), ("дом", "The labels", False), ("\U0010fffd", "The labels", True)],
)
def test_the_caption_and_the_tick_follow_what_can_be_shown(word, opening, tentative):
    example = AttentionMap([f"▁{word}", "▁", "</s>"], ["</s>"], {"encoder": np.full((1, 1, 3, 3), 1 / 3)})
    answer = on_attention.encoder_layers(example, None, "")
    assert answer.note.startswith(opening) and ("boxes" in answer.caveat) == tentative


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
