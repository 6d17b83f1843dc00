"""The preset that picks its settings."""

import itertools
import subprocess
from pathlib import Path

import pytest
import torch

from nmt.folder import read_json
from nmt.hardware import Hardware
from nmt.kernels.processor import AVX2
from nmt.translation.training import auto, speed
from nmt.translation.training.settings import PRESETS

ROOT = Path(__file__).parents[1]


def picked(pairs, power=1.0, **budget):
    return auto.chosen(PRESETS.load("auto", overrides=budget), auto.Size(pairs, 17 * pairs), power)


def test_the_model_grows_with_the_budget_the_machine_and_the_corpus():
    for series in (
        [picked(30_000, minutes=minutes) for minutes in (1, 12, 120)],
        [picked(30_000, power, minutes=12) for power in (0.1, 1, 30)],
        [picked(pairs, 30, minutes=600) for pairs in (3000, 200_000, 5_000_000)],
    ):
        weights = [speed.block_weights(settings) for settings in series]
        assert weights[0] < weights[1] < weights[2]


@pytest.mark.parametrize(("device", "gains"), [("cpu", True), ("mps", False)])
def test_only_a_cpu_with_int8_products_is_expected_to_gain_by_them(monkeypatch, device, gains):
    powers = []
    for processor in (None, AVX2):
        monkeypatch.setattr(speed, "measured_processor", lambda processor=processor: processor)
        powers.append(speed.power(Hardware(torch.device(device), torch.float32, 2), int8=True))
    assert (powers[1] > powers[0]) == gains
    assert speed.power(Hardware(torch.device(device), torch.float32, 2), int8=False) == powers[0]


def test_noise_grows_with_the_epochs():
    brief, long = picked(200_000, minutes=2), picked(5000, minutes=60)
    assert (brief.dropout, brief.consistency) == (0, 0) and long.dropout >= 0.2 and long.consistency


@pytest.mark.parametrize(("pairs", "budget"), [*itertools.product([1, 10**7], [{}, {"steps": 1}, {"epochs": 1e4}])])
def test_any_corpus_and_budget_get_settings_that_can_train(pairs, budget):
    settings = picked(pairs, **budget)
    assert settings.budgeted and settings.batch_tokens >= 1024 and settings.learning_rate * settings.weight_decay < 0.01


def test_a_large_alphabet_gets_pieces_of_its_own():
    size = auto.Size.of(("word", chr(0x4E00 + number) * 9) for number in range(5000))
    assert auto.chosen(PRESETS.load("auto"), size, 1).vocab_size >= picked(5000).vocab_size + 5000


@pytest.mark.parametrize(
    "target",
    ["Собака бежит по снегу к нашему дому.", "कुत्ता बर्फ़ में हमारे घर की ओर दौड़ता है।", "狗穿过雪地跑向我们的房子。"],
)
def test_a_sentence_is_about_as_many_tokens_in_any_script(target):
    own, german = (auto.Size.of([("", line)]).tokens for line in (target, "Der Hund läuft im Schnee zu unserem Haus."))
    assert own == pytest.approx(german, rel=0.2)


def test_a_run_says_its_pick_keeps_the_users_settings_and_resumes_on_another_machine(
    cli, toy_data, tmp_path, stop_at_step, monkeypatch
):
    options = "--data", toy_data, "--preset", "auto", "--steps", 4, "--set", "d_ff=64", "--out", tmp_path
    with stop_at_step(2):
        assert "auto picked 3+2 blocks of width 128" in cli("train", *options).stderr
    monkeypatch.setattr(auto, "LADDER", [auto.LADDER[0]._replace(d_model=64)])
    assert cli("train", *options, "--resume").exit_code == 0
    spec = read_json(tmp_path / "config.json")["spec"]
    assert (spec["d_model"], spec["d_ff"], spec["positions"]) == (128, 64, "rotary")


@pytest.mark.parametrize(("preset", "minutes", "advised"), [("standard", 5, 1), ("standard", 120, 0), ("small", 1, 0)])
def test_a_preset_too_large_for_the_budget_points_to_auto(caplog, preset, minutes, advised):
    with caplog.at_level("INFO", "nmt"):
        auto.advise(PRESETS.load(preset, overrides={"minutes": minutes}), auto.Size(30_000, 450_000), 1.0)
    assert caplog.text.count("--preset auto") == advised


@pytest.mark.parametrize(
    ("has_data", "options", "recipe"),
    [
        (True, [], True),
        (False, [], False),
        (False, ["--data=x"], True),
        (True, ["--preset", "auto"], False),
        (True, ["--resume"], False),
        (True, ["--resume", "--out", "my run"], False),
        (True, ["--out=my run", "--resume"], False),
        (True, ["--resume", "--out", "new", "--minutes", "5"], True),
        (True, ["--out=new", "--resume"], True),
    ],
)
def test_run_sh_gives_its_recipe_to_new_runs_on_the_users_data(tmp_path, has_data, options, recipe):
    """In a checkout whose python only tells what it was asked."""
    for name, text in {
        "run.sh": (ROOT / "run.sh").read_text(),
        "scripts/setup.sh": "",
        "my run/request.json": "{}",
        ".venv/bin/python": f'#!/bin/sh\ncase "$1" in *has_data.py) echo {has_data}; exit;; esac\necho "$@"\n',
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    asked = subprocess.check_output(["bash", tmp_path / "run.sh", *options], text=True, cwd=tmp_path)
    assert ("regularised" in asked) == recipe
