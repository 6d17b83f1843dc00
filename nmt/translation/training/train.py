"""A translation run from end to end: prepare the data, train, and wrap up."""

import dataclasses
import gc
import logging
import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nmt.errors import UserError
from nmt.folder import CHECKPOINT, CONFIG, REQUEST, PathLike
from nmt.layers.low_rank import add_low_rank
from nmt.progress import show_notes
from nmt.training import ranks
from nmt.training.run import Results, Run, conduct
from nmt.translation.data.corpus import Corpus
from nmt.translation.data.prepare import Prepared, prepare
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.package import Package, new_network
from nmt.translation.training import auto, closing, fine_tuning, general, last_step, results, runs, speed
from nmt.translation.training.request import Arguments, Job, new_job, resumed_job
from nmt.translation.training.settings import TranslationSettings, fitted, spec_of
from nmt.translation.training.synthetic.making import with_synthetic_pairs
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
    monolingual: PathLike | Sequence[PathLike] | None = None,
    teacher: PathLike | Sequence[PathLike] | None = None,
    threads: int | None = None,
    submission: PathLike | None = None,
    started: float | None = None,
    **settings: object,
) -> Path:
    """Train a translation model and return its folder. The arguments are those of `nmt train`, and any setting.

    A budget in minutes counts from this call, or from the `time.monotonic()` given as `started`.
    """
    began = started or time.monotonic()
    show_notes()
    arguments = Arguments(
        data=_paths(data),
        corpus=[corpus] if isinstance(corpus, str) else corpus or [],
        source=source,
        target=target,
        preset=preset,
        config=_path(config),
        init=_path(init),
        monolingual=_paths(monolingual),
        teachers=_paths(teacher),
        threads=threads,
        overrides=settings,
    )
    folder = _path(out) or (_latest_unfinished() if resume else None)
    if resume and folder and not (folder / REQUEST).exists() and not arguments.describe_a_run:
        raise UserError(f"{folder}: no run to resume here. Check the path, or leave out --resume to start one.")
    job = _job(arguments, folder if resume else None)
    place = folder or partial(_new_folder, job, job.label)

    def work(run: Run[TranslationSettings]) -> Results | None:
        return _work(run, job, run.folder / "data", wrap_up=True)

    def announce(folder: Path) -> None:
        runs.report_default(folder)
        if submission:
            runs.hand_in(folder, Path(submission))

    return conduct(
        job.request, work, place, resume=resume, threads=threads, began=began, go_on=runs.resume_command, then=announce
    )


def train_to_compare(arguments: Arguments, folder: Path, data_folder: Path | None = None) -> Path:
    """Start or resume a run that ends with its validation scores. Several may share one folder of encoded data."""
    job = _job(arguments, folder)

    def work(run: Run[TranslationSettings]) -> Results | None:
        return _work(run, job, data_folder or folder / "data", wrap_up=False)

    return conduct(job.request, work, folder, resume=True)


def _job(arguments: Arguments, resumed: Path | None) -> Job:
    """Where there is nothing to resume it is a new one, so that one command can both start and resume a run."""
    return resumed_job(arguments, resumed) if resumed and (resumed / REQUEST).exists() else new_job(arguments)


def _work(run: Run[TranslationSettings], job: Job, data_folder: Path, wrap_up: bool) -> Results | None:
    if job.parent:
        fine_tuning.require_memory(job.parent, run.asked, run.hardware)
    corpus, parent = with_synthetic_pairs(run, job, _helpers_work), None
    if job.parent:
        parent = job.parent.load(corpus)
    power = ranks.count() * speed.power(run.hardware, run.asked.int8)
    if job.auto_keeps is not None:
        share = 1 - run.asked.synthetic_share if job.stages else 1.0  # of the minutes
        run = dataclasses.replace(run, asked=_autos_choice(run, corpus, job.auto_keeps, share * power))
    with ranks.main_first():
        data = prepare(corpus, run.asked, data_folder, parent.tokenizer if parent else None)
    if parent and parent.origin:
        fine_tuning.check_languages(corpus, data)
    targets, on_cpu = data.train[1], run.first_device == "cpu"
    settings = run.resolved(lambda asked: fitted(asked, len(targets), len(targets.ids), on_cpu, power))
    if wrap_up and not parent:
        auto.advise(settings, auto.Size(len(targets), len(targets.ids)), power)

    run.hardware.seed(settings.seed)
    if parent and job.parent:
        package = fine_tuning.child(parent, job.parent.name, corpus, data, settings)
    else:
        package = untrained(corpus.source, corpus.target, data, settings)
    if ranks.is_main():
        package.tokenizer.save(run.folder)
        package.write(run.folder, started=run.started, settings=dataclasses.asdict(settings), data=data.summary)
    parameters = sum(weight.numel() for weight in package.network.parameters())  # as stored, with no updates
    if parent and settings.low_rank:
        add_low_rank(package.network, settings.low_rank, settings.d_model, run.hardware.dtype)
        if not (run.folder / CHECKPOINT).exists():  # which has the whitening
            general.protect(package.network, results.engine_of(parent, run.hardware), data.train)
    task = TranslationTask(package, data, settings, run.hardware, run.first_device)
    end = closing.plan(package, data, settings, run.hardware, power)
    figures = run.train(package.network, task, settings, closing_seconds=(lambda: end.seconds) if wrap_up else None)
    figures["parameters"] = parameters
    del package, task
    gc.collect()  # the trainer is a gigabyte in reference cycles
    if wrap_up and settings.learn_validation:
        last_step.learn_validation(run, data, settings, figures["steps"])
    if not ranks.is_main():
        return None
    if wrap_up:
        return figures | results.wrap_up(run, data, end, parent)
    return figures | results.validate(run, data, end.scoring, parent)


def _autos_choice(
    run: Run[TranslationSettings], corpus: Corpus, keeps: Sequence[str], power: float
) -> TranslationSettings:
    """Made only now, for the pairs that this model gets: a helper has the real ones, and time limits the synthetic."""
    if (run.folder / CONFIG).exists():  # it stands, on whatever machine
        return run.resolved(lambda stored: stored)
    size = auto.Size.of(corpus.training_pairs(run.asked.encoding))
    own = {name: getattr(run.asked, name) for name in keeps}
    settings = dataclasses.replace(auto.chosen(run.asked, size, power), **own)
    if ranks.is_main():
        log.info(auto.describe(settings, size))
    return settings


def _helpers_work(run: Run[TranslationSettings], job: Job) -> Results | None:
    return _work(run, job, run.folder / "data", wrap_up=True)


def untrained(source: str, target: str, data: Prepared, settings: TranslationSettings) -> Package:
    spec = spec_of(settings, len(data.source), len(data.target))
    network = new_network(spec, settings.dropout or 0.0)
    network.initialise()
    return Package(
        spec=spec,
        source=source,
        target=target,
        max_pieces=settings.max_pieces,
        conventions=Conventions(**data.summary["conventions"]),
        network=network,
        tokenizer=data.tokenizer,
    )


def _latest_unfinished() -> Path:
    unfinished = runs.unfinished_runs()
    if not unfinished:
        raise UserError("No unfinished run in checkpoints/ to resume. Name its folder with --out.")
    return unfinished[0]


def _new_folder(job: Job, label: str) -> Path:
    if unfinished := runs.unfinished_runs(job.request.inputs["data"].fingerprint):
        log.info("A run on this data is unfinished. To continue that instead: %s", runs.resume_command(unfinished[0]))
    return runs.new_run(label)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _paths(given: PathLike | Sequence[PathLike] | None) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given or [])]
