import re
from dataclasses import fields
from pathlib import Path

import pytest

from nmt.config import parse_assignments
from nmt.training.schedule import Schedule
from nmt.training.settings import TrainingSettings
from nmt.translation.model.spec import Shape
from nmt.translation.training.settings import PRESETS, fitted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "dropuot=0.1"], "Did you mean 'dropout'?"),
        (["--set", "dropout=1.5"], "at least 0 and below 1"),
        (["--set", "dropout=nan"], "at least 0 and below 1"),
        (["--set", "d_model=wide"], "must be a whole number"),
        (["--set", "optimizer=adamw"], "choose one of adam, sgd, rmsprop, muon"),
        (["--set", "dropout"], "write KEY=VALUE"),
        (["--set", "threads=2"], "Unknown setting 'threads'"),
        (["--set", "d_ff=100000000000"], "below 65537"),
        (["--set", "max_pieces=5000"], "below 1025"),
        (["--steps", "0"], "at least 1"),
        (["--preset", "smal"], "Did you mean 'small'?"),
        (["--config", "absent.toml"], "absent.toml: No such file"),
        (["--resume"], "No unfinished run"),
        (["--stepz", "3"], "--steps). Add --help"),
        (["--steps", "many"], "Invalid value for '--steps'"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing_behind(cli, project, toy_data, arguments, message):
    result = cli("train", "--data", toy_data, *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert not list((project / "checkpoints").iterdir())


@pytest.mark.parametrize("preset", [path.stem for path in PRESETS.folder.glob("*.toml")])
def test_the_listed_settings_read_back_as_a_config_file_saved_on_windows(cli, tmp_path, preset):
    listing = tmp_path / "settings.toml"
    listing.write_text(cli("settings", "--preset", preset).stdout, encoding="utf-8-sig", newline="\r\n")
    assert PRESETS.load(config=listing) == PRESETS.load(preset)


def test_a_new_budget_replaces_the_files(tmp_path):
    (tmp_path / "run.toml").write_text("epochs = 3\ndropout = 0.2")
    settings = PRESETS.load("small", tmp_path / "run.toml", {"minutes": 5})
    assert (settings.minutes, settings.epochs, settings.dropout, settings.optimizer) == (5, None, 0.2, "muon")


def test_run_sh_spells_out_its_preset_which_has_the_standard_shape():
    assignments = re.findall(r"--set (\S+)", (Path(__file__).parents[1] / "run.sh").read_text())
    assert len(assignments) > 5
    recipe, standard = PRESETS.load("regularised"), PRESETS.load()
    assert PRESETS.load("regularised", overrides=parse_assignments(assignments)) == recipe
    assert [field.name for field in fields(Shape) if getattr(recipe, field.name) != getattr(standard, field.name)] == [
        "d_ff"
    ]


@pytest.mark.parametrize(
    ("minutes", "power", "noise"), [(2, 1, (0, 0, 0)), (120, 1, (1.5, 0.05, 2)), (120, 0.1, (0, 0, 2))]
)
def test_noise_waits_for_a_budget_that_repeats_the_corpus(minutes, power, noise):
    settings = fitted(PRESETS.load("regularised", overrides={"minutes": minutes}), 30_000, 450_000, True, power)
    assert (settings.consistency, settings.token_dropout, settings.subword_sampling) == noise


def test_dropout_batch_and_warm_up_follow_the_corpus_unless_set():
    small, large = (fitted(PRESETS.load(), pairs, 15 * pairs, on_cpu=True) for pairs in (30_000, 5_000_000))
    assert (small.dropout, small.batch_tokens, small.warmup_steps) == (0.3, 2048, 600)
    assert (large.dropout, large.batch_tokens, large.warmup_steps) == (0.1, 4096, 4000)
    assert fitted(PRESETS.load(overrides={"epochs": 3}), 30_000, 450_000, on_cpu=True).dropout == 0.1
    assert fitted(PRESETS.load(overrides={"dropout": 0}), 30_000, 450_000, on_cpu=True).dropout == 0


def test_the_approximate_loss_is_a_default_on_cpus_only():
    assert [fitted(PRESETS.load(), 100, 1000, on_cpu).sampled_pieces for on_cpu in (True, False)] == [2048, 0]


def schedule(**settings):
    return Schedule(TrainingSettings(learning_rate=1.0, warmup_steps=100, **settings), steps_per_epoch=500)


def test_under_a_budget_the_rate_rises_then_falls_to_zero_at_its_end():
    rates = [schedule(epochs=2).rate(step, 0) for step in (49, 99, 549, 999)]
    assert rates == pytest.approx([0.5, 1, 0.5, 0], abs=0.002)


def test_the_warm_up_fits_into_a_short_budget():
    rates = [schedule(minutes=1).rate(step, seconds) for step, seconds in [(9, 9), (18, 18), (39, 39)]]
    assert rates == pytest.approx([0.5, 1, 0.5])


def test_without_a_budget_the_rate_falls_as_the_inverse_square_root_up_to_a_cap():
    assert schedule().rate(399, 0) == pytest.approx(0.5)
    assert schedule().steps == 50_000


def test_no_arguments_list_the_commands(cli):
    assert cli() == cli("--help")
    assert "translate" in cli().stdout
