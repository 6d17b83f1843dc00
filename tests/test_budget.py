"""--minutes is the whole command."""

import time

import pytest
import toy

import nmt
from nmt.folder import CHECKPOINT, METRICS, read_json, read_tensors, write_tensors
from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.training.run import Run
from nmt.training.schedule import Schedule
from nmt.training.trainer import Trainer
from nmt.translation.data.locate import locate
from nmt.translation.data.prepare import prepare
from nmt.translation.training import closing, tuning
from nmt.translation.training.closing import Scoring
from nmt.translation.training.request import Arguments
from nmt.translation.training.settings import PRESETS
from nmt.translation.training.train import train_to_compare, untrained


@pytest.fixture(scope="module")
def planned(toy_data, tmp_path_factory):
    """The end of a run with 1,200 validation pairs, on a machine that scores a pair in 10 milliseconds."""
    base = toy.TINY | {"valid_size": 1200}
    corpus = locate([toy_data], [], None, None, toy_data)
    data = prepare(corpus, PRESETS.load(overrides=base), tmp_path_factory.mktemp("prepared"))

    def plan(fast_path=True, **budget):
        settings = PRESETS.load(overrides=base | budget)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(closing, "_seconds_a_pair", lambda *_: 0.01)
            patch.setattr(closing, "has_fast_path", lambda *_: fast_path)
            return closing.plan(untrained("en", "de", data, settings), data, settings, Hardware.choose("cpu"), 1.0)

    return plan


def test_with_time_enough_the_whole_validation_set_is_scored(planned):
    for end in (planned(steps=10), planned(minutes=600)):
        assert (end.scoring, end.choosing_pairs, end.is_brief) == (Scoring(1200, 1200), 1000, False)


def test_a_short_budget_gets_a_short_end(planned):
    short, long = planned(minutes=10), planned(minutes=600)
    assert (short.scoring, short.is_brief) == (Scoring(1200, 1200, is_fast=True), True)
    assert (planned(minutes=1).choosing_pairs, planned(minutes=1).slack) == (300, pytest.approx(1.83, abs=0.01))
    assert short.seconds < long.seconds / 2
    assert planned(minutes=10, scored_pairs=1100).scoring == Scoring(1100, 1100)


def test_the_nll_falls_back_on_a_sample_before_bleu_does(planned):
    assert planned(minutes=2).scoring == Scoring(1200, 300, is_fast=True)
    assert planned(minutes=0.5).scoring == Scoring(300, 300, is_fast=True)
    assert planned(minutes=2, fast_path=False).scoring == Scoring(300, 300)


@pytest.mark.skipif(not this_processor(), reason="no int8 kernels")
@pytest.mark.parametrize(("most_lost", "pairs"), [(100, 30), (-100, 10)])
def test_bleu_covers_the_validation_set_if_the_fast_path_passes(toy_data, tmp_path, monkeypatch, most_lost, pairs):
    monkeypatch.setattr(closing, "plan", lambda *_: closing.Closing(Scoring(30, 10, is_fast=True), 5))
    monkeypatch.setattr(tuning, "MOST_BLEU_LOST", most_lost)
    monkeypatch.setattr("nmt.translation.training.results._test", lambda *_: {})
    valid = read_json(nmt.train(toy_data, out=tmp_path, steps=1, **toy.TINY) / "results.json")["valid"]
    assert (valid["pairs"], valid["nll_pairs"]) == (pairs, 10)
    assert (tmp_path / "valid_translations.txt").read_text().count("\n") == pairs


def test_a_run_that_checks_no_fast_path_scores_only_what_float32_has_time_for(toy_data, tmp_path, monkeypatch):
    monkeypatch.setattr(closing, "plan", lambda *_: closing.Closing(Scoring(30, 10, is_fast=True), 5))
    run = train_to_compare(Arguments(data=[toy_data], overrides=toy.TINY | {"steps": 1}), tmp_path)
    assert read_json(run / "results.json")["valid"]["pairs"] == 10


def test_learning_the_validation_pairs_reserves_only_the_time_that_it_needs(planned):
    def reserved(minutes):
        return planned(minutes=minutes, learn_validation=True).seconds - planned(minutes=minutes).seconds

    assert reserved(6000) == pytest.approx(reserved(600)) and reserved(600) < 60
    assert reserved(0.02) - reserved(0.01) == pytest.approx(0.15 * 0.6)


def test_training_gets_what_starting_and_ending_leave_and_keeps_that_when_resumed(
    toy_data, tmp_path, monkeypatch, stop_at_step
):
    monkeypatch.setattr(closing, "plan", lambda *_: closing.Closing(Scoring(10, 10), 10, seconds=1000))
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):
        nmt.train(toy_data, out=tmp_path, minutes=60, started=time.monotonic() - 600, **toy.TINY)
    allowed = read_tensors(tmp_path / CHECKPOINT)[1]["tally"]["allowed_seconds"]
    assert 1800 < allowed < 3600 - 600 - 1000

    monkeypatch.setattr(Run, "_seconds_left", None)
    with stop_at_step(4), pytest.raises(KeyboardInterrupt):
        nmt.train(out=tmp_path, resume=True)
    assert read_tensors(tmp_path / CHECKPOINT)[1]["tally"]["allowed_seconds"] == allowed


def test_a_run_that_began_with_all_its_minutes_for_training_keeps_them(toy_data, tmp_path, monkeypatch, stop_at_step):
    """As those of release 0.1.0 did. This one is stopped in its last ten minutes."""
    monkeypatch.setattr(closing, "plan", lambda *_: closing.Closing(Scoring(10, 10), 10, seconds=1000))
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):
        nmt.train(toy_data, out=tmp_path, minutes=60, **toy.TINY)
    tensors, notes = read_tensors(tmp_path / CHECKPOINT)
    del notes["tally"]["allowed_seconds"]
    write_tensors(tmp_path / CHECKPOINT, tensors, {"tally": notes["tally"] | {"seconds": 3000}})
    with stop_at_step(4), pytest.raises(KeyboardInterrupt, match="step 4"):
        nmt.train(out=tmp_path, resume=True)


def test_validations_wait_while_they_have_had_their_share_of_the_minutes():
    timed, trial = (Schedule(PRESETS.load(overrides={"minutes": 1}), 10) for _ in range(2))
    timed.fit_into(50)
    assert [timed.validates(50, 0.5, 1, seconds) for seconds in (0.3, 6)] == [True, False]
    assert trial.validates(50, 0.5, 1, recording_seconds=6) and timed.validates(99, 1, 1, recording_seconds=6)


def test_no_validation_starts_that_would_outlast_the_minutes():
    timed = Schedule(PRESETS.load(overrides={"minutes": 10}), 10)
    timed.fit_into(500)
    assert [timed.validates(50, progress, 4, recording_seconds=16) for progress in (0.99, 0.995)] == [True, False]


def test_minutes_that_are_far_from_spent_cost_no_validation(toy_data, tmp_path):
    nmt.train(toy_data, out=tmp_path, minutes=60, steps=4, validations=4, **toy.TINY)
    assert (tmp_path / METRICS).read_text().count("\n") == 4


def test_learning_the_validation_pairs_changes_no_score(toy_data, tmp_path):
    settings = toy.TINY | {"steps": 30, "validations": 1}
    plain = nmt.train(toy_data, out=tmp_path / "plain", **settings)
    run = nmt.train(toy_data, out=tmp_path / "run", learn_validation=True, **settings)
    for key in ("valid", "public_test"):
        assert read_json(run / "results.json")[key] == read_json(plain / "results.json")[key]
    assert (run / "model.safetensors").read_bytes() == (plain / "model.safetensors").read_bytes()

    first, second = nmt.Translator.load(run), nmt.Translator.load(run / "with-validation")
    valid = [(run / "data" / f"valid.{language}").read_text().splitlines() for language in ("en", "de")]
    assert sum(second.score(*valid)) > sum(first.score(*valid))
    private = (run / "data" / "private_test.en").read_text().splitlines()
    assert (run / "private_test_translations.txt").read_text().splitlines() == second.translate(private)


def test_a_long_run_does_not_learn_a_few_validation_pairs_by_heart(toy_data, tmp_path, monkeypatch):
    epochs = []

    def fit(trainer, real=Trainer.fit):
        figures = real(trainer)
        epochs.append(figures["epochs"])
        return figures | {"steps": 1000}

    monkeypatch.setattr(Trainer, "fit", fit)
    nmt.train(toy_data, out=tmp_path, learn_validation=True, valid_size=3, steps=1, **toy.TINY)
    assert epochs[1] == 10
