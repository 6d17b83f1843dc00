"""The search, on a made-up model."""

import dataclasses
from itertools import product

import numpy as np
import pytest
import torch

from nmt.decoding.eager import EagerDecoder
from nmt.decoding.loops import has_loop
from nmt.decoding.search import search
from nmt.text.subwords import BOS, EOS, Specials

CPU = torch.device("cpu")


@dataclasses.dataclass
class Prefixes:
    rows: list[tuple[int, ...]]

    def select(self, rows):
        self.rows = [self.rows[row] for row in rows]


class Fake:
    """What comes next is a fixed random function of the source and of all that came before."""

    def __init__(self, size, favourite=None):
        self.size, self.favourite = size, favourite

    def after(self, prefix):
        logits = np.random.default_rng(prefix).normal(size=self.size) * 2
        if self.favourite:
            logits[self.favourite(prefix)] += 50
        return torch.tensor(logits).float().log_softmax(-1)

    def start(self, source, beam):
        return Prefixes([(int(sentence[0]),) for sentence in source for _ in range(beam)])

    def step(self, tokens, state):
        state.rows = [(*prefix, int(token)) for prefix, token in zip(state.rows, tokens, strict=True)]
        return torch.stack([self.after(prefix) for prefix in state.rows])


def run(model, seeds, limit, beam, **options):
    return search(
        EagerDecoder(model, CPU, Specials()), np.array(seeds)[:, None], np.full(len(seeds), limit), beam, **options
    )


def test_one_beam_is_greedy():
    fake, seeds = Fake(9), list(range(30))
    for seed, (found,) in zip(seeds, run(fake, seeds, 6, 1, may_loop=[True] * 30), strict=True):
        ids = [int(fake.after((seed, BOS))[EOS + 1 :].argmax()) + EOS + 1]
        while len(ids) < 6 and (best := int(fake.after((seed, BOS, *ids))[EOS:].argmax()) + EOS) != EOS:
            ids.append(best)
        assert found.ids == ids


@pytest.mark.parametrize("length_penalty", [0.0, 1.0])
def test_a_wide_beam_is_exhaustive(length_penalty):
    fake, seeds = Fake(7), [1, 2, 3]

    def score(seed, ids):
        steps = (float(fake.after((seed, BOS, *ids[:at]))[token]) for at, token in enumerate((*ids, EOS)))
        return sum(steps) / (len(ids) + 1) ** length_penalty

    everything = [ids for length in (1, 2, 3) for ids in product([4, 5, 6], repeat=length)]
    results = run(fake, seeds, 3, 40, length_penalty=length_penalty, may_loop=[True] * 3)
    for seed, found in zip(seeds, results, strict=True):
        ranked = sorted(everything, key=lambda ids: -score(seed, ids))
        assert [tuple(hypothesis.ids) for hypothesis in found] == ranked
        assert [hypothesis.score for hypothesis in found] == pytest.approx([score(seed, ids) for ids in ranked], 1e-5)


@pytest.mark.parametrize("beam", [2, 4])
def test_a_sure_translation_outlasts_the_poor_ones_that_end_before_it(beam):
    sure = list(range(4, 16))
    fake = Fake(
        16, lambda prefix: (*sure, EOS)[len(prefix) - 2] if list(prefix[2:]) == sure[: len(prefix) - 2] else EOS
    )
    assert [found[0].ids for found in run(fake, range(10), 20, beam)] == [sure] * 10


def test_a_sentence_ends_alike_in_any_batch():
    fake, seeds = Fake(7), range(200)
    alone = [run(fake, [seed], 12, 2)[0] for seed in seeds]
    assert run(fake, seeds, 12, 2) == alone


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("favourite", range(EOS + 1))
def test_a_translation_is_never_empty_and_holds_no_special_token(beam, favourite):
    for found in run(Fake(9, lambda prefix: favourite), [1, 2], 5, beam)[0]:
        assert 1 <= len(found.ids) <= 5 and min(found.ids) > EOS


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("period", [1, 2, 5])
def test_a_loop_is_broken_unless_the_source_has_one(beam, period):
    fake = Fake(40, lambda prefix: 4 + len(prefix) % period)
    watched, exempt = (found[0].ids for found in run(fake, [1, 1], 20, beam, may_loop=[False, True]))
    assert has_loop(exempt) and not has_loop(watched)
    if beam == 1:
        assert watched[: 3 * period - 1] == exempt[: 3 * period - 1]  # saying it twice is free


def test_a_digit_may_come_five_times():
    (found,) = run(Fake(40, lambda _: 4), [1], 20, 1, digits=[4])
    assert found[0].ids[:5] == [4] * 5 and found[0].ids[5:6] != [4]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [([7, 7], False), ([5, 7, 7, 7], True), ([4, 5, 4, 5, 4], False), ([9, 4, 5, 4, 5, 4, 5], True), ([], False)],
)
def test_has_loop(ids, expected):
    assert has_loop(ids) == expected
