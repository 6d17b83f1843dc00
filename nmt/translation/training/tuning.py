"""At the end of training: the fastest ways to run the model that cost no quality, and the search that scores best."""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import torch

from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.progress import bar
from nmt.text.sequences import Sequences
from nmt.translation.backends.base import Backend
from nmt.translation.backends.graphed import CudaGraphs
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.package import Package
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.scoring import bleu
from nmt.translation.training.lexicon import learn_shortlist

log = logging.getLogger(__name__)

SEARCHES = [(1, 1.0), (4, 1.0), (4, 1.4), (8, 1.0)]  # beams and length penalties, cheapest first
MOST_BLEU_LOST = 0.2
COMMON_PER_WIDTH = 8  # pieces for each unit of d_model: then their logits are a quarter of a two-block decoder's work
FEWEST_COMMON = 1536  # with 1,024, the small preset lost 0.2 validation BLEU
LINKS = 32  # of each source piece
WIDENINGS = (1, 2, 4)
MOST_SHARE = 0.6  # of the vocabulary; a wider shortlist would save too little

Text = tuple[list[str], list[str]]  # sources and references
Pairs = tuple[Sequences, Sequences]
Trials = list[dict[str, Any]]  # for results.json


def choose_search(engine: Engine, text: Text) -> tuple[SearchOptions, Trials]:
    """The best search, and all that was tried."""
    translator, (sources, references) = Translator(engine), text
    scores = {}
    for beam, length_penalty in bar(SEARCHES, "Choosing the beam"):
        translations = translator.translate(sources, beam, length_penalty=length_penalty)
        scores[SearchOptions(beam=beam, length_penalty=length_penalty)] = bleu(translations, references)
    best = max(scores, key=scores.__getitem__)
    log.info(f"Best on validation, and now the default: beam {best.beam}, length penalty {best.length_penalty}")
    return best, [asdict(search) | {"bleu": score} for search, score in scores.items()]


@dataclass(frozen=True)
class Check:
    """Holds a backend to the float path."""

    package: Package
    hardware: Hardware
    text: Text
    exact_bleu: Mapping[int, float]  # for each beam
    slack: float = 1.0  # times the BLEU that may be lost

    @classmethod
    def at(cls, beams: Iterable[int], package: Package, hardware: Hardware, text: Text, slack: float = 1.0) -> Self:
        exact, (sources, references) = Translator(Engine(package, hardware)), text
        scores = {beam: bleu(exact.translate(sources, beam), references) for beam in beams}
        return cls(package, hardware, text, scores, slack)

    def bleu_lost(self, backend: Backend) -> float:
        translator, (sources, references) = Translator(Engine(self.package, self.hardware, backend)), self.text
        return max(
            exact - bleu(translator.translate(sources, beam), references) for beam, exact in self.exact_bleu.items()
        )


def choose_fast_paths(check: Check, pairs: Pairs, parent: Package | None = None) -> tuple[Package, Trials]:
    """The package with the precisions that pass the check, and the narrowest shortlist that does."""
    package, trials = _choose_int8(check, pairs, parent)
    on_a_gpu = check.hardware.device.type == "cuda" and check.hardware.dtype == torch.bfloat16
    if on_a_gpu and not package.spec.beyond(CudaGraphs.supports):
        lost = check.bleu_lost(CudaGraphs(package.network, torch.bfloat16))
        trials.append({"precision": "bf16", "bleu_lost": lost})
        if lost <= check.slack * MOST_BLEU_LOST:
            package = replace(package, verified=package.verified | {"bf16"})
        log.info(
            f"On a GPU it will use {'bf16' if 'bf16' in package.verified else 'float32'}: bf16 loses {lost:.2f} BLEU"
        )
    return package, trials


def _choose_int8(check: Check, pairs: Pairs, parent: Package | None) -> tuple[Package, Trials]:
    package, processor = replace(check.package, verified=frozenset(), shortlist=None), this_processor()
    if not processor:
        return package, []
    from nmt.translation.backends.int8 import Int8

    if package.spec.beyond(Int8.supports):
        return package, []
    network = package.network if package.network.device.type == "cpu" else copy.deepcopy(package.network).cpu()
    trials = []
    for shortlist in _shortlists(package, pairs, parent):
        lost = check.bleu_lost(Int8(network, shortlist, processor))
        common = len(shortlist.common) if shortlist else package.spec.target_size
        trials.append({"precision": "int8", "common_pieces": common, "bleu_lost": lost})
        if lost <= check.slack * MOST_BLEU_LOST:
            log.info(f"On a CPU it will use int8{' and a shortlist' if shortlist else ''}: BLEU {0 - lost:+.2f}")
            return replace(package, verified=frozenset({"int8"}), shortlist=shortlist), trials
    log.info(f"On a CPU it will use float32, since int8 loses {lost:.2f} BLEU")
    return package, trials


def _shortlists(package: Package, pairs: Pairs, parent: Package | None) -> Iterator[Shortlist | None]:
    """Ever wider ones, and at last none. Validation cannot miss a parent's words, so each must hold all of those."""
    if parent is None or parent.shortlist:
        for common, links in _sizes(package):
            shortlist = learn_shortlist(pairs, package.spec, package.tokenizer, common, links)
            yield parent.shortlist.joined(shortlist) if parent and parent.shortlist else shortlist
    yield None


def _sizes(package: Package) -> list[tuple[int, int]]:
    """Common pieces and links of the shortlists to try."""
    spec = package.spec
    common = max(COMMON_PER_WIDTH * spec.d_model, FEWEST_COMMON)
    return [(times * common, times * LINKS) for times in WIDENINGS if times * common <= MOST_SHARE * spec.target_size]
