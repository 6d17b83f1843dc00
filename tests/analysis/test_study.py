import json
import shutil
import types

import pytest
import toy
from corpora import write_split

from nmt.analysis.significance import paired_p_values
from nmt.analysis.study import budget, runner
from nmt.analysis.study.design import read_design
from nmt.analysis.study.noise import SeedNoise
from nmt.analysis.study.runner import Study
from nmt.analysis.study.subject import Measure
from nmt.analysis.study.summary import markdown, verdict
from nmt.analysis.study.translation import TranslationSubject
from nmt.errors import UserError
from nmt.translation.scoring import bleu

DESIGN = """
[base]
seeds = [1, 2, 3]
steps = 100
warmup_steps = 20

[variants.wide]
width = 9

[variants.same]
width = 1
seeds = [1]

[variants.slightly]
width = 1.1
seeds = [1, 2]
"""


class Pretend:
    """A task that is not translation: it scores width + seed / 10, and a step takes a tenth of a second."""

    measures, details, unit = (Measure("score", "Score", 2),), (), "pairs"

    def __init__(self, stop_at=None, data="a"):
        self.trained, self.stop_at, self.data, self.clock = [], stop_at, data, 0.0

    def fingerprint(self):
        return self.data

    def resolve(self, settings):
        return {"width": 1} | settings

    def prepare(self, settings, study):
        return {}

    def train(self, settings, study, run):
        if run.name == self.stop_at:
            raise KeyboardInterrupt
        if settings.get("width") == 0:
            raise UserError("Training diverged.")
        run.mkdir(exist_ok=True)
        (run / "model.safetensors").touch()
        self.trained.append((run.name, settings))
        steps = settings["steps"] or 1 + int(600 * settings["minutes"])
        pairs = min(1000, settings.get("scored_pairs", 1000))
        self.clock += 1 + pairs / 50 + steps / 10
        return {
            "score": self.resolve(settings)["width"] + settings.get("seed", 0) / 10,
            "loss": 10 - settings.get("width", 1) + settings.get("seed", 0) / 100,
            **{"settings": settings, "hardware": "abacus", "parameters": 5, "steps": steps, "epochs": steps / 200},
            **{"train_seconds": steps / 10, "seconds_per_epoch": 20, "pairs": pairs},
        }

    def paired_test(self, base, runs, key):
        return [0.001] * len(runs), "a test"


@pytest.fixture
def run_study(tmp_path):
    def run(subject, text=DESIGN, overrides=None, **options):
        (tmp_path / "study.toml").write_text(text)
        design = read_design(tmp_path / "study.toml", overrides or {})
        return Study(design, subject, tmp_path / "out").run("command", **options)

    return run


@pytest.fixture
def subject(monkeypatch):
    """One whose pretended time is the study's clock."""
    pretend = Pretend()
    for module in (runner, budget):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(monotonic=lambda: pretend.clock))
    return pretend


def test_means_spreads_and_verdicts(run_study):
    base, wide, same, slightly = run_study(Pretend())["variants"]
    assert base["mean"]["score"] == pytest.approx(1.2)
    assert base["deviation"]["score"] == pytest.approx(0.1)
    assert (wide["difference"], wide["verdict"], wide["deviation"]) == (pytest.approx(7.9), "better", None)
    assert slightly["verdict"] == "noise"  # although the paired test alone would accept it
    assert same["runs"] == base["runs"] and "verdict" not in same


@pytest.mark.parametrize(
    ("limits", "reason"),
    [({"floor": 5}, "the base reaches only 1.20 Score"), ({"fewest_items": 2000}, "Score is too noisy on 1000 pairs")],
)
def test_the_second_measure_judges_when_the_first_cannot(run_study, limits, reason):
    subject = Pretend()
    loss = Measure("loss", "Loss", 3, lower_is_better=True, scaled_by=["warmup_steps"])
    subject.measures = (Measure("score", "Score", 2, **limits), loss)
    summary = run_study(subject, DESIGN + "[variants.recut]\nwarmup_steps = 7\nwidth = 9")
    _, wide, _, slightly, recut = summary["variants"]
    assert (wide["difference"], wide["verdict"]) == (pytest.approx(-8.01), "better")
    assert slightly["verdict"] == "better"  # by the seeds' spread in loss, not in score
    assert "verdict" not in recut
    text = markdown(summary)
    assert f"Verdicts go by Loss, where lower is better, because {reason}" in text
    assert "Loss change" in text and "other scale" in text


def test_a_variant_that_set_has_altered_is_marked(run_study, caplog):
    summary = run_study(Pretend(), DESIGN + "[variants.slow]\nwarmup_steps = 40", {"width": 9, "steps": 50})
    assert [row.get("altered") for row in summary["variants"]] == [
        *(None, "the base's settings"),
        *("width 1 (base 9)", "width 1.1 (base 9)", None),
    ]
    assert "| same‡" in markdown(summary) and "‡ With --set, “same” has width 1 (base 9)." in markdown(summary)
    assert "With --set, “wide” has the base's settings." in caplog.text


def test_the_shipped_labels_stay_true_under_set(tmp_path, pytestconfig):
    changes = {"d_model": 128, "d_k": 32, "d_ff": 512, "encoder_heads": 2, "architecture": "transformer"}
    design = read_design(pytestconfig.rootpath / "studies" / "multi30k.toml", changes)
    runs = Study(design, TranslationSubject([], [], None, None), tmp_path).runs
    assert [runs["hidden-512", 1].resolved[key] for key in ("d_model", "d_k", "d_ff")] == [512, 128, 2048]
    assert (runs["1x4", 1].resolved["encoder_heads"], runs["bilstm", 1].resolved["architecture"]) == (4, "bilstm")


def test_first_seeds_come_first_and_nothing_is_trained_twice(run_study):
    with pytest.raises(KeyboardInterrupt):
        run_study(first := Pretend(stop_at="base-seed2"))
    run_study(second := Pretend())
    assert [name for name, _ in first.trained] == ["base-seed1", "wide-seed1", "slightly-seed1"]
    assert [name for name, _ in second.trained] == ["base-seed2", "slightly-seed2", "base-seed3"]


def test_a_stopped_study_shows_what_has_not_run(run_study, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_study(Pretend(stop_at="slightly-seed1"))
    rows = (tmp_path / "out" / "study.md").read_text().splitlines()
    assert ["not run" in row for row in rows[2:6]] == [False, False, False, True]


@pytest.mark.parametrize("keep", [False, True])
def test_weights_are_deleted_unless_asked_for(run_study, tmp_path, keep):
    run_study(Pretend(), keep_weights=keep)
    assert len(list(tmp_path.rglob("*.safetensors"))) == 6 * keep


def test_minutes_give_every_run_the_same_steps_and_are_kept_to(run_study, subject):
    summary = run_study(subject, minutes=1)
    assert 50 < subject.clock <= 60
    assert [(each["steps"], each["warmup_steps"]) for _, each in subject.trained[2:]] == [(65, 13)] * 6
    assert "Extrapolated" in markdown(summary)


@pytest.mark.parametrize(("minutes", "pairs"), [(1, 50), (4, 200), (30, 1000)])
def test_more_minutes_score_more_pairs(run_study, subject, minutes, pairs):
    assert run_study(subject, minutes=minutes)["pairs"] == pairs
    assert 0.9 < subject.clock / (60 * minutes) <= 1


def test_too_few_minutes_leave_runs_for_later(run_study, subject):
    summary = run_study(subject, minutes=0.15)
    assert subject.clock <= 9
    assert [len(row["runs"]) for row in summary["variants"]] == [1, 1, 1, 0]


def test_a_failed_variant_costs_only_itself_and_can_be_mended(run_study):
    summary = run_study(Pretend(), DESIGN.replace("width = 9", "width = 0"))
    assert [(len(row["runs"]), row["failed_seeds"]) for row in summary["variants"][:2]] == [(3, []), (0, [1])]
    run_study(again := Pretend())
    assert [name for name, _ in again.trained] == ["wide-seed1"]


def test_results_are_never_mixed(run_study):
    run_study(Pretend())
    with pytest.raises(UserError, match="other data"):
        run_study(Pretend(data="b"))
    with pytest.raises(UserError, match="wide-seed1 was trained with width = 9, not 8"):
        run_study(Pretend(), DESIGN.replace("width = 9", "width = 8"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[variants.wide]", "[variant.wide]", "Did you mean 'variants'"),
        ("[variants.wide]", '[variants."../up"]', "letters, digits"),
        ("steps = 100", "", "needs `steps = N`"),
        ("width = 9", "steps = 5", "remove steps"),
        ("[1, 2]", "[1, 1]", "different whole numbers"),
    ],
)
def test_mistakes_in_the_file(run_study, old, new, message):
    with pytest.raises(UserError, match=message):
        run_study(Pretend(), DESIGN.replace(old, new))


def test_the_margin_is_a_t_test():
    noise = SeedNoise.pooled([[1, 2, 3], [5, 7, 9], [4]])
    assert (noise.deviation, noise.freedom) == (pytest.approx(2.5**0.5), 4)
    assert noise.margin(3, 3) == pytest.approx(3.584, abs=0.001)
    assert SeedNoise(deviation=1, freedom=30).margin(2, 2) == pytest.approx(2.042, abs=0.001)
    assert SeedNoise.pooled([[1], [2]]) is None


@pytest.mark.parametrize(
    ("difference", "margin", "p", "expected"),
    [
        (2, 1, 0.01, "better"),
        (-2, 1, 0.01, "worse"),
        (2, 3, 0.01, "noise"),
        (2, 1, 0.2, "noise"),
        (2, None, 0.01, "unclear"),
    ],
)
def test_verdicts(difference, margin, p, expected):
    assert verdict(difference, margin, p) == expected


def test_equal_systems_are_not_significantly_different():
    references = [f"the {n} red boats sail home at night" for n in range(30)]
    worse = [line.replace("red", "green") for line in references]
    assert paired_p_values(references, [references, worse], references) == [1.0, pytest.approx(0.001, abs=1e-4)]


def test_the_shipped_study_is_22_valid_runs(tmp_path, pytestconfig):
    design = read_design(pytestconfig.rootpath / "studies" / "multi30k.toml", {})
    study = Study(design, TranslationSubject([], [], None, None), tmp_path)
    assert len({run.name for run in study.runs.values()}) == 22


def test_a_real_study_and_its_tables_on_another_machine(cli, toy_study, tmp_path):
    design, folder = toy_study
    summary = json.loads((folder / "study.json").read_text())
    base, tied, *_ = summary["variants"]
    assert [[run["steps"] for run in row["runs"]] for row in summary["variants"]] == [[12, 12], [12], [12], [12], [12]]
    assert tied["changes"] == {"tie_kv": True} and tied["parameters"] < base["parameters"]
    assert 0 < tied["p_value"] <= 1
    assert (summary["judged_by"], tied["difference"]) == ("nll", tied["mean"]["nll"] - base["mean"]["nll"])
    items = json.loads((folder / "runs" / "base-seed1" / "valid_items.json").read_text())["scores"]
    assert len(items) == 20 and max(items) < 0
    scored = [
        (folder / "runs" / "base-seed1" / f"valid_{name}.txt").read_text() for name in ("translations", "references")
    ]
    assert bleu(*(text.splitlines() for text in scored)) == base["runs"][0]["bleu"] > 0
    assert str(folder.parent) not in json.dumps(summary)

    shutil.copytree(folder, tmp_path / "moved", ignore=shutil.ignore_patterns("data-*", "study.*"))
    result = cli("study", design, "--out", tmp_path / "moved", "--tables-only")
    assert result.stdout == (folder / "study.md").read_text()
    assert (tmp_path / "moved" / "study.tex").read_text() == (folder / "study.tex").read_text()


def test_a_study_of_the_demonstration_corpus_trains_the_settings_that_it_shows(project, monkeypatch):
    write_split(project / "corpora" / "multi30k", toy.pairs(100))
    monkeypatch.setenv("NMT_CORPORA", str(project / "corpora"))
    subject, settings = TranslationSubject([], [], None, None), toy.TINY | {"steps": 1, "scored_pairs": 5}
    trained = subject.train(settings, project / "study", project / "study" / "run")["settings"]
    shown = {key: value for key, value in subject.resolve(settings).items() if value is not None}
    assert trained | shown == trained


def test_a_study_refuses_the_preset_that_picks_its_own_settings(tmp_path):
    (design := tmp_path / "auto.toml").write_text('[base]\npreset = "auto"\nsteps = 9\n[variants.wide]\nd_model = 512')
    with pytest.raises(UserError, match="auto picks its settings"):
        Study(read_design(design, {}), TranslationSubject([], [], None, None), tmp_path / "out")
