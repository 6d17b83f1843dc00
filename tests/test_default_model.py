"""Which model translates when none is named, and whose translations are handed in."""

import json
import shutil

import pytest
import toy
from corpora import write_split

from nmt.errors import UserError
from nmt.folder import read_json
from nmt.translation.inference import default
from nmt.translation.inference.default import choose_default, default_model
from nmt.translation.project import BUNDLED
from nmt.translation.training.runs import hand_in

EVERYDAY = [
    ("Where is the train station?", "Wo ist der Bahnhof?"),
    ("I have a big dog.", "Ich habe einen großen Hund."),
]


@pytest.fixture
def add(project, toy_model):
    """A copy of the toy run, with its record changed."""

    def run(name, started, bleu=50.0, finished=True, demonstration=False, data="a", valid=None, valid_size=None):
        folder = shutil.copytree(toy_model, project / "checkpoints" / name)
        config, results = read_json(folder / "config.json"), read_json(folder / "results.json")
        config["data"] |= {"demonstration": demonstration, "fingerprint": data}
        config["settings"]["valid_size"], config["started"], results["valid"]["bleu"] = valid_size, started, bleu
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "results.json").write_text(json.dumps(results))
        (folder / "metrics.jsonl").write_text(json.dumps({"bleu": bleu}) + "\n")
        if not finished:
            (folder / "results.json").unlink()
        if valid:
            write_split(folder / "data", valid, "valid")
        return folder

    return run


def test_finished_comes_before_unfinished_and_own_data_before_a_demonstration(add):
    add("just-started", 5, finished=False).joinpath("model.safetensors").unlink()
    assert default_model().name == BUNDLED
    add("stopped", 4, bleu=99, finished=False)
    assert default_model().name == "stopped"
    add("demonstration", 3, bleu=90, demonstration=True, data="b")
    assert default_model().name == "demonstration"
    add("own", 1, bleu=1)
    assert default_model().name == "own"


def test_on_the_same_data_the_best_wins_and_on_new_data_the_latest(add):
    add("first", 1, bleu=30)
    add("equal", 2, bleu=30)
    add("worse", 3, bleu=29)
    assert choose_default()[:2] == (default_model(), "the best on validation of 3 finished runs on your latest data")
    assert default_model().name == "equal"
    add("new data", 4, bleu=5, data="b")
    assert default_model().name == "new data"


def test_runs_with_different_validation_sets_are_compared_on_the_pairs_that_they_share(add):
    add("good", 1, bleu=60)
    lucky = add("lucky", 2, bleu=70, valid_size=20)
    (lucky / "valid_translations.txt").write_text("Der Hund.\n" * 50)
    assert default_model().name == "good"


@pytest.mark.parametrize("state", [{"demonstration": True}, {"finished": False}], ids=["demonstration", "unfinished"])
def test_it_has_to_beat_the_bundled_model_and_the_private_set_is_found_all_the_same(cli, add, state):
    run = add("run", 1, bleu=2.5, valid=EVERYDAY, **state)
    assert cli("translate", stdin="Where is the train station?\n").stdout == "Wo ist der Bahnhof?\n"
    assert read_json(run / "baseline.json")["bleu"] > 50
    result = cli("translate", "private_test.en")
    assert result.stdout.count("\n") == 50 and BUNDLED in result.stderr


def test_the_bundled_model_never_stands_in_for_other_languages(add):
    run = add("run", 1, bleu=0, finished=False)
    (run / "config.json").write_text(json.dumps(read_json(run / "config.json") | {"target": "fr"}))
    assert default_model().name == "run"


@pytest.mark.parametrize("name", ["config.json", "results.json"])
def test_a_damaged_run_is_passed_over_with_a_warning(cli, add, name):
    add("good", 1)
    (add("old", 2, bleu=99) / name).write_text('{"format": 1, "task": "transl')
    result = cli("translate", stdin="The cat sees the dog.\n")
    assert result.stdout == "Der Kater sieht der Hund.\n"
    assert "Warning: Passing over checkpoints/old" in result.stderr and "Using checkpoints/good" in result.stderr


def test_a_worse_run_says_so_and_leaves_the_handed_in_translations(cli, project, toy_model, toy_data):
    good, submission = shutil.copytree(toy_model, project / "checkpoints" / "good"), project / "handed-in.txt"
    submission.write_text("stale")
    first = cli("train", "--resume", "--out", good, "--submission", submission)
    assert "The default model is now checkpoints/good: " in first.stderr and "Copied " in first.stderr
    assert submission.read_bytes() == (good / "private_test_translations.txt").read_bytes()

    for place in ([], ["--out", project / "elsewhere"]):
        second = cli("train", "--data", toy_data, *toy.options(steps=1), "--submission", submission, *place)
        assert "The default model is checkpoints/good: " in second.stderr
        assert f"Left {submission} as it is, since checkpoints/good comes before this run" in second.stderr
        assert submission.read_bytes() == (good / "private_test_translations.txt").read_bytes()


@pytest.mark.parametrize("languages", [{"target": "en"}, {"source": "deu", "target": "German"}])
def test_no_model_is_fetched_from_a_language_into_itself(project, languages):
    with pytest.raises(UserError, match="--source"):
        default_model(**languages)


def test_a_lone_run_that_is_worse_than_its_parent_replaces_nothing(add, project, monkeypatch):
    run, submission = add("worse", 1), project / "handed-in.txt"
    (run / "results.json").write_text(json.dumps(read_json(run / "results.json") | {"worse_than_parent": True}))
    assert "worse than their parents" in choose_default().reason

    monkeypatch.setattr(default, "bundled_model", lambda: project / "missing")  # as in a handed-in copy
    submission.write_text("the parent's")
    hand_in(run, submission)
    assert submission.read_text() == "the parent's"
