"""Subword sampling and token dropout change what training sees, and nothing that is scored."""

import json

import numpy as np
import pytest
import toy

from nmt.folder import read_json, read_tensors
from nmt.text.sequences import Sequences
from nmt.text.subwords import Specials, Subwords
from nmt.translation.model.tokenizer import all_pieces
from nmt.translation.training.pairs import PairBatches
from nmt.translation.training.request import Arguments
from nmt.translation.training.splitting import respelt
from nmt.translation.training.train import train_to_compare

LINES = ["the gardener waters the garden"] * 300 + ["the watering can is ⟦1⟧ 東", "a gardening book"]


@pytest.fixture(scope="module")
def vocabulary():
    return Subwords.learn(LINES, 400, ["⟦1⟧"])


def spellings(vocabulary, half_at, times):
    corpus, pieces = Sequences.from_lists(vocabulary.encode(LINES)), all_pieces(vocabulary)
    return respelt(corpus, pieces, half_at, times, np.random.default_rng(0))


def test_every_spelling_is_the_same_text_and_keeps_placeholders_whole(vocabulary):
    sampled = spellings(vocabulary, 1000, 3)
    assert vocabulary.decode([sampled[row] for row in range(len(sampled))]) == LINES * 3
    assert all("⟦1⟧" in vocabulary.pieces(sampled[300 + copy * len(LINES)]) for copy in range(3))


def test_rare_pieces_are_split_more_often_than_common_ones(vocabulary):
    lengths = spellings(vocabulary, 2, 50).lengths.reshape(50, -1)
    is_split = lengths > [len(ids) for ids in vocabulary.encode(LINES)]
    assert is_split[:, :300].mean() < 0.1 and is_split[:, -1].mean() > 0.5


def test_an_epoch_takes_one_spelling_of_each_pair_in_as_many_batches(vocabulary):
    sampled = spellings(vocabulary, 100, 4)
    batches = PairBatches(sampled, sampled, Specials(), 100, few_shapes=False, spellings=4)
    plans = [batches.plan(np.random.default_rng(epoch)) for epoch in range(5)]
    assert len({len(plan) for plan in plans}) == 1
    rows = np.unique(np.concatenate(plans[0]))
    assert len(set(rows % len(LINES))) == len(rows) > 0.9 * len(LINES) and set(rows // len(LINES)) == {0, 1, 2, 3}


def test_a_noisy_run_resumes_exactly_and_logs_the_true_nll(toy_data, tmp_path, stop_at_step):
    noise = {"subword_sampling": 500, "token_dropout": 0.2, "consistency": 1, "steps": 12, "validations": 1}
    arguments = Arguments(data=[toy_data], overrides=toy.TINY | noise)
    whole = train_to_compare(arguments, tmp_path / "whole")
    with stop_at_step(5), pytest.raises(KeyboardInterrupt):
        train_to_compare(arguments, tmp_path / "broken")
    broken = train_to_compare(arguments, tmp_path / "broken")
    ours, theirs = (read_tensors(run / "model.safetensors")[0] for run in (whole, broken))
    assert all(ours[name].equal(theirs[name]) for name in ours)
    logged = read_json(whole / "results.json")["valid"]["nll"]
    assert logged == pytest.approx(json.loads((whole / "metrics.jsonl").read_text())["valid_nll"], rel=0.02)
