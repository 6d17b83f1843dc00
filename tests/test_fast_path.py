"""Shortlists, and the choice among the fast paths at the end of training."""

import dataclasses
import json
import shutil

import pytest
import torch
import toy

from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.text.sequences import Sequences
from nmt.translation.backends import choice
from nmt.translation.backends.eager import Eager
from nmt.translation.backends.graphed import CudaGraphs
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.package import Manifest, Package
from nmt.translation.model.shortlist import SHORTLIST, Shortlist
from nmt.translation.scoring import bleu
from nmt.translation.training import tuning
from nmt.translation.training.lexicon import learn_shortlist
from nmt.weights import release_pages
from nmt.workers import CAN_FORK

pytestmark = pytest.mark.skipif(not this_processor(), reason="there are no kernels for this processor")

SOURCES, TARGETS = map(list, zip(*toy.pairs(60, seed=5), strict=True))


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model", ignore=shutil.ignore_patterns("data"))


@pytest.fixture(scope="module")
def pairs(toy_model):
    return tuple(Sequences.open(toy_model / "data" / f"train.{side}") for side in ("source", "target"))


@pytest.mark.parametrize("beam", [1, 4])
def test_the_default_is_fast_and_translates_alike_on_any_number_of_workers(toy_model, beam, monkeypatch):
    results = []
    for workers, batch_size, forked in [(1, None, False), (3, 7, CAN_FORK), (3, None, False)]:
        monkeypatch.setattr("nmt.workers.CAN_FORK", forked)
        translator = Translator.load(toy_model, threads=workers, device="cpu")
        assert not translator.engine.backend.uses_torch and translator.engine.workers == workers
        results.append(translator.n_best(["", *SOURCES * 4], beam, beam, batch_size))
    assert results[0] == results[1] == results[2]
    exact = Translator.load(toy_model, exact=True).translate(SOURCES, beam)
    assert sum(ours[0].text == theirs for ours, theirs in zip(results[0][1:], exact, strict=False)) >= 58


def test_other_processors_take_the_float_path(model, monkeypatch):
    monkeypatch.setattr(choice, "this_processor", lambda: None)
    assert isinstance(Engine.load(model, device="cpu").backend, Eager)


@pytest.mark.parametrize("verdict", [{"int8": False}, {}], ids=["failed", "never checked"])
def test_without_evidence_a_model_runs_in_float(model, verdict):
    config = json.loads((model / "config.json").read_text())
    config["decoding"] = {"beam": 1, "length_penalty": 1.0} | verdict
    (model / "config.json").write_text(json.dumps(config))
    assert isinstance(Engine.load(model, device="cpu").backend, Eager)


@pytest.mark.parametrize(("verified", "dtype"), [({"int8"}, torch.float32), ({"bf16"}, torch.bfloat16)])
def test_a_gpu_uses_bf16_only_with_evidence(toy_model, verified, dtype):
    package = dataclasses.replace(Package.load(toy_model), verified=frozenset(verified))
    backend = choice.fastest(package, Hardware(torch.device("cuda"), torch.bfloat16, 1))
    assert backend.network.target_embedding.weight.dtype == dtype


@pytest.mark.parametrize(("bonus", "verified"), [(-5, True), (5, False)])
def test_training_on_a_gpu_checks_bf16(toy_model, pairs, monkeypatch, bonus, verified):
    """The graphed step runs on the CPU here, unrecorded."""
    monkeypatch.setattr(CudaGraphs.__init__, "__defaults__", (lambda step: step,))
    exact = bleu(Translator.load(toy_model, exact=True).translate(SOURCES, 1), TARGETS)
    gpu = Hardware(torch.device("cuda"), torch.bfloat16, 1)
    check = tuning.Check(Package.load(toy_model), gpu, (SOURCES, TARGETS), {1: exact + bonus})
    package, trials = tuning.choose_fast_paths(check, pairs)
    assert trials[-1]["precision"] == "bf16" and ("bf16" in package.verified) == verified


def test_a_shortlist_links_words_to_their_translations_and_to_themselves(toy_model, pairs, tmp_path):
    package = Package.load(toy_model)
    source, target = package.tokenizer.source, package.tokenizer.target
    learn_shortlist(pairs, package.spec, package.tokenizer, common=4, each=1).save(tmp_path / "file")
    shortlist = Shortlist.load(tmp_path / "file", package.spec)
    assert set(target.pieces(shortlist.common)) == {"</s>", ".", "▁Der", "▁der"}
    words = toy.NOUNS | toy.VERBS
    own = shortlist.of(Sequences.from_lists(source.encode([*words, "東 7", ""])))
    assert [target.pieces(own[row]) for row in range(len(words))] == [[f"▁{word}"] for word in words.values()]
    assert set(target.encode(["東 7"])[0]) <= set(own[len(words)])
    assert own[len(words) + 1] == []


@pytest.mark.parametrize("fault", ["target_size", "source_size", "cut off"])
def test_a_damaged_shortlist_is_refused(cli, model, fault):
    spec = Manifest.read(model).spec
    if fault != "cut off":
        spec = dataclasses.replace(spec, **{fault: getattr(spec, fault) + 1})
    Shortlist.everything(spec).save(model / SHORTLIST)
    if fault == "cut off":
        (model / SHORTLIST).write_bytes((model / SHORTLIST).read_bytes()[:-9])
    result = cli("translate", "--model", model, stdin="The dog sees the cat.\n")
    assert result.exit_code == 2 and f"{SHORTLIST}: damaged" in result.stderr


@pytest.mark.parametrize(
    ("links", "bonus", "tries", "has_shortlist", "int8"),
    [(2, 0, 1, True, True), (0, 0, 3, False, True), (2, 5, 3, False, False)],
    ids=["good", "poor shortlists", "int8 loses"],
)
def test_training_ends_with_the_fastest_path_that_loses_nothing(
    model, pairs, monkeypatch, links, bonus, tries, has_shortlist, int8
):
    monkeypatch.setattr(tuning, "_sizes", lambda package: [(5, links), (10, links)])
    monkeypatch.setattr(tuning, "MOST_BLEU_LOST", 2)  # one line of sixty is worth about 1
    exact = bleu(Translator.load(model, exact=True).translate(SOURCES, 1), TARGETS)
    check = tuning.Check(Package.load(model), Hardware.choose("cpu"), (SOURCES, TARGETS), {1: exact + bonus})
    (model / SHORTLIST).write_text("left by an attempt that was killed")
    package, tried = tuning.choose_fast_paths(check, pairs)
    package.write_decoding(model)
    stored = Package.load(model)
    assert (len(tried), bool(stored.shortlist), "int8" in stored.verified) == (tries, has_shortlist, int8)


def test_a_finished_run_records_the_check(toy_model):
    assert json.loads((toy_model / "results.json").read_text())["fast_paths"][-1]["bleu_lost"] <= 0.2
    assert json.loads((toy_model / "config.json").read_text())["decoding"]["int8"] is True


def test_weights_whose_memory_was_given_back_are_read_again(toy_model):
    network = Package.load(toy_model).network
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    release_pages(network)
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
