import json
import math
import random

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import nmt
from nmt.folder import read_json, read_tensors
from nmt.hardware import Hardware
from nmt.lm import text as texts
from nmt.lm.networks import new_network
from nmt.lm.scoring import predict
from nmt.lm.settings import PRESETS
from nmt.lm.task import LMTask

TINY = {
    "hidden": 32,
    "embedding": 8,
    "window": 16,
    "dropout": 0.0,
    "batch_tokens": 256,
    "learning_rate": 0.02,
    "precision": "fp32",
    "device": "cpu",
}
# One of two lines, by the toss of a coin: a bit for every 12 characters.
LINES = ["Red fox, 1!\n", "Blue owl 2?\n"]
BEST_PERPLEXITY = 2 ** (1 / 12)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    (path := tmp_path_factory.mktemp("text") / "text.txt").write_text("".join(random.Random(0).choices(LINES, k=1000)))
    return path


@pytest.fixture(scope="module")
def train(text, tmp_path_factory):
    def run(file=text, **settings):
        usual = {"out": tmp_path_factory.mktemp("lm"), "preset": "lstm", "steps": 120, "validate_every": 60}
        return nmt.train_lm(file, **TINY | usual | settings)

    return run


@pytest.fixture(scope="module")
def model(train):
    return train()


def network(preset, **changes):
    torch.manual_seed(0)
    return new_network(PRESETS.load(preset, overrides=TINY | changes), 7).eval()


@pytest.mark.parametrize("preset", PRESETS.names)
def test_every_preset_gets_near_the_texts_entropy_and_not_below(train, preset):
    scores = nmt.LanguageModel.load(train(preset=preset)).perplexity()
    assert BEST_PERPLEXITY - 0.005 < scores["perplexity"] < 1.15
    assert scores["characters"] == 1200 and scores["bits_per_character"] == pytest.approx(
        math.log2(scores["perplexity"])
    )


@pytest.mark.parametrize("preset", PRESETS.names)
def test_a_character_at_a_time_equals_all_at_once(preset):
    net, characters, state, steps = network(preset), torch.randint(7, (2, 16)), None, []
    for column in characters.split(1, dim=1):
        logits, state = net(column, state)
        steps.append(logits)
    torch.testing.assert_close(torch.cat(steps, dim=1), net(characters)[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("preset", PRESETS.names)
def test_the_formula_for_operations_is_what_the_module_does(preset):
    net = network(preset)
    with (
        torch.backends.mkldnn.flags(False, allow_tf32=None),
        FlopCounterMode(display=False) as counter,
    ):  # fused, it would hide them
        net(torch.zeros(2, 16, dtype=torch.long))
    assert counter.get_total_flops() == 2 * net.operations * 2 * 16


@pytest.mark.parametrize(
    ("preset", "weights"),
    [  # docs/language-models.md has these formulas; here V = 7, E = 8, H = 32 and W = 16
        ("rnn", 7 * 8 + 32 * (8 + 32 + 2) + 33 * 7),
        ("gru", 7 * 8 + 3 * 32 * (8 + 32 + 2) + 33 * 7),
        ("lstm", 7 * 8 + 4 * 32 * (8 + 32 + 2) + 33 * 7),
        ("lstm2", 7 * 8 + 4 * 32 * (8 + 32 + 2) + 4 * 32 * (2 * 32 + 2) + 33 * 7),
        ("ngram-sequence", (5 * 7 + 1) * 32 + 33 * 7),
        ("ngram-bag", (7 + 1) * 32 + 33 * 7),
        ("transformer", 7 * 32 + 2 * (8 * 32**2 + 11 * 32) + 2 * 32 + 33 * 7),
    ],
)
def test_the_formula_for_weights(preset, weights):
    assert sum(parameter.numel() for parameter in network(preset).parameters()) == weights


def test_the_documented_lstm_equations_are_the_layers():
    net, characters = network("lstm"), torch.randint(7, (9,))
    layer, h, c = net.layers[0], torch.zeros(32), torch.zeros(32)
    w, u, b = layer.weight_ih_l0.chunk(4), layer.weight_hh_l0.chunk(4), (layer.bias_ih_l0 + layer.bias_hh_l0).chunk(4)
    assert (w[0].shape, u[0].shape, b[0].shape) == ((32, 8), (32, 32), (32,))
    for x, logits in zip(net.embedding(characters), net(characters[None])[0][0], strict=True):
        i, f, g, o = (w[gate] @ x + u[gate] @ h + b[gate] for gate in range(4))
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        torch.testing.assert_close(net.output.weight @ h + net.output.bias, logits)


def test_the_bag_forgets_the_order_and_both_forget_the_sixth_character():
    rows = torch.tensor([[1, 1, 2, 3, 4, 5], [6, 1, 2, 3, 4, 5], [1, 5, 4, 3, 2, 1]])
    for preset, order_matters in {"ngram-sequence": True, "ngram-bag": False}.items():
        last = network(preset)(rows)[0][:, -1]
        assert torch.allclose(last[0], last[1]) and torch.allclose(last[0], last[2]) != order_matters


@pytest.mark.parametrize("length", [2, 16, 17, 18, 1025, 1026, 3000])
@pytest.mark.parametrize("preset", ["lstm", "ngram-sequence"])
def test_windows_score_each_character_once_as_one_long_pass_does(preset, length):
    net, numbers = network(preset), torch.randint(7, (length,))
    expected = torch.nn.functional.cross_entropy(net(numbers[None, :-1])[0][0], numbers[1:], reduction="none")
    np.testing.assert_allclose(predict(net, numbers.numpy()).nll, expected.detach(), atol=1e-5)


def test_training_carries_the_state_from_each_window_to_the_next():
    net, settings, numbers = (
        network("lstm2"),
        PRESETS.load("lstm2", overrides=TINY | {"batch_tokens": 32}),
        np.arange(200) % 7,
    )
    task = LMTask(numbers, numbers, net, settings, Hardware.choose("cpu", "fp32"))
    first, second = (task.batch(examples, 1).tensors for examples in task.plan(np.random.default_rng(0))[:2])
    whole = torch.cat([first[0][:, :-1], second[0]], dim=1)
    expected = torch.nn.functional.cross_entropy(
        net(whole[:, :-1])[0].flatten(0, 1), whole[:, 1:].flatten(), reduction="sum"
    )
    torch.testing.assert_close(task.loss(net, *first) + task.loss(net, *second), expected)


def test_a_stopped_and_resumed_run_equals_an_unbroken_one(train, tmp_path, stop_at_step):
    with stop_at_step(5), pytest.raises(KeyboardInterrupt):
        train(steps=9, out=tmp_path)
    folders = train(steps=9, out=tmp_path, resume=True), train(steps=9)
    torch.testing.assert_close(*(read_tensors(each / "model.safetensors")[0] for each in folders), atol=0, rtol=0)


@pytest.mark.parametrize(("size", "expected"), [(1000, (855, 45, 100)), (3_000_000, (2_800_000, 100_000, 100_000))])
def test_the_end_is_the_test_set_and_a_line_may_be_of_any_length(tmp_path, size, expected):
    (tmp_path / "text").write_text(whole := "".join(random.Random(0).choices("abcdef", k=size)))
    sets = texts.read_sets(tmp_path / "text", "utf-8", False, None)
    assert tuple(map(len, sets)) == expected and whole.endswith(sets.test)
    assert sets.train + sets.test == whole.replace(sets.valid, "")


def test_letters_only_and_files_from_windows(cli, text, tmp_path):
    assert texts.normalised("Don't--GO,\r\n 2 cafés!", True) == "don t go caf s "
    (tmp_path / "windows.txt").write_bytes(text.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert texts.read_sets(tmp_path / "windows.txt", "utf-8", False, None) == texts.read_sets(
        text, "utf-8", False, None
    )
    cli("lm", "train", text, "--letters-only", "--steps", 1, "--preset", "ngram-bag", "--out", tmp_path / "lm")
    assert (
        cli("lm", "generate", "--model", tmp_path / "lm", "--prompt", "RED,  fox", "--length", 0).stdout == "red fox\n"
    )


def test_perplexity_from_the_shell(cli, model, tmp_path):
    stored = read_json(model / "results.json")["test"]
    assert json.loads(cli("lm", "perplexity", "--model", model, "--json").stdout) == pytest.approx(stored)
    result = cli("lm", "perplexity", "-", "--model", model, "--json", stdin="Red fox, é")
    assert json.loads(result.stdout)["characters"] == 10 and "'é' (U+00E9)" in result.stderr
    (tmp_path / "bad").write_bytes(b"Red\nfox \xe9")
    assert "bad:2: this is not utf-8" in cli("lm", "perplexity", tmp_path / "bad", "--model", model).stderr
    assert cli("lm", "perplexity", "-", "--model", model).exit_code == 2


def test_generating(cli, model):
    lm = nmt.LanguageModel.load(model)
    assert lm.generate("Blue", 8, temperature=0) == lm.generate("Blue", 8, temperature=9, top_k=1) == LINES[1]
    wild = [lm.generate("", 50, temperature=5, seed=seed) for seed in (1, 1, 2, None, None)]
    assert wild[0] == wild[1] and len(set(wild)) == 4 and len(wild[0]) == 50
    assert (
        cli("lm", "generate", "--model", model, "--length", 50, "--temperature", 5, "--seed", 1).stdout
        == wild[0] + "\n"
    )
    result = cli("lm", "generate", "--model", model, "--prompt", "Red yak")
    assert (result.exit_code, result.stdout) == (2, "") and "'y' (U+0079)" in result.stderr


def test_with_no_file_it_takes_shakespeare_from_the_downloader(cli, text, tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_CACHE", str(tmp_path))
    command = "lm", "train", "--steps", 1, "--preset", "ngram-bag", "--out", tmp_path / "lm"
    assert "100-0.txt: cannot be downloaded" in cli(*command).stderr
    (tmp_path / "shakespeare" / "100-0.txt").write_text(text.read_text())
    assert cli(*command).stdout == f"{tmp_path / 'lm'}\n"


def test_a_study_takes_a_lower_perplexity_for_better(cli, text, tmp_path):
    design = (
        'task = "lm"\n[base]\npreset = "ngram-bag"\nprompt = "Red"\nseeds = [1, 2]\nsteps = 10\nvalidate_every = 10\n'
    )
    (tmp_path / "study.toml").write_text(design + "learning_rate = 1e-6\n[variants.quick]\nlearning_rate = 0.02\n")
    cli("study", tmp_path / "study.toml", "--data", text, "--out", tmp_path / "out")
    quick = read_json(tmp_path / "out" / "study.json")["variants"][1]
    assert quick["difference"] < 0 and quick["verdict"] == "better" and len(quick["details"]["sample"]) == 203
