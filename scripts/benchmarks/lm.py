"""The lm suite: loss for the time, beside a plain torch GPT trained by nanoGPT's recipe for a CPU."""

import math
import time
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

import nmt
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt.folder import RESULTS, read_json
from nmt.hardware import Hardware
from nmt.lm.text import Alphabet
from nmt.progress import bar
from nmt.text.lines import read_text
from nmt.training import memory

PEER = "plain GPT, nanoGPT's CPU recipe"
LAYERS, HEADS, WIDTH, CONTEXT, BATCH, STEPS = 4, 4, 128, 64, 12, 2000
RATE, LAST_RATE, WARMUP_STEPS, DECAY, BETAS = 1e-3, 1e-4, 100, 0.1, (0.9, 0.99)
LONGER_MINUTES = 3


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH, bias=False), nn.LayerNorm(WIDTH, bias=False)
        self.heads_in, self.heads_out = nn.Linear(WIDTH, 3 * WIDTH, False), nn.Linear(WIDTH, WIDTH, False)
        self.wide_in, self.wide_out = nn.Linear(WIDTH, 4 * WIDTH, False), nn.Linear(4 * WIDTH, WIDTH, False)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.heads_in(self.first_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        context = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        x = x + self.heads_out(context.transpose(1, 2).flatten(2))
        return x + self.wide_out(functional.gelu(self.wide_in(self.second_norm(x))))


class GPT(nn.Module):
    def __init__(self, alphabet: int) -> None:
        super().__init__()
        self.characters, self.positions = nn.Embedding(alphabet, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH, bias=False))
        for name, matrix in self.named_parameters():
            if matrix.dim() == 2:
                nn.init.normal_(matrix, std=0.02 / (math.sqrt(2 * LAYERS) if "_out" in name else 1))

    def forward(self, windows: Tensor) -> Tensor:
        """The mean NLL of [batch, CONTEXT + 1] characters."""
        logits = self.blocks(self.characters(windows[:, :-1]) + self.positions.weight) @ self.characters.weight.T
        return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def train_gpt(text: str, test_size: int, steps: int, precision: str | None) -> tuple[float, float]:
    """The seconds of training, and the NLL of the test set."""
    alphabet, hardware = Alphabet.of(text), Hardware.choose("cpu", precision)
    train, test = torch.from_numpy(alphabet.encode(text)).long().split([len(text) - test_size, test_size])
    torch.manual_seed(1)
    model, windows = GPT(len(alphabet)), train.unfold(0, CONTEXT + 1, 1)
    groups = [
        {"params": [p for p in model.parameters() if p.dim() == n], "weight_decay": DECAY * (n - 1)} for n in (1, 2)
    ]
    optimizer = torch.optim.AdamW(groups, betas=BETAS, fused=True)
    began = time.monotonic()
    for step in bar(range(steps), PEER):
        fallen = (1 - math.cos(math.pi * max(0, step - WARMUP_STEPS) / max(1, steps - WARMUP_STEPS))) / 2
        for group in optimizer.param_groups:
            group["lr"] = min(1, (step + 1) / WARMUP_STEPS) * (RATE - fallen * (RATE - LAST_RATE))
        with hardware.autocast():
            loss = model(windows[torch.randint(len(windows), (BATCH,))])
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    seconds = time.monotonic() - began
    with torch.no_grad():
        return seconds, float(model(test.unfold(0, CONTEXT + 1, CONTEXT)))


def loss(setup: Setup) -> Iterator[Row]:
    text = read_text(setup.data)
    test_size = len(text) // 10

    def trial_seconds(precision: str | None) -> float:
        return min(train_gpt(text, CONTEXT + 1, 20, precision)[0] for _ in range(2))

    with memory.kept(0):  # the peer gets the same settings of the allocator and of oneDNN
        precision = min(("fp32", None), key=trial_seconds)
        peer_seconds, peer_nll = train_gpt(text, test_size, math.ceil(STEPS * setup.scale), precision)

    def ours(name: str, minutes: float) -> tuple[float, float]:
        folder = nmt.train_lm(setup.data, out=setup.work / name, minutes=minutes, test_size=test_size, device="cpu")
        results = read_json(folder / RESULTS)
        return results["train_seconds"], results["test"]["nll"]

    seconds, nll = ours("third", 0.98 * peer_seconds / 3 / 60)
    sides = Measure(seconds, {"nll": nll}), Measure(peer_seconds, {"nll": peer_nll})
    yield Row("a third of the peer's time", "seconds", *sides, PEER, lower_is_better=True)
    seconds, nll = ours("longer", LONGER_MINUTES * setup.scale)
    sides = Measure(nll, {"seconds": seconds}), Measure(peer_nll, {"seconds": peer_seconds})
    yield Row("given longer", "nats a character", *sides, PEER, lower_is_better=True)


PARTS = {"loss": loss}
