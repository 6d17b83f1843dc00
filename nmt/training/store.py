"""What a run keeps on disk while it trains: the log, the best weights and the checkpoint to resume from."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from nmt.folder import CHECKPOINT, METRICS, WEIGHTS, damaged, read_tensors, replacing, write_tensors
from nmt.layers.low_rank import merged

MAX_SECONDS_UNSAVED = 300
MAX_SAVING_SHARE = 0.02  # of the time; a small model is saved at every validation, a large one less often


@dataclass
class Tally:
    """How far a run has come."""

    step: int = 0
    steps_on_fewer_threads: int = 0  # because other programs had the cores
    batches: int = 0
    tokens: int = 0
    seconds: float = 0.0
    update_seconds: float = 0.0  # without validating and saving
    recording_seconds: float = 0.0  # validating and saving alone
    allowed_seconds: float | None = None  # what the command's minutes left for training when it first began
    best_step: int = 0
    improved_step: int = 0  # where the best score was first reached; of equals, the latest is kept
    best_score: float = -math.inf
    history: list[dict[str, float]] = field(default_factory=list)

    def validations_since_best(self) -> int:
        return sum(record["step"] > self.improved_step for record in self.history)


class Store:
    def __init__(self, folder: Path, parts: Mapping[str, Any]) -> None:
        """`parts` are the things with a `state_dict` that resuming needs."""
        self.folder, self.parts = folder, parts
        self.unsaved_best: dict[str, Tensor] | None = None
        self.saved_at, self.saving_took = time.monotonic(), 0.0

    def restore(self) -> Tally:
        path = self.folder / CHECKPOINT
        if not path.exists():
            return Tally()
        tensors, notes = read_tensors(path)
        try:
            for name, part in self.parts.items():
                prefix = f"{name}/"
                own = {key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)}
                # Copies: the optimizer keeps what it is given, and Windows cannot replace a file that is mapped.
                part.load_state_dict({key: tensor.clone() for key, tensor in own.items()})
            return Tally(**notes["tally"])
        except (RuntimeError, KeyError, TypeError) as error:
            raise damaged(path, error) from None

    def keep_as_best(self, model: nn.Module) -> None:
        self.unsaved_best = None  # first, so that there are never two
        self.unsaved_best = {name: tensor.clone() for name, tensor in merged(model).state_dict().items()}

    def is_due(self, validated: bool) -> bool:
        waited = time.monotonic() - self.saved_at
        return waited > MAX_SECONDS_UNSAVED or (validated and waited * MAX_SAVING_SHARE >= self.saving_took)

    def save_best(self, tally: Tally) -> None:
        if self.unsaved_best is not None:
            write_tensors(self.folder / WEIGHTS, self.unsaved_best, {"step": tally.best_step})
            self.unsaved_best = None

    def save(self, tally: Tally) -> None:
        started = time.monotonic()
        self.save_best(tally)  # first: a checkpoint must never count on weights that are not on disk
        tensors = {f"{name}/{key}": t for name, part in self.parts.items() for key, t in part.state_dict().items()}
        write_tensors(self.folder / CHECKPOINT, tensors, {"tally": asdict(tally)})
        self.saved_at = time.monotonic()
        self.saving_took = self.saved_at - started

    def write_log(self, tally: Tally) -> None:
        with replacing(self.folder / METRICS) as partial:
            partial.write_text("".join(json.dumps(record) + "\n" for record in tally.history))
