"""The output layer's low-rank first pass, and its smoothing."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from processor_kinds import FIRST_AND_LAST, named
from random_models import padded, randomised, spec_of

from nmt.decoding.search import search
from nmt.errors import UserError
from nmt.kernels.processor import this_processor
from nmt.layers.embedding import OutputLayer
from nmt.translation.model.sketch import Sketch

needs_kernels = pytest.mark.skipif(not this_processor(), reason="there are no kernels for this processor")
if this_processor():
    from nmt.translation.backends.int8 import Int8

VOCABULARY = 5000
SOURCES = np.random.default_rng(0).integers(4, VOCABULARY, (12, 6)).tolist()


def large(variant):
    return randomised(replace(spec_of(variant), source_size=VOCABULARY, target_size=VOCABULARY))


def found_by(backend, spec, sources=SOURCES, beam=2):
    with backend.decoder() as decoder:
        found = search(decoder, padded(sources, spec), np.full(len(sources), 6), beam, prompt=[spec.bos_id])
    return [ranked[0] for ranked in found]


def test_it_misses_what_lies_outside_the_directions_that_it_learnt():
    torch.manual_seed(0)
    output, sizes = OutputLayer(torch.randn(VOCABULARY, 32)), torch.tensor([3.0] * 12 + [0.03] * 20)
    sketch = Sketch.fit(output, 0.5 + torch.randn(400, 32) * sizes)
    assert sketch.missed(output, 0.5 + torch.randn(100, 32) * sizes) == 0
    assert sketch.missed(output, 0.5 + torch.randn(100, 32) * sizes.flip(0)) > 0.1


@needs_kernels
@pytest.mark.parametrize("variant", ["marian", "flan-t5"])
@pytest.mark.parametrize("processor", FIRST_AND_LAST, ids=named)
@torch.no_grad()
def test_a_sketch_of_a_low_rank_table_changes_no_choice(variant, processor):
    network = large(variant)
    table = network.output_layer.table
    table[:] = torch.randn(VOCABULARY, 10) @ table[:10].clone() * 2
    sketch = Sketch.fit(network.output_layer, torch.randn(400, 32))
    quick, whole = Int8(network, sketch, processor), Int8(network, None, processor)
    # Greedily, since beams are compared by scores that are normalised over the picked pieces alone.
    picked, of_all = ([best.ids for best in found_by(backend, network.spec, beam=1)] for backend in (quick, whole))
    assert picked == of_all
    assert found_by(quick, network.spec) == [found_by(quick, network.spec, [source])[0] for source in SOURCES]


@needs_kernels
@torch.no_grad()
def test_a_huge_channel_before_the_output_layer_costs_int8_nothing():
    network = large("flan-t5")
    network.decoder_norm.weight[3] *= 300
    network.output_layer.table[:, 3] /= 300
    errors = []
    for source, best in zip(SOURCES, found_by(Int8(network, None, this_processor()), network.spec), strict=True):
        source, target = (torch.tensor([[*ids, network.spec.eos_id]]) for ids in (source, best.ids))
        exact = network.output_layer.log_probabilities(network.predict(source, target)).gather(2, target[..., None])
        errors.append(abs(best.score - float(exact.mean())))
    assert np.mean(errors) < 0.02


def test_a_sketch_of_another_model_is_refused(tmp_path):
    Sketch.fit(OutputLayer(torch.randn(50, 32)), torch.randn(100, 32)).save(tmp_path / "sketch")
    assert Sketch.load(tmp_path / "sketch", spec_of("t5")).down.shape == (12, 32)
    with pytest.raises(UserError, match="does not fit the model"):
        Sketch.load(tmp_path / "sketch", spec_of("odd sizes"))
