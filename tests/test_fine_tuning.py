"""A fine-tuned model learns its new pairs and keeps what its parent knew."""

import dataclasses
import shutil

import numpy as np
import pytest
import toy
from corpora import write_split

import nmt
from nmt.folder import read_json
from nmt.kernels.processor import this_processor
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS, UNK, Specials
from nmt.translation.inference.default import choose_default
from nmt.translation.model.package import Manifest, Package
from nmt.translation.training import tuning
from nmt.translation.training.lexicon import learn_shortlist
from nmt.translation.training.pairs import PairBatches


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


def test_a_result_worse_than_its_parent_says_so_and_is_not_the_default(cli, toy_model, project):
    parent = shutil.copytree(toy_model, project / "checkpoints" / "parent")
    data = toy.write_corpus(project / "other", train=100, held_out=10, seed=1)
    result = cli("train", "--data", data, "--init", parent, "--steps", 2, "--set", "learning_rate=0.5")
    assert f"The result is worse than {parent}" in result.stderr
    assert choose_default().folder.resolve() == parent


def test_ids_beyond_sixteen_bits_are_stored(tmp_path):
    with Sequences.writer(tmp_path / "ids", 256_206) as append:
        append([[256_205, 1], [65_536]])
    assert Sequences.open(tmp_path / "ids").ids.tolist() == [256_205, 1, 65_536]


def test_unknown_pieces_and_the_forced_prefix_are_not_learnt():
    sides = Sequences.from_lists([[7]]), Sequences.from_lists([[8, UNK, 9]])
    batches = PairBatches(*sides, Specials(), 100, False, ([5], [6]))
    batch = batches.batch(np.arange(1), 1)
    assert [side.tolist() for side in batch.tensors] == [[[5, 7, EOS]], [[6, 8, UNK, 9, EOS]]]
    assert batch.tensors[1][batches.counted(batch.tensors[1])].tolist() == [8, 9, EOS] and batch.tokens == 3
