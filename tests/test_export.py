import sys

import pytest
import toy
from random_models import with_random_weights
from sentencepiece import SentencePieceProcessor

from nmt.translation.inference.engine import Engine
from nmt.translation.model.options import SearchOptions

ctranslate2 = pytest.importorskip("ctranslate2", reason="needs the extra `export`")

SOURCES, TARGETS = map(list, zip(*toy.pairs(40, seed=5), strict=True))
FORMATS = ["ctranslate2", "transformers"]


def export(cli, model, out, to="ctranslate2"):
    return cli("export", "--to", to, "--model", model, "--out", out)


def opened(folder):
    subwords = (SentencePieceProcessor(str(folder / f"{side}.spm")) for side in ("source", "target"))
    return ctranslate2.Translator(str(folder), compute_type="float32", intra_threads=1), *subwords


@pytest.mark.parametrize("use_vmap", [False, True])
def test_the_plain_recipe_translates_as_we_do(cli, toy_model, tmp_path, use_vmap):
    assert export(cli, toy_model, tmp_path / "new" / "out")[:2] == (0, "")
    translator, source, target = opened(tmp_path / "new" / "out")
    results = translator.translate_batch(source.encode(SOURCES, out_type=str), beam_size=1, use_vmap=use_vmap)
    engine = Engine.load(toy_model, exact=True)
    ours = engine.target.decode(
        [found[0].ids for found in engine.search(engine.source.encode(SOURCES), SearchOptions(beam=1))]
    )
    assert [target.decode(result.hypotheses[0]) for result in results] == ours
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["out"]


@pytest.mark.parametrize(
    "changes",
    [
        {"pre_norm": True, "activation": "gelu"},
        {"tie_kv": True, "tie_embeddings": False},
        {"positions": "rotary", "pre_norm": True, "gated": True, "activation": "swish"},
        {"d_k": 7, "encoder_heads": 5, "d_model": 37},
    ],
)
def test_every_shape_gives_our_probabilities(cli, toy_model, tmp_path, changes):
    model = with_random_weights(toy_model, tmp_path / "model", **changes)
    assert export(cli, model, tmp_path / "out").exit_code == 0
    translator, source, target = opened(tmp_path / "out")
    results = translator.score_batch(source.encode(SOURCES, out_type=str), target.encode(TARGETS, out_type=str))
    expected = Engine.load(model, exact=True).log_probabilities(source.encode(SOURCES), target.encode(TARGETS))
    assert [sum(result.log_probs) for result in results] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize(("key", "value"), [("architecture", "bilstm"), ("cross_heads", 2)])
def test_what_it_cannot_express_is_refused_by_name(cli, toy_model, tmp_path, key, value, to):
    result = export(cli, with_random_weights(toy_model, tmp_path / "model", **{key: value}), tmp_path / "out", to)
    assert result.exit_code == 2 and f"{key} = {value!r}" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("to", FORMATS)
def test_nothing_is_overwritten(cli, toy_model, tmp_path, to):
    (tmp_path / "config.json").write_text("mine")
    result = export(cli, toy_model, tmp_path, to)
    assert result.exit_code == 2 and "already in use" in result.stderr
    assert (tmp_path / "config.json").read_text() == "mine"


def test_without_the_extra_the_message_names_it(cli, toy_model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    result = export(cli, toy_model, tmp_path / "out")
    assert result.exit_code == 2 and "pip install ctranslate2" in result.stderr
