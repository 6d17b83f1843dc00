"""`nmt train --init` with a pretrained model of each family."""

import shutil
from types import SimpleNamespace

import psutil
import pytest
import torch
import toy
from corpora import write_split

import nmt
from nmt.errors import UserError
from nmt.folder import read_json, read_tensors
from nmt.hardware import Hardware
from nmt.reporting import on_run, on_settings
from nmt.reporting.evidence import gather
from nmt.text.sequences import Sequences
from nmt.translation.convert.store import package_folder
from nmt.translation.inference.default import Candidate
from nmt.translation.inference.engine import Engine
from nmt.translation.model.package import Manifest, Package
from nmt.translation.project import held_out_file
from nmt.translation.training import general
from nmt.translation.training.request import Arguments, new_job
from nmt.translation.training.task import TranslationTask

PAIRS = toy.pairs(64)
QUICK = {"steps": 4, "validations": 1, "precision": "fp32", "threads": 1}


@pytest.fixture(autouse=True)
def little_general_text(tmp_path, monkeypatch):
    """A random model babbles up to the length limit."""
    (tmp_path / "en.txt").write_text("The dog.\nA cat.\nThe king.\n")
    monkeypatch.setattr(general, "TEXTS", tmp_path)


@pytest.fixture
def data(tmp_path):
    write_split(tmp_path / "data", PAIRS[60:], "valid")
    return write_split(tmp_path / "data", PAIRS[:60])


@pytest.mark.parametrize("family", ["marian_multilingual", "nllb", "t5"])
def test_it_learns_from_the_loss_that_the_engine_reports(saved, family, data, tmp_path, monkeypatch):
    losses = []

    def loss(task, model, *tensors, real=TranslationTask.loss):
        losses.append(real(task, model, *tensors) / task.counted(tensors[1]).sum())
        return losses[-1] * task.counted(tensors[1]).sum()

    monkeypatch.setattr(TranslationTask, "loss", loss)
    run = nmt.train(data, init=saved(family)[0], out=tmp_path / "run", batch_tokens=9999, dropout=0.0, **QUICK)

    parent = Package.load(package_folder(saved(family)[0])).for_languages("en", "de")
    pairs = [Sequences.open(run / "data" / f"train.{side}") for side in ("source", "target")]
    assert len(pairs[0]) == 60  # none with placeholders
    assert losses[0].item() == pytest.approx(Engine(parent, Hardware.choose("cpu")).evaluate(*pairs)["nll"], rel=1e-4)
    results = read_json(run / "results.json")
    assert results["valid"]["nll"] < results["valid_before"]["nll"]
    assert results["drift"]["sentences"] == 1
    assert (Manifest.read(run).source, Manifest.read(run).target) == (parent.source, parent.target)
    assert held_out_file(run, "valid", parent.source) == run / "data" / "valid.en"  # and not valid.eng_Latn
    assert Candidate.read(run).scored_pairs() == PAIRS[60:]


def test_the_result_can_be_moved_and_fine_tuned_again(copy_of, data, tmp_path):
    parent = copy_of("marian")
    first = nmt.train(data, init=parent, out=tmp_path / "first", **QUICK).rename(tmp_path / "moved")
    shutil.rmtree(package_folder(parent))
    shutil.rmtree(parent)
    second = nmt.train(data, init=first, out=tmp_path / "second", low_rank=0, optimizer="muon", **QUICK)
    manifest = Manifest.read(second)
    assert (manifest.origin.name, manifest.parent, manifest.conventions) == (str(parent), str(first), None)
    assert read_json(second / "config.json")["settings"]["weight_decay"] == 0  # the recipe is for low ranks
    assert (second / "original" / "vocab.json").exists()
    assert len(nmt.Translator.load(second).translate(["The dog."], beam=1)) == 1


def test_a_resumed_run_equals_an_unbroken_one(cli, saved, data, tmp_path, stop_at_step):
    whole = nmt.train(data, init=saved("t5")[0], out=tmp_path / "whole", **QUICK)
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):
        nmt.train(data, init=saved("t5")[0], out=tmp_path / "run", **QUICK)
    Package.load(tmp_path / "run")
    assert cli("train", "--resume", "--threads", 1, "--out", tmp_path / "run").exit_code == 0
    expected, found = (read_tensors(folder / "model.safetensors")[0] for folder in (whole, tmp_path / "run"))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("as_table", [False, True])
def test_the_data_chooses_among_the_models_languages(saved, tmp_path, as_table):
    def pair(model, *languages):
        folder = tmp_path / "-".join(languages)
        folder.mkdir(exist_ok=True)
        if as_table:
            (folder / "train.tsv").write_text("".join("\t".join(row) + "\n" for row in [languages, *PAIRS]))
        else:
            for language, lines in zip(languages, zip(*PAIRS, strict=True), strict=True):
                (folder / f"train.{language}").write_text("\n".join(lines))
        corpus = new_job(Arguments(data=[folder], init=saved(model)[0])).corpus
        return corpus.source, corpus.target

    assert pair("t5", "en", "fr") == ("en", "fr")
    assert pair("marian", "de", "en") == ("en", "de")
    assert pair("marian_pickled", "en", "fr") == ("fr", "en")
    with pytest.raises(UserError, match="cannot learn en to it"):
        pair("t5", "en", "it")


def test_too_little_memory_is_refused_before_there_is_a_run(saved, data, tmp_path, monkeypatch):
    package_folder(saved("t5")[0])
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(UserError, match=r"needs about .* GB of memory"):
        nmt.train(data, init=saved("t5")[0], out=tmp_path / "run", device="cpu")
    assert not (tmp_path / "run" / "request.json").exists()


@pytest.mark.parametrize("told", [[], ["--target", "fr"]])
def test_a_table_in_another_language_than_assumed_gets_a_warning(cli, saved, tmp_path, told):
    rows = (
        f"The {count} children are playing in the garden.\tLes {count} enfants jouent dans le jardin avec leur chien.\n"
        for count in range(2, 32)
    )
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "train.tsv").write_text("".join(rows))
    options = ["--data", tmp_path / "data", "--out", tmp_path / "run", "--steps", 1, "--threads", 1, *told]
    result = cli("train", "--init", saved("t5")[0], *options)
    assert result.exit_code == 0
    assert ("mostly French, but will be learnt as German" in result.stderr) == ("seem" in result.stderr) == (not told)


def test_its_report_counts_the_stored_weights_and_claims_no_choice_of_beam(saved, data, tmp_path):
    write_split(data, PAIRS[62:], "public_test")
    run = nmt.train(data, init=saved("t5")[0], out=tmp_path / "run", **QUICK)
    evidence = gather(run, None, None)
    assert evidence.results["parameters"] == sum(weight.numel() for weight in Package.load(run).network.parameters())
    assert on_settings.shown(evidence.config["settings"])["low_rank"] == 32
    assert "Validation chose" not in on_run.public_test(evidence).text[0]
