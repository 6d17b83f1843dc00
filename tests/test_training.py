"""A run that goes well, and what it leaves behind."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import toy

import nmt
from nmt.folder import read_json, read_tensors
from nmt.kernels.processor import measured_processor
from nmt.layers import linear
from nmt.training import trainer
from nmt.translation.model.package import Package
from nmt.translation.training.request import Arguments
from nmt.translation.training.task import TranslationTask
from nmt.translation.training.train import train_to_compare

ROOT = Path(__file__).parents[1]


def train(data, out, **settings):
    return train_to_compare(Arguments(data=[data], overrides={"validate_every": 1000} | toy.TINY | settings), out)


def history(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def test_the_toy_language_is_learnt(toy_model):
    results = read_json(toy_model / "results.json")
    assert min(results["public_test"][search]["bleu"] for search in ("greedy", "beam")) > 98
    assert len((toy_model / "private_test_translations.txt").read_text().splitlines()) == 50
    assert (toy_model / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert nmt.Translator.load(toy_model).translate(["The old king sees the cat."]) == [
        "Der König alt sieht der Kater."
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"architecture": "bilstm"},
        {"optimizer": "muon", "pre_norm": True, "joint_vocab": True, "label_smoothing": 0.1, "average": 0.1},
        {"optimizer": "sgd", "learning_rate": 0.3, "tie_embeddings": False},
        {"optimizer": "rmsprop", "learning_rate": 0.003, "tie_kv": True, "sampled_pieces": 64},
    ],
    ids=lambda settings: next(iter(settings.values())),
)
def test_other_settings_learn_it_too(toy_data, tmp_path, settings):
    run = train(toy_data, tmp_path, steps=160, **settings)
    assert read_json(run / "results.json")["valid"]["accuracy"] > 0.9


def test_the_curve_has_twenty_points_of_the_true_nll(toy_data, tmp_path):
    settings = {"label_smoothing": 0.3, "sampled_pieces": 64, "dropout": 0.3, "validate_every": None}
    run = train(toy_data, tmp_path, steps=40, **settings)
    records = history(run)
    assert [record["step"] for record in records] == list(range(2, 41, 2))

    package = Package.load(run)
    network, source, target = package.network, package.tokenizer.source, package.tokenizer.target
    losses = []
    for english, german in zip(
        *((toy_data / f"valid.{s}").read_text().splitlines() for s in ("en", "de")), strict=True
    ):
        x, y = (torch.tensor([[*side.encode([text])[0], 3]]) for side, text in ((source, english), (target, german)))
        logits = network(x, torch.tensor([[2, *y[0, :-1]]]))[0] @ network.target_embedding.weight.T
        losses += torch.nn.functional.cross_entropy(logits, y[0], reduction="none").tolist()
    best_step = read_json(run / "results.json")["best_step"]
    assert records[best_step // 2 - 1]["valid_nll"] == pytest.approx(sum(losses) / len(losses), rel=1e-4)


@pytest.mark.parametrize(("peak", "validations"), [(4, 20), (21, 24)])
def test_with_no_budget_training_stops_when_validation_stalls_and_keeps_the_best(
    toy_data, tmp_path, monkeypatch, peak, validations
):
    real, counter = TranslationTask.validate, itertools.count(1)

    def rises_then_falls(task, model):
        return real(task, model)._replace(score=-abs(next(counter) - peak))

    monkeypatch.setattr(TranslationTask, "validate", rises_then_falls)
    run = train(toy_data, tmp_path, validate_every=2, patience=3)
    records = history(run)
    assert len(records) == validations
    assert read_tensors(run / "model.safetensors")[1]["step"] == 2 * peak
    assert read_json(run / "results.json")["valid"]["nll"] == pytest.approx(records[peak - 1]["valid_nll"], rel=1e-4)


def test_a_long_run_says_how_long_and_names_the_remedy(cli, toy_data, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "ESTIMATE_AFTER", 0)
    monkeypatch.setattr(trainer, "LONG_RUN", 0)
    result = cli("train", "--data", toy_data, "--out", tmp_path, *toy.options(steps=60, validate_every=60))
    assert result.stderr.count("Estimated time left") == 1
    assert "give --minutes" in result.stderr


def test_a_time_budget_ends_the_run(toy_data, tmp_path):
    results = read_json(train(toy_data, tmp_path, minutes=0.01, steps=10**9) / "results.json")
    assert results["train_seconds"] >= 0.6
    assert history(tmp_path)[-1]["step"] == results["steps"]


def test_two_ranks_stopped_and_resumed_equal_one_rank_with_twice_the_batch(toy_data, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    settings = {"optimizer": "sgd", "learning_rate": 0.1, "dropout": 0.1, "steps": 12, "validate_every": 6}
    command = [ROOT / "tests" / "two_ranks.py", "train", "--data", toy_data, "--out", "two", *toy.options(**settings)]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    subprocess.run([*launcher, *command], cwd=tmp_path, check=True, timeout=120)
    one = train(toy_data, tmp_path / "one", accumulate=2, **settings)
    weights = [read_tensors(run / "model.safetensors")[0] for run in (one, tmp_path / "two")]
    torch.testing.assert_close(*weights)
    assert [record["step"] for record in history(tmp_path / "two")] == [6, 12]

    first, second = ((tmp_path / f"rank{rank}.log").read_text() for rank in (0, 1))
    assert "Stopped at step 1. Go on with" in first and "from step 1," in first
    assert first.endswith("Choose another --out.\nexit 2\n")
    assert second.endswith("exit 0\nError: Another process of this run has stopped. Its message says why.\nexit 2\n")


@pytest.mark.skipif(not measured_processor(), reason="there are no kernels for this processor")
def test_a_wide_model_learns_through_the_int8_products(toy_data, tmp_path, monkeypatch):
    products, real = [], linear.multiply
    monkeypatch.setattr(linear, "multiply", lambda *given: products.append(1) or real(*given))
    wide = {"d_model": 128, "d_k": 32, "d_ff": 128, "encoder_layers": 1, "decoder_layers": 1, "learning_rate": 0.004}
    run = train(toy_data, tmp_path, steps=120, precision=None, **wide)
    assert len(products) == 120 * 2 * 13  # forward and backward, in each of the 13 linear layers
    assert read_json(run / "results.json")["valid"]["accuracy"] > 0.9


def test_translate_py_works_as_typed(project, toy_model):
    shutil.copytree(toy_model, project / "checkpoints" / "run")
    done = subprocess.run([sys.executable, ROOT / "translate.py", "private_test.en"], capture_output=True, check=True)
    assert done.stdout == (toy_model / "private_test_translations.txt").read_bytes()
    assert b"checkpoints/run" in done.stderr


def test_help_and_scoring_never_load_torch():
    code = "import sys, nmt.cli; from nmt import score; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
