"""After training, a second model that has learnt the validation pairs too. No reported score comes from it."""

import logging
import math
from dataclasses import replace
from typing import Any

from nmt.folder import CHECKPOINT, METRICS
from nmt.text.batching import sample_rows
from nmt.text.sequences import Sequences
from nmt.training import ranks
from nmt.training.run import Run
from nmt.training.settings import BUDGETS
from nmt.translation.data.prepare import Prepared
from nmt.translation.model.package import Package, new_network
from nmt.translation.training.settings import TranslationSettings
from nmt.translation.training.task import TranslationTask

log = logging.getLogger(__name__)

FOLDER = "with-validation"
SHARE = 0.15  # of the run's own steps
MOST_EPOCHS = 10  # of its few pairs, which a long run's share of steps would teach it by heart
RATE = 0.3  # of the run's own peak
WARMUP_STEPS = 20
REHEARSED = 2  # training pairs for each validation pair, so that what they taught is not forgotten


def most_tokens(data: Prepared) -> int:
    """About how many target pieces it trains on, where the run is long enough."""
    return MOST_EPOCHS * (1 + REHEARSED) * len(data.valid[1].ids)


def learn_validation(run: Run[Any], data: Prepared, settings: TranslationSettings, steps: int) -> None:
    """Go on from the run's best model, in its subfolder."""
    log.info("A copy of the model now learns the validation pairs too, for the private test set.")
    with ranks.main_first():  # which has stored the weights by then
        best = Package.load(run.folder)
    package = replace(best, network=new_network(best.spec, settings.dropout or 0.0))
    package.network.load_state_dict(best.network.state_dict())

    rehearsed = sample_rows(len(data.train[0]), REHEARSED * len(data.valid[0]))
    source, target = (
        Sequences.joined([valid, train.take(rehearsed)]) for valid, train in zip(data.valid, data.train, strict=True)
    )
    changes: dict[str, Any] = dict.fromkeys(BUDGETS) | {
        "steps": math.ceil(SHARE * steps),
        "epochs": MOST_EPOCHS,
        "learning_rate": RATE * settings.learning_rate,
        "warmup_steps": WARMUP_STEPS,
        "schedule": "linear",
        "average": 0.0,
        "validations": 1,
        "validate_every": None,
    }
    settings = replace(settings, **changes)
    task = TranslationTask(package, replace(data, train=(source, target)), settings, run.hardware, run.first_device)
    run.train(package.network, task, settings, stage=FOLDER)


def finished(run: Run[Any], best: Package) -> Package:
    """The second model, stored with the search and the precisions that were chosen for the first."""
    folder = run.folder / FOLDER
    best.tokenizer.save(folder)
    replace(best, shortlist=None).write_decoding(folder)  # a shortlist would lack the new pairs' words
    for name in (CHECKPOINT, METRICS):
        (folder / name).unlink(missing_ok=True)
    return Package.load(folder, run.hardware.device)
