"""Decoding on a GPU: the graphed step beside the same model run eagerly, and beside `transformers` at the same size."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.decode_material import BEAMS, Text, models, percent_same, split
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup, log
from benchmarks.timing import in_turn
from nmt.text.sequences import Sequences
from nmt.text.subwords import BOS, EOS, PAD
from nmt.translation.backends.eager import Eager
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.options import SearchOptions
from nmt.translation.scoring import bleu

# Sentences at a time, and how many are timed. Nothing is cached, so the test set may be repeated.
LOADS = {"large batches": (None, 4000), "32 at a time": (32, 500), "one at a time": (1, 30)}
PEER_ROWS = 2048  # sentences times beams, as in our own large batches

Ids = list[list[int]]


def cuda(setup: Setup) -> Iterator[Row]:
    if not torch.cuda.is_available():
        log.info("No CUDA GPU, so the cuda part is left out.")
        return
    for folder in models(setup):
        yield from compare(folder, split(setup, "public_test"), setup.scale)


def compare(folder: Path, text: Text, scale: float) -> Iterator[Row]:
    ours, exact = Engine.load(folder), Engine.load(folder, exact=True)
    eager = Engine(exact.package, exact.hardware, Eager(copy.deepcopy(exact.network).to(exact.hardware.dtype)))
    generate = marian_generation(exact)
    encoded = ours.source.encode(text.sources)
    for search, beam in BEAMS.items():
        reference = Translator(exact).translate(text.sources, beam)
        sides = [partial(Translator(engine).translate, text.sources, beam) for engine in (ours, eager)]
        measures = [
            Measure(
                len(lines) / seconds,
                {"bleu": bleu(lines, text.references), "float_bleu": bleu(reference, text.references)}
                | {"percent_as_float": percent_same(lines, reference)},
            )
            for seconds, lines in in_turn(sides, rounds=2)
        ]
        yield Row(f"{folder.name}, {search}, text to text", "sentences/s", measures[0], measures[1], "eager torch")

        for load, (batch_size, count) in LOADS.items():
            sources = [encoded[row % len(encoded)] for row in range(max(int(count * scale), 2))]
            lengths = np.array(
                [len(ranked[0].ids) + 1 for ranked in ours.search(sources, SearchOptions(beam=beam), batch_size)]
            )
            runs = [partial(engine.search, sources, SearchOptions(beam=beam), batch_size) for engine in (ours, eager)]
            timed = in_turn([*runs, partial(generate, sources, lengths, beam, batch_size)], rounds=2)
            graphed, *peers = (Measure(len(sources) / seconds) for seconds, _ in timed)
            for name, peer in zip(("eager torch", "transformers"), peers, strict=True):
                yield Row(f"{folder.name}, {search}, ids to ids, {load}", "sentences/s", graphed, peer, name)


def marian_generation(engine: Engine) -> Callable[[Ids, np.ndarray, int, int | None], list]:
    """Its weights are random, so each batch is made to stop at the mean length of our translations. That favours it."""
    from transformers import MarianConfig, MarianMTModel

    spec = engine.package.spec
    config = MarianConfig(
        vocab_size=max(len(engine.source), len(engine.target)),  # its beam search needs both to be of one size
        share_encoder_decoder_embeddings=spec.shared_embeddings,
        d_model=spec.d_model,
        encoder_layers=spec.encoder_layers,
        decoder_layers=spec.decoder_layers,
        encoder_attention_heads=spec.encoder_heads,
        decoder_attention_heads=spec.decoder_heads,
        encoder_ffn_dim=spec.d_ff,
        decoder_ffn_dim=spec.d_ff,
        activation_function="relu",
        pad_token_id=PAD,
        decoder_start_token_id=BOS,
        eos_token_id=None,
        forced_eos_token_id=None,
    )
    model = MarianMTModel(config).to(engine.hardware.device, engine.hardware.dtype).eval()

    @torch.no_grad()
    def generate(sources: Ids, lengths: np.ndarray, beam: int, batch_size: int | None) -> list:
        sequences, results = Sequences.from_lists(sources), []
        order, size = np.argsort(sequences.lengths), batch_size or PEER_ROWS // beam
        for rows in np.split(order, range(size, len(order), size)):
            source = torch.as_tensor(sequences.padded(rows, EOS), device=engine.hardware.device)
            options = {"num_beams": beam, "max_length": 1 + round(lengths[rows].mean()), "do_sample": False}
            results += model.generate(source, attention_mask=source != PAD, **options).tolist()
        return results

    return generate
