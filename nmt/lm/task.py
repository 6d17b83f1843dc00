"""Language modelling as the trainer sees it: the text cut into streams that a batch reads side by side."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.hardware import Hardware
from nmt.lm.networks import Network, RecurrentNetwork
from nmt.lm.scoring import predict
from nmt.lm.settings import LMSettings, affordable_characters
from nmt.training.task import Batch, Validation

CHECKED_SHARE, CHECKED = 0.002, (2000, 100_000)  # a point of the curve takes this share of the characters trained on


class LMTask:
    """Row i of each batch goes on where row i of the batch before it ended, so a state can be carried over."""

    few_shapes = False

    def __init__(
        self, train: np.ndarray, valid: np.ndarray, network: Network, settings: LMSettings, hardware: Hardware
    ):
        assert settings.batch_tokens
        self.train, self.hardware = train, hardware
        self.window = min(settings.window, len(train) - 1)
        self.streams = max(1, min(settings.batch_tokens, len(train) - 1) // self.window)
        self.stream_length = (len(train) - 1) // self.streams
        self.windows = self.stream_length // self.window  # in a stream

        self.carried = nn.Module()
        shape = network.state_shape if isinstance(network, RecurrentNetwork) else (0,)
        self.carried.register_buffer("state", torch.zeros(self.streams, *shape, device=hardware.device))

        size = int(np.clip(CHECKED_SHARE * affordable_characters(settings, len(train)), *CHECKED))
        self.valid_sample, self.train_sample = excerpts(valid, size), excerpts(train, min(size, len(valid)) // 2)

    def plan(self, random: np.random.Generator) -> list[np.ndarray]:
        """Batches [streams, 2]: each row's stream, and where its window starts. Each epoch cuts at other places."""
        streams, steps = np.meshgrid(np.arange(self.streams), np.arange(self.windows))
        starts = random.integers(len(self.train)) + streams * self.stream_length + steps * self.window
        return list(np.stack([streams, starts], axis=-1))

    def batch(self, examples: np.ndarray, parts: int) -> Batch:
        streams, starts = examples.T
        text = self.train.take(starts[:, None] + np.arange(self.window + 1), mode="wrap")
        return Batch((torch.from_numpy(text).long(), torch.from_numpy(streams)), len(text) * self.window)

    def loss(self, model: nn.Module, *tensors: Tensor) -> Tensor:
        text, streams = tensors
        carried: Any = self.carried.state
        logits, state = model(text[:, :-1], carried[streams] if carried.numel() else None)
        if carried.numel():
            carried[streams] = state.detach().float().nan_to_num()  # one bad step must not spoil all later ones
        return functional.cross_entropy(logits.flatten(0, 1).float(), text[:, 1:].flatten(), reduction="sum")

    def validate(self, model: Any) -> Validation:
        with self.hardware.autocast():
            train, valid = (predict(model.eval(), text).summary() for text in (self.train_sample, self.valid_sample))
        model.train()
        metrics = {"train_nll": train["nll"], "valid_nll": valid["nll"], "accuracy": valid["accuracy"]}
        return Validation(-valid["nll"], metrics)


def excerpts(text: np.ndarray, size: int) -> np.ndarray:
    """About `size` characters, in a few long runs from all over the text."""
    return np.concatenate([part[: 1 + size // 8] for part in np.array_split(text, 8)])
