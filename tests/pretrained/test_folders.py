"""Folders that `transformers` saved: their copies in the cache, and all that may be wrong with them."""

import os
from types import SimpleNamespace

import psutil
import pytest
import torch
from tiny import edit_json, edit_weights

from nmt.translation.convert.checkpoint import Checkpoint
from nmt.translation.convert.store import package_folder
from nmt.translation.model.package import Manifest


@pytest.fixture
def refusal(cli, cache_folder):
    """The error for a model, which leaves nothing in the cache."""

    def message(model):
        result = cli("translate", "--model", model, stdin="The dog sees the cat.\n")
        error = result.stderr.partition("Error: ")[2]
        assert result[:2] == (2, "") and len(error.splitlines()) == 1 and str(model) in error
        assert not [path for path in cache_folder.glob("*/*") if path.is_dir()]
        return error

    return message


def test_saving_again_replaces_the_converted_copy(saved, copy_of, cache_folder):
    other, folder = package_folder(saved("marian")[0]), copy_of("marian")
    first = package_folder(folder)
    (folder / "output.de").write_text("Der Hund.")
    assert package_folder(folder) == first
    edit_json(folder / "config.json", activation_function="relu")
    second = package_folder(folder)
    assert Manifest.read(second).spec.activation == "relu"
    assert {path for path in first.parent.iterdir() if path.is_dir()} == {other, second}


@pytest.mark.parametrize(
    ("name", "file"),
    [
        *(("marian", file) for file in ("config.json", "model.safetensors", "vocab.json", "source.spm", "target.spm")),
        ("marian_pickled", "pytorch_model.bin"),
        ("marian_sharded", "model.safetensors.index.json"),
        ("marian_sharded", "model-00002-*"),
        ("marian_separate_vocabularies", "target_vocab.json"),
        ("m2m100", "sentencepiece.bpe.model"),
        ("nllb", "tokenizer.json"),
    ],
)
def test_a_file_that_is_cut_short_empty_or_missing_is_named(copy_of, refusal, name, file):
    folder = copy_of(name)
    (path,) = folder.glob(file)
    for size in (path.stat().st_size // 2, 0):
        os.truncate(path, size)
        assert path.name in refusal(folder)
    path.unlink()
    assert path.name.removesuffix(".index.json") in refusal(folder)


def test_a_clone_without_git_lfs_is_recognised(copy_of, refusal):
    folder = copy_of("marian")
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    assert "git lfs pull" in refusal(folder)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("marian", {"model_type": "bert"}, "its architecture, bert, is not supported"),
        ("marian", {"activation_function": "mish"}, "activation = 'mish'"),
        ("marian", {"decoder_ffn_dim": 7}, "encoder and decoder differ"),
        ("marian", {"d_model": 64}, "does not fit its config.json"),
        ("marian", {"d_model": None}, "cannot run it"),
        ("marian", {"decoder_layers": 2}, "have no model.decoder.layers.1"),
        ("t5", {"tie_word_embeddings": False}, "have no lm_head.weight"),
        ("t5", {"vocab_size": 20}, "more than the model's 20 ids"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused(copy_of, refusal, name, changes, message):
    folder = copy_of(name)
    edit_json(folder / "config.json", **changes)
    assert message in refusal(folder)


def test_quantised_weights_are_not_taken_for_numbers(copy_of, refusal):
    folder = copy_of("t5")
    edit_weights(folder, lambda weights: {name: (50 * tensor).to(torch.int8) for name, tensor in weights.items()})
    assert "quantised" in refusal(folder)


def test_code_in_a_pickle_is_never_run(copy_of, refusal, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    folder = copy_of("marian_pickled")
    torch.save({"model.shared.weight": MakesAFolder()}, folder / "pytorch_model.bin")
    assert "more than weights" in refusal(folder)
    assert not (tmp_path / "ran").exists()


def test_too_little_memory_is_said_before_any_is_taken(saved, refusal, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    assert "GB of memory" in refusal(saved("marian")[0])


@pytest.mark.parametrize(
    ("header", "licence"),
    [
        ("license: apache-2.0", "apache-2.0"),
        ('license: "cc-by-nc-4.0"\r', "cc-by-nc-4.0"),
        ("license:\n- mit", "mit"),
        ("license:\ntags: x", None),
    ],
)
def test_the_licence_is_read_from_the_model_card(tmp_path, header, licence):
    (tmp_path / "README.md").write_text(f"---\n{header}\n---\n")
    assert Checkpoint(tmp_path).licence == licence
