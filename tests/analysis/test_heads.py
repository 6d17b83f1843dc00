import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from nmt.analysis.attention import AttentionMap
from nmt.analysis.roles import profile, rare_among
from nmt.kernels.processor import this_processor

SOURCE = ["▁the", "▁ok", "api", "▁eats", ",", "▁the", "▁cat", "▁too", "</s>"]
SIZE = len(SOURCE)


def looking_at(*keys):
    return np.eye(SIZE)[list(keys)]


def described(kind, weights):
    is_rare = rare_among([SOURCE, ["▁the", "▁cat", "▁eats", "▁too"]])
    (head,) = profile([AttentionMap(SOURCE, SOURCE, {kind: weights[None, None]})], is_rare, is_rare)
    return head


@pytest.mark.parametrize(
    ("kind", "weights", "role"),
    [
        ("encoder", looking_at(0, *range(8)), "previous"),
        ("encoder", looking_at(*range(1, 9), 8), "next"),
        ("encoder", np.eye(SIZE), "itself"),
        ("encoder", looking_at(*[8] * 9), "end"),
        ("encoder", looking_at(*[4] * 9), "punctuation"),
        ("encoder", looking_at(5, 2, 1, 6, 7, 0, 3, 0, 3), "same_word"),
        ("cross", looking_at(*[2] * 9), "rare"),
        ("cross", np.eye(SIZE), "diagonal"),
        ("decoder", looking_at(*[0] * 9), "start"),
    ],
)
def test_a_planted_role_is_found(kind, weights, role):
    head = described(kind, weights)
    assert (head["role"], head[role], head["entropy"]) == (role, 1, pytest.approx(0))


def test_even_attention_has_no_role_even_where_it_has_few_keys():
    causal = np.tri(SIZE) / np.arange(1, SIZE + 1)[:, None]
    assert described("decoder", causal)["role"] == "broad"
    head = described("encoder", np.full((SIZE, SIZE), 1 / SIZE))
    assert (head["role"], head["entropy"], head["distance"]) == (
        "broad",
        pytest.approx(np.log2(9)),
        pytest.approx(80 / 27),
    )


def test_a_head_with_mixed_habits_gets_no_role():
    weights = 0.35 * looking_at(*[8] * 9) + 0.3 * looking_at(*[4] * 9) + 0.35 * looking_at(*[5] * 9)
    assert described("encoder", weights)["role"] is None


def test_ablation_equals_zeroing_the_head(toy_model, toy_heads):
    from nmt.text.lines import read_lines
    from nmt.translation.inference.engine import Engine
    from nmt.translation.model.options import SearchOptions
    from nmt.translation.scoring import bleu

    folder, data = toy_heads
    summary = json.loads((folder / "heads.json").read_text())
    english, german = (list(read_lines(data / f"valid.{language}")) for language in ("en", "de"))

    def measure(engine):
        sources = engine.source.encode(english)
        nll = engine.evaluate(sources, engine.target.encode(german))["nll"]
        translations = engine.target.decode([best.ids for best, *_ in engine.search(sources, SearchOptions(beam=1))])
        return nll, bleu(translations, german)

    whole_nll, whole_bleu = measure(Engine.load(toy_model, exact=True))
    assert (summary["nll"], summary["bleu"]) == pytest.approx((whole_nll, whole_bleu), abs=1e-4)
    for head in summary["heads"]:
        engine = Engine.load(toy_model, exact=True)
        attention = engine.network.attentions()[head["kind"]][head["layer"] - 1]
        with torch.no_grad():
            attention.output.weight[:, (head["head"] - 1) * attention.d_k : head["head"] * attention.d_k] = 0
        nll, score = measure(engine)
        assert head["nll_change"] == pytest.approx(nll - whole_nll, abs=1e-4)
        assert head["bleu_change"] == pytest.approx(score - whole_bleu, abs=1e-4)
    assert any(head["matters"] for head in summary["heads"])


@pytest.mark.skipif(not this_processor(), reason="no int8 kernels")
def test_the_fast_path_loses_the_same_head(toy_model, toy_heads):
    from nmt.analysis import heads
    from nmt.text.lines import read_lines
    from nmt.translation.inference.engine import Engine

    folder, data = toy_heads
    chief = heads.by_importance(json.loads((folder / "heads.json").read_text())["heads"])[0]
    english, german = (list(read_lines(data / f"valid.{language}")) for language in ("en", "de"))
    exact = Engine.load(toy_model, exact=True)
    package, sources = replace(exact.package, verified=frozenset({"int8"})), exact.source.encode(english)
    sample, twice = heads.Sample(sources, [], german), [dict(chief), dict(chief)]
    whole = heads._ablate_for_bleu(Engine(package, exact.hardware), sample, twice, exact=False)

    attention = package.network.attentions()[chief["kind"]][chief["layer"] - 1]
    attention.output.weight.data = attention.output.weight.data.clone()  # off the file's pages, which int8 gives back
    attention.output.weight.data[:, (chief["head"] - 1) * attention.d_k : chief["head"] * attention.d_k] = 0
    without = heads._ablate_for_bleu(Engine(package, exact.hardware), sample, [], exact=False)
    assert [head["bleu_change"] for head in twice] == pytest.approx([without - whole] * 2)


def test_too_few_validation_pairs_name_the_run(cli, toy_model, tmp_path):
    run = shutil.copytree(toy_model, tmp_path / "run")
    for language in ("en", "de"):
        (run / "data" / f"valid.{language}").write_text("Hund\n")
    assert f"{run}: its validation set needs at least two pairs" in cli("heads", "--model", run).stderr


def test_a_large_model_gets_fewer_pairs_and_bleu_for_its_chief_heads(cli, toy_model, tmp_path, monkeypatch):
    from nmt.analysis import heads

    standard, t5_small, t5_base = 24 * 45e6, 144 * 60.5e6, 432 * 223e6
    assert [heads.default_sentences(cost) for cost in (standard, t5_small, t5_base)] == [500, 34, 16]
    monkeypatch.setattr(heads, "LARGE", 0)
    monkeypatch.setattr(heads, "AFFORDABLE", 0)
    result = cli("heads", "--model", toy_model, "--out", tmp_path)
    summary = json.loads((tmp_path / "heads.json").read_text())
    translated = ["bleu_change" in head for head in heads.by_importance(summary["heads"])]
    assert translated[:4] == [True, True, True, False] and sum(translated) == 3
    assert summary["sentences"] == 16 and "on 16 validation pairs" in result.stderr
    assert "BLEU is measured only for the 3 heads" in result.stdout
