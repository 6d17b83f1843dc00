"""A fine-tuned model learns its new pairs and keeps what its parent knew."""

import dataclasses
import shutil

import pytest
import toy
from corpora import write_split

import nmt
from nmt.folder import read_json
from nmt.kernels.processor import this_processor
from nmt.text.sequences import Sequences
from nmt.translation.model.package import Manifest, Package
from nmt.translation.training import tuning
from nmt.translation.training.lexicon import learn_shortlist


def test_it_reports_bleu_before_and_after(cli, toy_model, tmp_path):
    data = toy.write_corpus(tmp_path / "data", train=400, held_out=20, seed=1)
    for path in data.glob("*.de"):
        path.write_text(path.read_text().replace("sieht", "ruft"))
    options = ["--data", data, "--init", toy_model, "--set", "learning_rate=0.003", "--set", "validate_every=50"]
    result = cli("train", *options, "--steps", 50, "--out", tmp_path / "run")
    results = read_json(tmp_path / "run" / "results.json")
    assert results["valid_before"]["bleu"] < 95 < results["valid"]["bleu"]
    assert f"before fine-tuning {results['valid_before']['bleu']:.2f}, after" in result.stderr
    assert "d_model was 48 and is now 64" in cli("train", *options, "--set", "d_model=64").stderr


def test_fine_tuned_to_another_language_it_reads_its_letters(cli, toy_model, tmp_path):
    data, run = write_split(tmp_path / "data", toy.pairs(50)), tmp_path / "run"
    cli("train", "--data", data, "--init", toy_model, "--source", "de", "--steps", 1, "--out", run)
    manifest = Manifest.read(run)
    assert (manifest.source, manifest.target) == ("de", "en")
    assert set("äöü") <= set(manifest.conventions.alphabet)  # a word with any other letter is copied


@pytest.mark.skipif(not this_processor(), reason="only the int8 backend has a shortlist")
@pytest.mark.parametrize("parent_has_a_shortlist", [True, False])
def test_it_keeps_the_words_and_letters_of_both_corpora(toy_model, tmp_path, monkeypatch, parent_has_a_shortlist):
    parent = shutil.copytree(toy_model, tmp_path / "parent")
    if parent_has_a_shortlist:
        package = Package.load(parent)
        pairs = tuple(Sequences.open(parent / "data" / f"train.{side}") for side in ("source", "target"))
        shortlist = learn_shortlist(pairs, package.spec, package.tokenizer, 5, 4)
        dataclasses.replace(package, shortlist=shortlist).write_decoding(parent)
    monkeypatch.setattr(tuning, "_sizes", lambda package: [(5, 4)])
    monkeypatch.setattr(tuning, "MOST_BLEU_LOST", 20)
    new = [pair for pair in toy.pairs(900) if "k" not in pair[0]] + [("The café, " * 9, "Der Hund.")] * 2
    run = nmt.train(write_split(tmp_path / "data", new), init=parent, steps=2, out=tmp_path / "run")

    assert bool(Package.load(run).shortlist) == parent_has_a_shortlist
    assert nmt.Translator.load(run).translate(["The king likes the cat."]) == ["Der König mag der Kater."]
    conventions = Manifest.read(run).conventions
    assert {"k", "é"} <= set(conventions.alphabet) and conventions.longest == 89


def test_resuming_refuses_a_parent_that_has_changed(cli, toy_model, toy_data, tmp_path, stop_at_step):
    parent = shutil.copytree(toy_model, tmp_path / "parent")
    with stop_at_step(1):
        cli("train", "--data", toy_data, "--init", parent, "--out", tmp_path / "run")
    with (parent / "model.safetensors").open("ab") as weights:
        weights.write(b" ")
    assert "the parent model has changed" in cli("train", "--resume", "--out", tmp_path / "run").stderr
