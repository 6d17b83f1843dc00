"""Made-up sentences, in place of the corpus that a pretrained model does not bring, and the sketch learnt from them."""

import numpy as np
import torch
from torch import Tensor

from nmt.decoding.search import search
from nmt.kernels.processor import Processor
from nmt.progress import bar
from nmt.text.sequences import Sequences
from nmt.translation.backends.base import Backend
from nmt.translation.model.package import Package
from nmt.translation.model.prompts import UNDETERMINED, Prompts
from nmt.translation.model.sketch import Sketch

SKETCH_ABOVE = 1 << 23  # weights in the output layer; a smaller one is quicker without
MOST_MISSED = 0.003  # of the probability
SENTENCES_AT_ONCE = 8  # they share a pair of languages
STATES_A_DIMENSION = 5
RANDOM_SHARE = 0.3  # of a probe's pieces are swapped for any others, so that the model writes all kinds of words

# Whatever a model's source language, these reach all of its layers.
PROBES = [
    "The harbour authority will reopen the northern pier on 14 March, weather permitting.",
    "Nobody had told her that the last bus left at half past nine.",
    "Profits at the family firm fell by 3.5 percent, although it sold more bicycles than ever.",
    "Could you send me the signed contract before the meeting?",
    "Researchers in Lisbon have found traces of the same fungus in drinking water.",
    "If the file already exists, choose another name or delete it first.",
    "“We were lucky,” the goalkeeper admitted after a scrappy second half.",
    "The court ruled that tenants need not pay for repairs that they did not cause.",
    "Stir the onions until they are soft, then add the lentils and two cups of stock.",
    "My grandfather kept bees, and the whole village knew his honey.",
    "Several ministers have threatened to resign unless the bill is withdrawn.",
    "Take one tablet in the morning, and call your doctor if the pain gets worse.",
    "What would you have done in his place?",
    "The exhibition traces how wool, salt and timber made the valley rich.",
    "Thick fog kept hundreds of passengers waiting at the airport overnight.",
    "She doubts that the new software will save anyone much time.",
]


@torch.no_grad()
def learnt_sketch(package: Package, processor: Processor) -> Sketch | None:
    """None if it would not pay, or misses too much on probes that it has not learnt from."""
    from nmt.translation.backends.int8 import Int8

    output, width = package.network.output_layer, package.spec.d_model
    if output.table.numel() < SKETCH_ABOVE:
        return None
    backend, random = Int8(package.network, None, processor), np.random.default_rng(0)
    probes = package.tokenizer.source.encode(PROBES)

    def states(sentences: list[list[int]], count: int) -> Tensor:
        found: list[Tensor] = []
        with bar(description="Sketching the output layer", total=count, unit=" pieces") as progress:
            while (missing := count - sum(map(len, found))) > 0:
                found.append(_states(package, backend, sentences, random))
                progress.update(min(len(found[-1]), missing))
        return torch.cat(found)

    learnt_from, held_out = states(probes[4:], STATES_A_DIMENSION * width), states(probes[:4], width)
    if not learnt_from.isfinite().all():
        return None
    sketch = Sketch.fit(output, learnt_from)
    return sketch if sketch.missed(output, held_out) <= MOST_MISSED else None


def _states(package: Package, backend: Backend, probes: list[list[int]], random: np.random.Generator) -> Tensor:
    """The last hidden states [pieces, d_model] as it translates some varied probes, between any of its languages."""
    pad, _, bos, eos = package.spec.specials
    ordinary = np.setdiff1d(np.arange(package.spec.source_size), package.spec.specials)
    sources = Sequences.from_lists([probes[row] for row in random.integers(len(probes), size=SENTENCES_AT_ONCE)])
    swapped = random.random(len(sources.ids)) < RANDOM_SHARE
    sources.ids[swapped] = random.choice(ordinary, swapped.sum())
    prompts = package.prompts or Prompts(sources={}, targets={})
    languages = (random.choice(list(side) or [UNDETERMINED]) for side in (prompts.sources, prompts.targets))
    source_prefix, target_prefix = prompts.prefixes(*languages)

    rows, sources = np.arange(len(sources)), sources.prefixed(source_prefix)
    source = sources.padded(rows, eos, pad=pad)
    with backend.decoder() as decoder:
        found = search(decoder, source, 2 * sources.lengths, 1, prompt=[bos, *target_prefix])
    targets = Sequences.from_lists([ranked[0].ids if ranked else [] for ranked in found]).prefixed(target_prefix)
    target = torch.as_tensor(targets.padded(rows, eos, pad=pad))
    hidden = package.network.predict(torch.as_tensor(source), target)[:, len(target_prefix) :]
    return hidden[target[:, len(target_prefix) :] != pad]
