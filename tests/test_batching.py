import numpy as np
import pytest
import torch

from nmt.text.batching import coarse
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS, PAD, Specials
from nmt.translation.model.spec import Spec
from nmt.translation.training.pairs import PairBatches
from nmt.translation.training.sampling import Proposal


def test_padding_ends_each_sequence_and_fills_up_with_zeros():
    sequences = Sequences.from_lists([[5, 6], [], [7, 8, 9]])
    assert sequences.padded(np.array([2, 1, 0]), EOS).tolist() == [[7, 8, 9, EOS], [EOS, 0, 0, 0], [5, 6, EOS, 0]]


def test_coarse_widths():
    assert coarse(np.array([1, 8, 9, 16, 17, 33, 251])).tolist() == [8, 8, 10, 16, 20, 40, 256]


@pytest.mark.parametrize("few_shapes", [False, True])
def test_an_epoch_has_every_pair_once_within_the_token_limit(few_shapes):
    random = np.random.default_rng(0)
    sides = [Sequences.from_lists([[row + 4] * random.integers(1, 30) for row in range(2000)]) for _ in range(2)]
    pairs = PairBatches(*sides, Specials(), tokens=256, few_shapes=few_shapes)
    batches = [pairs.batch(examples, 1) for examples in pairs.plan(random)]

    seen = [(s[0].item(), t[0].item()) for batch in batches for s, t in zip(*batch.tensors, strict=True) if t[0] != PAD]
    assert sorted(seen) == [(row + 4, row + 4) for row in range(2000)]
    assert sum(batch.tokens for batch in batches) == len(sides[1].ids) + 2000
    assert max(tensor.numel() for batch in batches for tensor in batch.tensors) <= 256
    assert (len({tensor.shape for batch in batches for tensor in batch.tensors}) <= 9) == few_shapes


def test_the_proposal_favours_the_translations_of_a_batchs_words():
    sources, targets = [[10, 11], [10, 12], [11, 12], [13]] * 5, [[20, 21], [24, 22], [21, 22], [23]] * 5
    pairs = Sequences.from_lists(sources), Sequences.from_lists(targets)
    weights = Proposal(pairs, Spec(source_size=30, target_size=30))(torch.tensor([[10]]))
    assert set(weights.topk(2).indices.tolist()) == {20, 24}
    assert weights.min() > 0
