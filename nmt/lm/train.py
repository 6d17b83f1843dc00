"""A language model's run from end to end: read, split, train, score."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import torch

from nmt.device import Hardware
from nmt.folder import CONFIG, PathLike, write_json
from nmt.identity import digest
from nmt.lm.model import TASK, TEST_SET, LanguageModel
from nmt.lm.networks import new_network
from nmt.lm.scoring import predict
from nmt.lm.settings import PRESETS, LMSettings, fitted
from nmt.lm.task import LMTask, excerpts
from nmt.lm.text import HELD_OUT, Alphabet, Sets, read_sets, shakespeare
from nmt.progress import show_notes
from nmt.training.run import run_in
from nmt.training.trainer import Trainer

log = logging.getLogger(__name__)


def train_lm(
    text: PathLike | None = None,
    *,
    out: PathLike,
    preset: str | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    threads: int | None = None,
    **settings: object,
) -> Path:
    """Train on the file `text`, or on Shakespeare, and return the folder. The rest is as for `nmt lm train`."""
    show_notes()
    if threads:
        torch.set_num_threads(threads)
    chosen, folder = PRESETS.load(preset, Path(config) if config else None, settings), Path(out)
    path = Path(text) if text else shakespeare()
    sets = read_sets(path, chosen.encoding, chosen.letters_only, chosen.test_size)
    run_in(folder, chosen, digest(path), resume, lambda: _run(sets, chosen, folder))
    return folder


def _run(sets: Sets, settings: LMSettings, folder: Path) -> dict[str, Any]:
    alphabet, hardware = Alphabet.of(sets.train), Hardware.choose(settings.device, settings.precision)
    settings = fitted(settings, len(sets.train))
    log.info("Characters: {:,} for training, {:,} for validation and {:,} for testing.".format(*map(len, sets)))
    write_json(folder / TEST_SET, {"text": sets.test})
    write_json(
        folder / CONFIG, {"task": TASK, "settings": dataclasses.asdict(settings), "alphabet": alphabet.characters}
    )

    hardware.seed(settings.seed)
    network, train = new_network(settings, len(alphabet)), alphabet.encode(sets.train)
    task = LMTask(train, alphabet.encode(sets.valid), network, settings, hardware)
    results = Trainer(network, task, settings, hardware, folder, task.carried).fit()

    model = LanguageModel.load(folder)
    results["operations"] = model.network.operations
    results["train"] = predict(model.network, excerpts(train, HELD_OUT)).summary()
    results["valid"], results["test"] = model.perplexity(sets.valid), model.perplexity()
    perplexities = (results[name]["perplexity"] for name in Sets._fields)
    log.info("Perplexity: {:.3f} in training, {:.3f} in validation and {:.3f} in the test.".format(*perplexities))
    return results
