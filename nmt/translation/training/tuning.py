"""At the end of training: the fastest way to run the model on a CPU that costs it no quality."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt.kernels.processor import this_processor
from nmt.text.sequences import Sequences
from nmt.translation.backends.routes import int8_route
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model import stored
from nmt.translation.model.shortlist import SHORTLIST, Shortlist
from nmt.translation.model.transformer import Transformer
from nmt.translation.scoring import bleu

log = logging.getLogger(__name__)

MOST_BLEU_LOST = 0.2
COMMON_PER_WIDTH = 8  # pieces for each unit of d_model: then their logits are a quarter of a two-block decoder's work
FEWEST_COMMON = 1536  # with 1,024, the small preset lost 0.2 validation BLEU
LINKS = 32  # of each source piece
WIDENINGS = (1, 2, 4)
MOST_SHARE = 0.6  # of the vocabulary; a wider shortlist would save too little


def tune(
    folder: Path,
    decoding: dict[str, Any],
    pairs: tuple[Sequences, Sequences],
    validation: tuple[list[str], list[str]],
    exact_bleu: Mapping[int, float],
) -> list[dict[str, float]]:
    """Try ever wider shortlists, then none, then give up int8. `exact_bleu` is the float path's, for each beam.

    The choice goes to the folder's shortlist file and to `decoding["int8"]`. Returns what was tried.
    """
    parts, processor, tried = stored.load(folder), this_processor(), []
    (folder / SHORTLIST).unlink(missing_ok=True)
    if not (processor and isinstance(parts.model, Transformer)):
        return []
    parts.config["decoding"], (sources, references) = decoding, validation
    for size in [*_sizes(parts), None]:
        shortlist = Shortlist.learn(pairs, parts.source, parts.target, *size) if size else None
        translator = Translator(Engine(parts, int8_route(parts, shortlist, processor)))
        lost = max(exact - bleu(translator.translate(sources, beam), references) for beam, exact in exact_bleu.items())
        tried.append({"common_pieces": size[0] if size else len(parts.target), "bleu_lost": lost})
        decoding["int8"] = lost <= MOST_BLEU_LOST
        if decoding["int8"]:
            if shortlist:
                shortlist.save(folder / SHORTLIST)
            log.info(f"On a CPU it will use int8{' and a shortlist' if shortlist else ''}: BLEU {0 - lost:+.2f}")
            break
    else:
        log.info(f"On a CPU it will use float32, since int8 loses {lost:.2f} BLEU")
    return tried


def _sizes(parts: stored.Stored) -> list[tuple[int, int]]:
    """Common pieces and links of the shortlists to try."""
    common = max(COMMON_PER_WIDTH * parts.settings.d_model, FEWEST_COMMON)
    return [(times * common, times * LINKS) for times in WIDENINGS if times * common <= MOST_SHARE * len(parts.target)]
