"""At the end of training: the cheaper arithmetic with which a tagger still gives its own tags."""

import logging
from dataclasses import replace

import numpy as np
import torch

from nmt.tagging.tagger import Tagger, best_tags

log = logging.getLogger(__name__)

MOST_CHANGED = 0.005  # the share of tags; near ties fall either way, so accuracy moves by far less


def verified_precisions(tagger: Tagger, sentences: list[list[str]]) -> frozenset[str]:
    """int8 is for the LSTM layers, and bf16 for a pretrained encoder. `tagger` has the hardware that trained it."""
    in_bf16 = tagger.settings.bert and tagger.hardware.dtype == torch.bfloat16
    exact = tagger
    if in_bf16:
        exact = Tagger(
            tagger.settings, tagger.vocabulary, tagger.vectors, replace(tagger.hardware, dtype=torch.float32)
        )
    encoded = exact.encode(sentences)

    approximations = {}
    if (int8 := tagger.network.with_int8()) is not tagger.network:
        approximations["int8"] = best_tags(int8, encoded)
    if in_bf16:
        approximations["bf16"] = best_tags(tagger.network, tagger.encode(sentences))
    if not approximations:
        return frozenset()

    expected = best_tags(tagger.network, encoded)
    changed = {precision: float(np.mean(tags != expected)) for precision, tags in approximations.items()}
    for precision, share in changed.items():
        if share > MOST_CHANGED:
            log.info(f"It will tag without {precision}, which changes {share:.1%} of the validation tags.")
    return frozenset(precision for precision, share in changed.items() if share <= MOST_CHANGED)
