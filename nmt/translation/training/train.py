"""A translation run from end to end: claim a folder, prepare the data, train, wrap up."""

import dataclasses
import gc
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from nmt.device import Hardware
from nmt.errors import UserError
from nmt.folder import CONFIG, REQUEST, PathLike, write_json
from nmt.progress import show_notes
from nmt.training import ranks
from nmt.training.run import has_finished, held
from nmt.training.trainer import Trainer
from nmt.translation.data.prepare import Prepared, prepare
from nmt.translation.inference import runs
from nmt.translation.model import stored
from nmt.translation.training.request import Arguments, Request, new_request, resumed_request
from nmt.translation.training.results import write_results
from nmt.translation.training.settings import SearchSettings, TranslationSettings, fitted
from nmt.translation.training.task import TranslationTask

log = logging.getLogger(__name__)


def train(
    data: PathLike | Sequence[PathLike] | None = None,
    *,
    corpus: str | Sequence[str] | None = None,
    source: str | None = None,
    target: str | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    init: PathLike | None = None,
    threads: int | None = None,
    prepared: PathLike | None = None,
    wrap_up: bool = True,
    **settings: object,
) -> Path:
    """Train a translation model and return its folder. The arguments are those of `nmt train`, and any setting.

    Several runs may share one `prepared` folder of encoded data. Without `wrap_up`, the run ends with its validation
    scores: no beam is chosen, no curve drawn and no test set translated.
    """
    show_notes()
    if threads:
        torch.set_num_threads(threads)
    paths = [Path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data or [])]
    names = [corpus] if isinstance(corpus, str) else corpus or []
    arguments = Arguments(paths, names, source, target, preset, _path(config), _path(init), settings)

    folder = _path(out) or (_latest_unfinished() if resume else None)
    continuing = resume and folder is not None and (folder / REQUEST).exists()
    if resume and not continuing and not any(vars(arguments).values()):  # else one command starts and resumes a job
        raise UserError(f"{folder}: no run to resume here. Check the path, or leave out --resume to start one.")
    request = resumed_request(arguments, folder) if folder and continuing else new_request(arguments)
    hardware = Hardware.choose(request.settings.device, request.settings.precision)
    with ranks.joined(hardware), ExitStack() as stack:
        if ranks.is_main():
            folder = folder or stack.enter_context(_new_folder(request, preset))
            stack.enter_context(held(folder, None if continuing else request.record, runs.resume_command(folder)))
        folder = Path(ranks.broadcast_text(str(folder)))
        if not has_finished(folder):
            _run(request, hardware, folder, _path(prepared) or folder / "data", wrap_up)
    return folder


def _run(request: Request, hardware: Hardware, folder: Path, data_folder: Path, wrap_up: bool) -> None:
    parent = stored.load(request.init) if request.init else None
    with ranks.main_first():
        data = prepare(request.corpus, request.settings, data_folder, parent and (parent.source, parent.target))
    settings = fitted(request.settings, len(data.train[1]), len(data.train[1].ids), hardware.device.type == "cpu")
    config = _describe(request, settings, data, parent)
    if ranks.is_main():
        data.source.save(folder / stored.SOURCE_SUBWORDS)
        data.target.save(folder / stored.TARGET_SUBWORDS)
        write_json(folder / CONFIG, config)

    hardware.seed(settings.seed)
    model = stored.build_model(settings, len(data.source), len(data.target))
    model.load_state_dict(parent.model.state_dict()) if parent else model.initialise()
    trainer = Trainer(model, TranslationTask(data, settings, config, hardware), settings, hardware, folder)
    figures = trainer.fit()
    del trainer, model
    gc.collect()  # the trainer is a gigabyte in reference cycles
    if ranks.is_main():
        write_results(folder, data, figures, request.init, wrap_up)


def _describe(
    request: Request, settings: TranslationSettings, data: Prepared, parent: stored.Stored | None
) -> dict[str, Any]:
    summary = dict(data.summary)
    if parent and (parent.config["source"], parent.config["target"]) == (request.corpus.source, request.corpus.target):
        # The letters and lengths that the weights know are the parent's. Those of another language would be masked.
        summary["conventions"] = parent.config["data"]["conventions"]
    return {
        "task": stored.TASK,
        "started": request.record["started"],
        "source": request.corpus.source,
        "target": request.corpus.target,
        "settings": dataclasses.asdict(settings),
        "data": summary,
        "decoding": dataclasses.asdict(SearchSettings()),  # until validation has chosen
    }


def _latest_unfinished() -> Path:
    for folder in runs.unfinished_runs():
        return folder
    raise UserError("No unfinished run in checkpoints/ to resume. Name its folder with --out.")


@contextmanager
def _new_folder(request: Request, preset: str | None) -> Iterator[Path]:
    for unfinished in runs.unfinished_runs(request.record["fingerprint"])[:1]:
        log.info("A run on this data is unfinished. To continue that instead: %s", runs.resume_command(unfinished))
    folder = runs.new_run("fine-tuned" if request.init else preset or "standard")
    try:
        yield folder
    finally:
        if not (folder / REQUEST).exists():  # no run came of it
            shutil.rmtree(folder, ignore_errors=True)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)
