"""General text, on which a fine-tuned model should go on translating as its parent does.

The English sentences were written for nmt by a language model. google-t5/t5-base translated them into the others.
"""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt.layers.loss import CrossEntropy
from nmt.layers.low_rank import observing
from nmt.progress import bar
from nmt.text.languages import bare_language, english_name
from nmt.text.lines import read_lines
from nmt.text.sequences import Sequences
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.network import Network
from nmt.translation.model.options import SearchOptions
from nmt.translation.scoring import bleu
from nmt.translation.training.pairs import PairBatches
from nmt.translation.training.task import sample_pairs

log = logging.getLogger(__name__)

TEXTS = Path(__file__).with_name("general")  # a file a language, a sentence a line
HELD_OUT_EVERY = 5
OWN_PIECES = 2500  # of the run's own targets, beside about three times as many of general text
ONLY_OWN_PIECES = 9000
BATCH_TOKENS = 512  # each has a whole row of logits


class GeneralText(NamedTuple):
    protected: list[str]
    held_out: list[str]  # to measure the drift on


def general_text(language: str) -> GeneralText:
    """Empty for a language that has no file."""
    path = TEXTS / f"{bare_language(language)}.txt"
    lines = list(read_lines(path)) if path.exists() else []
    return GeneralText([line for row, line in enumerate(lines) if row % HELD_OUT_EVERY], lines[::HELD_OUT_EVERY])


def protect(network: Network, parent: Engine, pairs: tuple[Sequences, Sequences]) -> None:
    """Whiten the network's low-rank updates by the parent's translations of general text, and by some training `pairs`.

    Without those pairs, the steps would be too long in the directions that only they use.
    """
    general = parent.source.encode(general_text(parent.package.source).protected)
    own = sample_pairs(pairs, 1 + int((OWN_PIECES if general else ONLY_OWN_PIECES) / pairs[1].lengths.mean()))
    sources, targets = ([side[row] for row in range(len(side))] for side in own)
    if general:
        for ids, found in zip(general, parent.search(general, SearchOptions(beam=1)), strict=True):
            if found:
                sources.append(ids)
                targets.append(found[0].ids)
    else:
        log.warning(f"There is no general text in {english_name(parent.package.source)}, so the model may forget more.")

    sides = Sequences.from_lists(sources), Sequences.from_lists(targets)
    batches = PairBatches(*sides, parent.specials, BATCH_TOKENS, False, parent.package.prefixes)
    hardware = parent.hardware
    network.to(hardware.device).eval()
    with observing(network, tokens=int(batches.target.lengths.sum())):
        for examples in bar(batches.plan(np.random.default_rng(0)), "Weighing directions"):
            source, target = (tensor.to(hardware.device) for tensor in batches.batch(examples, 1).tensors)
            with hardware.autocast():
                loss = _loss_of_own_draws(network, network.predict(source, target)[batches.counted(target)])
            loss.backward()


def _loss_of_own_draws(network: Network, hidden: Tensor) -> Tensor:
    """With targets drawn from the model itself, the gradients' second moment is the Fisher information."""
    layer = network.output_layer
    with torch.no_grad():
        cumulative = layer.logits(hidden).softmax(-1).cumsum(-1)
        drawn = torch.searchsorted(cumulative, torch.rand_like(cumulative[:, :1]) * cumulative[:, -1:])[:, 0]
    return CrossEntropy()(layer.scaled(hidden), layer.table, drawn, torch.ones_like(drawn).bool(), bias=layer.bias)


def drift(parent: Engine, child: Engine) -> dict[str, float] | None:
    """How far the child's greedy translations of held-out general text are from the parent's, if there are such."""
    lines = general_text(child.package.source).held_out
    if not lines or (parent.package.source, parent.package.target) != (child.package.source, child.package.target):
        return None
    before, after = (Translator(engine, retry=False).translate(lines, beam=1) for engine in (parent, child))
    unchanged = sum(one == other for one, other in zip(before, after, strict=True))
    return {"sentences": len(lines), "unchanged": unchanged, "bleu_to_parent": bleu(after, before)}
