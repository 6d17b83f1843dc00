"""A language model's run from end to end: read, split, train, score."""

import dataclasses
import logging
from pathlib import Path

from nmt.errors import UserError
from nmt.folder import CONFIG, PathLike, write_json
from nmt.lm.model import TASK, TEST_SET, LanguageModel
from nmt.lm.networks import GATES, new_network
from nmt.lm.scoring import predict
from nmt.lm.settings import PRESETS, LMSettings, fitted
from nmt.lm.task import LMTask, excerpts
from nmt.lm.text import HELD_OUT, Alphabet, Sets, read_sets, shakespeare
from nmt.progress import show_notes
from nmt.training import ranks
from nmt.training.request import Input, Request
from nmt.training.run import Results, Run, conduct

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
    asked = PRESETS.load(preset, Path(config) if config else None, settings)
    path = Path(text) if text else shakespeare()
    sets = read_sets(path, asked.encoding, asked.letters_only, asked.test_size)
    request = Request(asked, {"data": Input.of(path)})
    return conduct(request, lambda run: _work(run, sets), Path(out), resume=resume, threads=threads)


def _work(run: Run[LMSettings], sets: Sets) -> Results | None:
    folder, hardware, alphabet = run.folder, run.hardware, Alphabet.of(sets.train)
    settings = run.resolved(lambda asked: fitted(asked, len(sets.train)))
    if ranks.count() > 1 and settings.architecture in GATES:
        raise UserError("A recurrent model carries its state from each batch to the next. Train it in one process.")
    if ranks.is_main():
        log.info("Characters: {:,} for training, {:,} for validation and {:,} for testing.".format(*map(len, sets)))
        write_json(folder / TEST_SET, {"text": sets.test})
        config = {"task": TASK, "settings": dataclasses.asdict(settings), "alphabet": alphabet.characters}
        write_json(folder / CONFIG, config)

    hardware.seed(settings.seed)
    network, train = new_network(settings, len(alphabet)), alphabet.encode(sets.train)
    task = LMTask(train, alphabet.encode(sets.valid), network, settings, hardware)
    results = run.train(network, task, settings, carried=task.carried)
    if not ranks.is_main():
        return None

    model = LanguageModel.load(folder, device=hardware.device.type)
    results["operations"] = model.network.operations
    results["train"] = predict(model.network, excerpts(train, HELD_OUT)).summary()
    results["valid"], results["test"] = model.perplexity(sets.valid), model.perplexity()
    perplexities = (results[name]["perplexity"] for name in Sets._fields)
    log.info("Perplexity: {:.3f} in training, {:.3f} in validation and {:.3f} in the test.".format(*perplexities))
    return results
