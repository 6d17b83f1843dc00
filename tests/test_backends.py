"""Every backend against the eager one, for every variant of the spec that it claims."""

import dataclasses
import typing

import numpy as np
import pytest
import torch
from processor_kinds import FIRST_AND_LAST, named
from random_models import SIZE, VARIANTS, padded, random_model, random_sources, spec_of, with_random_weights

from nmt.decoding.search import search
from nmt.kernels.processor import processors, this_processor
from nmt.text.sequences import Sequences
from nmt.translation.backends.eager import Eager
from nmt.translation.backends.graphed import CudaGraphs
from nmt.translation.inference.engine import Engine
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.spec import Spec

needs_kernels = pytest.mark.skipif(not this_processor(), reason="there are no kernels for this processor")
if this_processor():
    from nmt.translation.backends import int8


def claimed_by(backend):
    return [variant for variant in VARIANTS if not spec_of(variant).beyond(backend.supports)]


def found_by(backend, spec, sources, beam):
    limits = np.array([len(ids) + 2 for ids in sources])
    with backend.decoder() as decoder:
        return search(decoder, padded(sources, spec), limits, beam, prompt=[spec.bos_id])


def assert_same(found, expected):
    assert [[one.ids for one in ranked] for ranked in found] == [[one.ids for one in ranked] for ranked in expected]
    scores = [one.score for ranked in expected for one in ranked]
    assert [one.score for ranked in found for one in ranked] == pytest.approx(scores, abs=1e-4)


def test_the_variants_hold_every_value_of_every_choice():
    for name in spec_of("post-norm").variants():
        values = typing.get_args(typing.get_type_hints(Spec)[name]) or (False, True)
        assert {getattr(spec_of(variant), name) for variant in VARIANTS} == set(values), name


def test_a_field_that_a_backend_has_never_heard_of_is_beyond_it():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Later(Spec):
        experts: bool = False

    assert Later(source_size=9, target_size=9).beyond(CudaGraphs.supports) == ["experts = False"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_eager_steps_equal_teacher_forcing(variant):
    network = random_model(variant)
    source = torch.from_numpy(padded(random_sources(4), network.spec))
    target = torch.randint(4, 50, (4, 7), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        state = network.start(source, beam=1)
        stepped = torch.stack([network.step(column, state) for column in target.T], dim=1)
        forced = network.output_layer.log_probabilities(network(source, target))
    torch.testing.assert_close(stepped, forced, atol=1e-4, rtol=0)


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("variant", VARIANTS)
def test_eager_padding_and_batch_mates_change_nothing(variant, beam):
    spec, eager, sources = spec_of(variant), Eager(random_model(variant)), random_sources(5)
    together = found_by(eager, spec, sources, beam)
    assert_same(together, [found_by(eager, spec, [ids], beam)[0] for ids in sources])
    assert not {piece for ranked in together for one in ranked for piece in one.ids} & set(spec.specials)


class Replayed:
    """Holds a step to what a CUDA graph needs: arguments of one shape mean the same tensors at the same addresses."""

    def __init__(self, step):
        self.step, self.layouts = step, {}

    def __call__(self, *arguments):
        layout = [(tensor.data_ptr(), tensor.shape) for tensor in torch.utils._pytree.tree_leaves(self.step.slots)]
        assert self.layouts.setdefault(tuple(argument.shape for argument in arguments), layout) == layout
        return self.step(*(argument.clone() for argument in arguments))


@pytest.mark.parametrize("variant", claimed_by(CudaGraphs))
def test_the_graphed_step_equals_the_eager_one(variant):
    network = random_model(variant)
    if torch.cuda.is_available():
        graphed = CudaGraphs(network.cuda(), torch.float32)
    else:
        graphed = CudaGraphs(network, torch.float32, Replayed)
    for count, longest, beam in [(3, 6, 1), (11, 20, 3), (3, 6, 1), (9, 12, 1)]:
        arguments = network.spec, random_sources(count, longest), beam
        assert_same(found_by(graphed, *arguments), found_by(Eager(network), *arguments))


def some_pieces(spec):
    """A third of the pieces are common, and every source piece brings in three others."""
    linked = [[20 + (id_ * k) % 39 for k in (1, 3, 7)] for id_ in range(SIZE)]
    return Shortlist(np.array([spec.eos_id, *range(4, 20)]), Sequences.from_lists([sorted({*ids}) for ids in linked]))


def int8_cases():
    if not this_processor():
        return []
    return [(variant, this_processor()) for variant in claimed_by(int8.Int8)] + [("post-norm", processors()[-1])]


@pytest.mark.parametrize(("variant", "processor"), int8_cases())
def test_int8_scores_are_the_eager_ones_over_the_shortlist(variant, processor):
    network, sources = random_model(variant), random_sources(6, longest=20)
    spec, shortlist = network.spec, some_pieces(network.spec)
    for ids, ranked in zip(sources, found_by(int8.Int8(network, shortlist, processor), spec, sources, 3), strict=True):
        source = [*ids, spec.eos_id]
        allowed = sorted({*shortlist.common.tolist(), *(piece for id_ in source for piece in shortlist.linked[id_])})
        for hypothesis in ranked:
            target = [*hypothesis.ids, spec.eos_id]
            with torch.no_grad():
                hidden = network.predict(torch.tensor([source]), torch.tensor([target]))[0]
                rows = network.output_layer.logits(hidden)[:, allowed].log_softmax(-1)
            expected = np.mean([row[allowed.index(id_)] for row, id_ in zip(rows, target, strict=True)])
            assert hypothesis.score == pytest.approx(expected, abs=0.05)


@needs_kernels
@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("processor", FIRST_AND_LAST, ids=named)
def test_int8_batch_mates_and_earlier_searches_change_not_one_bit(processor, beam, monkeypatch):
    monkeypatch.setattr(int8, "ENCODER_NUMBERS", 64 * 25)  # so that a batch is encoded in several runs
    spec, sources = spec_of("post-norm"), random_sources(23, 40)
    backend = int8.Int8(random_model("post-norm"), some_pieces(spec), processor)

    def found(batch):
        return found_by(backend, spec, batch, beam)

    assert [found([ids])[0] for ids in sources] == found(sources) == found(sources[::-1])[::-1]


@needs_kernels
@pytest.mark.parametrize("source", [[[SIZE, 3]], [[-1, 3]], [[5] * 3000]])
def test_the_kernels_are_never_sent_out_of_bounds(source):
    decoder = int8.Int8(random_model("post-norm"), None, this_processor()).new_decoder()
    with pytest.raises(IndexError, match="too long for the model, or has a piece"):
        decoder.start(np.array(source), 1, 5)


@needs_kernels
def test_the_next_backend_takes_what_one_cannot_express(toy_model, tmp_path, monkeypatch):
    assert isinstance(Engine.load(toy_model, device="cpu").backend, int8.Int8)
    monkeypatch.setattr(int8.Int8, "supports", int8.Int8.supports | {"activation": ("relu",)})
    for name, change in {"gelu": {"activation": "gelu"}, "bilstm": {"architecture": "bilstm"}}.items():
        engine = Engine.load(with_random_weights(toy_model, tmp_path / name, **change), device="cpu")
        assert "int8" in engine.package.verified and isinstance(engine.backend, Eager)
