"""Each family, held to `transformers` on the way in and on the way out."""

import pytest
import torch
from reference import Reference, assert_same_logits, greedy, logits
from tiny import BUILDERS, SOURCES, TARGETS, edit_weights

from nmt.kernels.processor import this_processor
from nmt.translation.backends.agreement import regret
from nmt.translation.inference.engine import Engine

PIECES = 8
ONE_OF_EACH = ["marian", "marian_separate_vocabularies", "m2m100", "nllb", "t5", "flan_t5", "madlad"]


def load(folder, use):
    return Engine.load(folder, exact=True, device="cpu", source=use.source, target=use.target)


@pytest.mark.parametrize("name", BUILDERS)
def test_ids_logits_and_greedy_output_are_those_of_transformers(saved, name, monkeypatch):
    monkeypatch.setattr(
        "nmt.decoding.search.forbid_loops", lambda *_: None
    )  # random weights loop, and `generate` lets them
    folder, use = saved(name)
    engine, reference = load(folder, use), Reference(folder, use, dtype=torch.float32)
    assert_same_logits(engine, reference, SOURCES, TARGETS)
    ours = [ids[:PIECES] for ids in greedy(engine, SOURCES[:3])]
    assert ours == [reference.greedy(line, engine, PIECES) for line in SOURCES[:3]]
    assert engine.target.decode(engine.target.encode(TARGETS[:4])) == TARGETS[:4]


@pytest.mark.skipif(not this_processor(), reason="no kernels for this processor")
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_int8_writes_what_float32_would_but_for_near_ties(saved, name):
    from nmt.translation.backends.int8 import Int8

    package = load(*saved(name)).package
    assert regret(package, Int8(package.network, None, this_processor()), SOURCES) < 0.02


@pytest.mark.parametrize("name", BUILDERS)
def test_exported_to_transformers_it_is_the_same_model(cli, saved, name, tmp_path):
    folder, use = saved(name)
    assert cli("export", "--to", "transformers", "--model", folder, "--out", tmp_path / "out").exit_code == 0
    reference = Reference(tmp_path / "out", use)
    assert not reference.report["missing_keys"] - {"model.shared.weight"} and not reference.report["unexpected_keys"]
    assert_same_logits(load(folder, use), reference, SOURCES, TARGETS)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_exported_to_ctranslate2_it_gives_our_scores(cli, saved, name, tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2", reason="needs the extra `export`")
    from transformers import AutoTokenizer

    folder, use = saved(name)
    assert cli("export", "--to", "ctranslate2", "--model", folder, "--out", tmp_path / "out").exit_code == 0
    translator = ctranslate2.Translator(str(tmp_path / "out"), compute_type="float32", intra_threads=1)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "out" / "original", **use.languages)
    engine = load(folder, use)
    sources = [engine.source.pieces(tokenizer.encode(use.prefix + line)) for line in SOURCES]
    targets = engine.target.encode(TARGETS)
    if engine.package.spec.output_bias:  # the export never writes the padding
        engine.network.output_bias.data[engine.specials.pad] = -1e4
    results = translator.score_batch(sources, [engine.target.pieces([*engine.target_prefix, *ids]) for ids in targets])
    theirs = [sum(result.log_probs[len(engine.target_prefix) :]) for result in results]
    assert theirs == pytest.approx(engine.log_probabilities(engine.source.encode(SOURCES), targets), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("madlad", "shared.weight", "decoder.embed_tokens.weight"),  # as the real one is stored
        ("marian", "model.shared.weight", "lm_head.weight"),
        ("m2m100", "model.", ""),
    ],
)
def test_a_tensor_is_found_under_any_of_its_names(saved, copy_of, name, old, new):
    folder, use = saved(name)
    renamed = copy_of(name)
    edit_weights(renamed, lambda weights: {key.replace(old, new): tensor for key, tensor in weights.items()})
    assert torch.equal(*(logits(load(each, use), SOURCES[0], TARGETS[0]) for each in (folder, renamed)))


def test_the_untrained_output_layer_that_some_opus_mt_files_hold_is_not_used(saved, copy_of):
    folder, use = saved("marian")
    stale = copy_of("marian")
    edit_weights(stale, lambda weights: weights | {"lm_head.weight": torch.randn_like(weights["model.shared.weight"])})
    assert torch.equal(*(logits(load(each, use), SOURCES[0], TARGETS[0]) for each in (folder, stale)))


@pytest.mark.parametrize("name", ["marian_multilingual", "m2m100", "nllb", "t5", "t5_of_version_4"])
def test_text_that_spells_a_special_token_does_not_act_as_one(saved, name):
    engine = load(*saved(name))
    (ids,) = engine.source.encode([">>nld<< The </s> dog <pad> __de__ deu_Latn"])
    prompts = engine.package.prompts
    marks = {ids[0] for ids in prompts.targets.values() if len(ids) == 1}
    assert not set(ids) & (marks | {engine.specials.eos, engine.specials.pad})
