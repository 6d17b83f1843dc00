"""The gpu suite: training beside a plain bf16 loop around torch's nn.Transformer, at the same size and data."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.job import open_corpus
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from benchmarks.timing import in_turn
from benchmarks.train_runs import excerpt
from nmt.errors import UserError
from nmt.hardware import Hardware
from nmt.layers.positions import sinusoids
from nmt.text.subwords import BOS, PAD, Specials
from nmt.training.update import Updater
from nmt.translation.data.prepare import Prepared, prepare
from nmt.translation.training.pairs import PairBatches
from nmt.translation.training.settings import PRESETS, TranslationSettings, fitted
from nmt.translation.training.task import TranslationTask
from nmt.translation.training.train import untrained

CASES: dict[str, tuple[str, dict[str, object]]] = {
    "standard, 2,048 tokens a batch": ("standard", {"batch_tokens": 2048}),
    "standard, 16,384 tokens a batch": ("standard", {"batch_tokens": 16384}),
    "base, 4 x 6,250 tokens a batch": ("base", {}),
}
RATE, WARMUP_STEPS = 5e-4, 100
MOST_PAIRS, VALID_PAIRS = 30_000, 100  # so that an epoch takes seconds, whatever the corpus
SECONDS = 20  # a case gets two rounds, and more if they fit into this

Epoch = Callable[[], float]  # trains for one epoch, and returns its last loss a token


def training(setup: Setup) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise UserError("The gpu suite needs a CUDA GPU.")
    peak = peak_flops()
    corpus = excerpt(setup.data, setup.work / "corpus", round(MOST_PAIRS * min(setup.scale, 1)), VALID_PAIRS)
    for name, (preset, overrides) in CASES.items():
        data, settings = material(corpus, preset, overrides, setup.work)
        # The first round records graphs and fills caches, so the faster one is a later one.
        with Hardware.choose().in_use():
            timed = in_turn([ours(data, settings), plain(data, settings)], rounds=2, seconds=SECONDS * setup.scale)
        tokens, flops = len(data.train[1].ids) + len(data.train[1]), flops_an_epoch(data, settings)
        measures = [
            Measure(tokens / seconds, {"percent_of_peak": 100 * flops / seconds / peak, "peak_tflops": peak / 1e12})
            for seconds, _ in timed
        ]
        for measure, (_, loss) in zip(measures, timed, strict=True):
            measure.details["loss"] = loss  # type: ignore[index]
        yield Row(name, "target tokens/s", measures[0], measures[1], "nn.Transformer")


PARTS = {"training": training}


def material(
    corpus: Path, preset: str, overrides: Mapping[str, object], work: Path
) -> tuple[Prepared, TranslationSettings]:
    settings = PRESETS.load(preset, overrides={"dropout": 0.1, **overrides})
    data = prepare(open_corpus(corpus), settings, work / preset)
    return data, fitted(settings, len(data.train[1]), len(data.train[1].ids), on_cpu=False)


def ours(data: Prepared, settings: TranslationSettings) -> Epoch:
    hardware = Hardware.choose()
    package = untrained("source", "target", data, settings)
    task = TranslationTask(package, data, settings, hardware, "cuda")
    update = Updater(package.network.to(hardware.device), task, settings, hardware)
    return partial(_epoch, lambda batches, rate: update(batches, rate).loss, task, settings, [0])


def plain(data: Prepared, settings: TranslationSettings) -> Epoch:
    """With all that such a loop usually has: autocast, fused attention and Adam, and batches with little padding."""
    assert settings.batch_tokens
    model = PlainTransformer(settings, len(data.source), len(data.target)).cuda()
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98), fused=True)
    pairs = PairBatches(*data.train, Specials(), settings.batch_tokens, few_shapes=False)

    def update(batches: list[tuple[int, np.ndarray]], rate: float) -> Tensor:
        for _, examples in batches:
            source, target = (tensor.cuda(non_blocking=True) for tensor in pairs.batch(examples, 1).tensors)
            with torch.autocast("cuda", torch.bfloat16):
                logits = model(source, nn.functional.pad(target[:, :-1], (1, 0), value=BOS)).flatten(0, 1)
                loss = nn.functional.cross_entropy(
                    logits, target.flatten(), ignore_index=PAD, label_smoothing=settings.label_smoothing
                )
            (loss / len(batches)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), settings.clip_norm)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return partial(_epoch, update, pairs, settings, [0])


def _epoch(
    update: Callable[..., float | Tensor], pairs: PairBatches, settings: TranslationSettings, steps: list[int]
) -> float:
    numbered, losses = list(enumerate(pairs.plan(np.random.default_rng(steps[0])), steps[0] * settings.accumulate)), []
    for first in range(0, len(numbered), settings.accumulate):
        steps[0] += 1
        losses.append(update(numbered[first : first + settings.accumulate], RATE * min(1, steps[0] / WARMUP_STEPS)))
    return float(sum(losses)) / len(losses)  # reading it waits for the GPU


class PlainTransformer(nn.Module):
    def __init__(self, settings: TranslationSettings, source_size: int, target_size: int) -> None:
        super().__init__()
        width, dropout = settings.d_model, settings.dropout or 0.0
        self.target = nn.Embedding(target_size, width)
        self.source = self.target if settings.joint_vocab else nn.Embedding(source_size, width)
        for table in (self.source, self.target):
            nn.init.normal_(table.weight, std=width**-0.5)
        layers = settings.encoder_layers, settings.decoder_layers
        self.transformer = nn.Transformer(
            width, settings.encoder_heads, *layers, settings.d_ff, dropout, batch_first=True
        )
        self.positions = sinusoids(settings.max_pieces + 1, width).cuda()

    def forward(self, source: Tensor, target_in: Tensor) -> Tensor:
        def embed(table: nn.Embedding, ids: Tensor) -> Tensor:
            return table(ids) * math.sqrt(table.embedding_dim) + self.positions[: ids.size(1)]

        hidden = self.transformer(
            embed(self.source, source),
            embed(self.target, target_in),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(target_in.size(1), source.device),
            src_key_padding_mask=source == PAD,
            memory_key_padding_mask=source == PAD,
            tgt_is_causal=True,
        )
        return hidden @ self.target.weight.T


def flops_an_epoch(data: Prepared, settings: TranslationSettings) -> float:
    """Six operations for each weight that a real token meets, forward and backward. Padding counts for nothing."""
    square, feed_forward = settings.d_model**2, 2 * settings.d_model * settings.d_ff
    for_source = settings.encoder_layers * (4 * square + feed_forward) + settings.decoder_layers * 2 * square
    for_target = settings.decoder_layers * (6 * square + feed_forward) + settings.d_model * len(data.target)
    source, target = (len(side.ids) + len(side) for side in data.train)
    return 6 * (source * for_source + target * for_target)


def peak_flops() -> float:
    """What the card reaches on one large bf16 product."""
    size, repeats = 8192, 10
    matrix = torch.randn(size, size, device="cuda", dtype=torch.bfloat16)

    def multiply() -> None:
        for _ in range(repeats):
            matrix @ matrix
        torch.cuda.synchronize()

    return 2 * size**3 * repeats / in_turn([multiply], rounds=3)[0][0]
