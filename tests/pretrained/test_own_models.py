"""Our own Transformers in `transformers`."""

import subprocess
import sys

import pytest
import toy
from random_models import with_random_weights
from reference import Reference, assert_same_logits

from nmt.translation.inference.engine import Engine
from nmt.translation.model.options import SearchOptions
from nmt.translation.project import bundled_model

SOURCES, TARGETS = map(list, zip(*toy.pairs(6, seed=5), strict=True))
ODD = ["Pay  3,50 € to Zoë's 犬 , now."]


def export(cli, model, out):
    return cli("export", "--to", "transformers", "--model", model, "--out", out)


@pytest.mark.parametrize(
    ("bundled", "changes"),
    [
        (False, {}),
        (False, {"tie_kv": True, "tie_embeddings": False}),
        (False, {"d_model": 15, "d_k": 5, "encoder_heads": 3, "decoder_heads": 3, "cross_heads": 3}),
        (True, {"pre_norm": False}),
        (True, {"tie_embeddings": False}),
    ],
)
def test_every_shape_gives_our_logits(cli, toy_model, tmp_path, bundled, changes):
    small = {"d_model": 20, "d_k": 4, "d_ff": 32} if bundled else {}  # it has one vocabulary for both sides
    model = with_random_weights(bundled_model() if bundled else toy_model, tmp_path / "model", **small | changes)
    assert export(cli, model, tmp_path / "out")[:2] == (0, "")
    reference = Reference(tmp_path / "out")
    assert not any(reference.report.values())
    assert_same_logits(Engine.load(model, exact=True), reference, SOURCES + ODD, TARGETS + ODD)


@pytest.mark.parametrize("bundled", [False, True])
def test_the_plain_recipe_translates_as_we_do(cli, toy_model, tmp_path, bundled):
    model = bundled_model() if bundled else toy_model
    assert export(cli, model, tmp_path / "out").exit_code == 0
    engine, theirs = Engine.load(model, exact=True), Reference(tmp_path / "out")
    inputs, sources = theirs.tokenizer(SOURCES, padding=True, return_tensors="pt"), engine.source.encode(SOURCES)
    greedy = engine.target.decode([best.ids for best, *_ in engine.search(sources, SearchOptions(beam=1))])
    assert (
        theirs.tokenizer.batch_decode(theirs.model.generate(**inputs, num_beams=1), skip_special_tokens=True) == greedy
    )

    # Its beam search goes on for longer than ours, so it ends with our translation or with one that scores higher.
    written = [[id_ for id_ in ids if id_ not in engine.specials] for ids in theirs.model.generate(**inputs).tolist()]
    totals, search = engine.log_probabilities(sources, written), engine.package.search
    for ids, total, (best, *_) in zip(written, totals, engine.search(sources, search), strict=True):
        assert ids == best.ids or total / (len(ids) + 1) ** search.length_penalty > best.score
    assert theirs.tokenizer.decode(theirs.target_ids(ODD[0]), skip_special_tokens=True) == ODD[0]


def test_pre_norm_needs_one_table(cli, toy_model, tmp_path):
    result = export(cli, with_random_weights(toy_model, tmp_path / "model", pre_norm=True), tmp_path / "out")
    assert result.exit_code == 2 and "pre_norm" in result.stderr and "shared_embeddings = False" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_neither_import_nor_export_needs_transformers(saved, tmp_path, cache_folder):
    script = "import sys; sys.modules['transformers'] = None; from nmt.cli import main; main(sys.argv[1:])"
    arguments = ["export", "--to", "transformers", "--model", saved("marian_sharded")[0], "--out", tmp_path / "out"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
    assert (tmp_path / "out" / "model.safetensors").exists()
