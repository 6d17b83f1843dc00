"""The stages of a run that come before its training: helper models, and translating."""

import gc
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from nmt.errors import UserError
from nmt.folder import CHECKPOINT, RESULTS, read_json, write_json
from nmt.training import ranks
from nmt.training.run import Results, Run
from nmt.translation.data.corpus import Corpus, Synthetic
from nmt.translation.data.json_lines import JsonLines
from nmt.translation.data.split import Split
from nmt.translation.inference.translator import Translator
from nmt.translation.training.request import Job
from nmt.translation.training.results import HOPELESS_ACCURACY
from nmt.translation.training.settings import TranslationSettings
from nmt.translation.training.synthetic.plan import Stage
from nmt.translation.training.synthetic.texts import HeldOut, ShuffledLines
from nmt.translation.training.synthetic.translating import PAIRS, Progress, Translating

log = logging.getLogger(__name__)

FOLDER, HELPER = "synthetic", "helper"
HELPERS_SHARE = 0.7  # of its stage's time
MOST_HELPER_EPOCHS = 40  # the run's own budget may be meant for a hundred times as many pairs

TranslationRun = Run[TranslationSettings]
Train = Callable[[TranslationRun, Job], Results | None]


def with_synthetic_pairs(run: TranslationRun, job: Job, train: Train) -> Corpus:
    """The job's corpus, with the pairs that its stages make. `train` does the work of a helper's run."""
    if not job.stages:
        return job.corpus
    unfinished = [stage for stage in job.stages if not Progress.read(_folder(run, stage)).finished]
    ranks.all_sum(0)  # all have looked before any goes on
    if unfinished:
        _make(run, job, unfinished, train)
        gc.collect()  # of the teachers and their workers

    stages = [_record(stage, _folder(run, stage)) for stage in job.stages]
    parts = [
        JsonLines(_folder(run, stage) / PAIRS, "source", "target")
        for stage, record in zip(job.stages, stages, strict=True)
        if record["pairs"]
    ]
    if not (parts or (run.asked.keep_real and "train" in job.corpus.splits)):
        raise UserError("No synthetic pair was made, which leaves nothing to train on. Check the text and the teacher.")
    return replace(job.corpus, synthetic=Synthetic(parts, stages, run.asked.keep_real))


def _make(run: TranslationRun, job: Job, stages: list[Stage], train: Train) -> None:
    share = 60 * (run.asked.minutes or math.inf) * run.asked.synthetic_share / len(job.stages)  # seconds a stage
    split = Split.of(job.corpus, run.asked)
    held_out = HeldOut(chain.from_iterable(split.held_out.values()), (job.corpus.source, job.corpus.target))
    with ExitStack() as stack:
        # Whatever can be refused is opened first, while there is nothing to lose.
        texts, teachers = {}, {}
        for stage in stages if ranks.is_main() else []:
            own = split.training_lines(stage.is_backward)
            given = chain.from_iterable(text.lines(run.asked.encoding) for text in stage.texts)
            scratch = stack.enter_context(TemporaryFile(dir=run.folder))
            texts[stage.name] = ShuffledLines(given if stage.texts else own, scratch)
            if stage.teachers:
                teachers[stage.name] = _translator(run, stage, [teacher.folder for teacher in stage.teachers])

        for stage in stages:
            folder, seconds = _folder(run, stage), share
            if not stage.teachers:
                helper = replace(job, corpus=split.corpus_for_helper(stage.is_backward), stages=())
                _train_helper(run, helper, folder / HELPER, HELPERS_SHARE * share, train)
                seconds = (1 - HELPERS_SHARE) * share
            if ranks.is_main():
                translator = teachers.pop(stage.name, None) or _helper(run, stage, folder)
                _tell_others(_translate(run, stage, translator, texts[stage.name], held_out, seconds))
                del translator
            else:
                _wait_for_main()


def _train_helper(run: TranslationRun, job: Job, folder: Path, seconds: float, train: Train) -> None:
    """A model like the run's own, on the real training pairs and with the same validation set."""
    if ranks.broadcast((folder / RESULTS).exists()):
        return
    if ranks.is_main():
        log.info(f"Training a helper model from {job.corpus.source} to {job.corpus.target}, to make synthetic pairs.")
    minutes = seconds / 60 if run.asked.minutes else None
    settings = replace(run.asked, minutes=minutes, valid_size=None, check_alignment=False, learn_validation=False)
    if settings.budgeted:
        settings = replace(settings, epochs=settings.epochs or MOST_HELPER_EPOCHS)
    folder.mkdir(parents=True, exist_ok=True)
    results = train(replace(run, folder=folder, asked=settings, deadline=time.monotonic() + seconds), job)
    if results is not None:
        write_json(folder / RESULTS, results)
        (folder / CHECKPOINT).unlink(missing_ok=True)


def _helper(run: TranslationRun, stage: Stage, folder: Path) -> Translator | None:
    """None if it only babbles, since its pairs would then do harm."""
    if read_json(folder / HELPER / RESULTS)["valid"]["accuracy"] >= HOPELESS_ACCURACY:
        return _translator(run, stage, [folder / HELPER])
    log.warning(
        f"The helper model has learnt too little to translate {_reads(stage)}, so that text is not used. "
        "Give a larger budget, more pairs or a --teacher."
    )
    return None


def _translator(run: TranslationRun, stage: Stage, models: list[Path]) -> Translator:
    hardware = run.hardware
    return Translator.load(
        models, threads=hardware.threads, device=hardware.device.type, source=stage.source, target=stage.target
    )


def _translate(
    run: TranslationRun,
    stage: Stage,
    translator: Translator | None,
    lines: ShuffledLines,
    held_out: HeldOut,
    seconds: float,
) -> Iterator[None]:
    folder = _folder(run, stage)
    if translator is None:
        (folder / PAIRS).touch()
        Progress(lines=len(lines), finished=True).write(folder)
        return
    models = " and ".join(teacher.name for teacher in stage.teachers) or "the helper model"
    log.info(f"Translating {_reads(stage)} into {stage.target} with {models}: {len(lines):,} lines.")
    yield from Translating(stage, translator, held_out, run.asked).chunks(lines, folder, seconds)

    progress = Progress.read(folder)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in progress.left_out.items())
    log.info(f"Made {progress.pairs:,} synthetic pairs, in {folder / PAIRS}. Left out: {reasons or 'none'}.")
    if progress.lines_done < progress.lines:
        log.warning(
            f"There was time for {progress.lines_done:,} of {progress.lines:,} lines, drawn at random. "
            "For more, raise --minutes or the setting synthetic_share."
        )


def _tell_others(chunks: Iterator[None]) -> None:
    """The other processes hear from this one after each chunk, since they would not wait for hours in silence."""
    for _ in chunks:
        ranks.broadcast(True)
    ranks.broadcast(False)


def _wait_for_main() -> None:
    while ranks.broadcast(True):
        pass


def _record(stage: Stage, folder: Path) -> dict[str, Any]:
    """For the run's config.json."""
    progress = asdict(Progress.read(folder))
    helper = None if stage.teachers else read_json(folder / HELPER / RESULTS)
    return {
        "direction": stage.name,
        "files": [str(text.path) for text in stage.texts],
        "teachers": [teacher.name for teacher in stage.teachers],
        "helper_bleu": helper and helper["valid"]["bleu"],
    } | {key: progress[key] for key in ("lines", "lines_done", "pairs", "left_out", "greedy_from", "seconds")}


def _reads(stage: Stage) -> str:
    return ", ".join(text.path.name for text in stage.texts) or f"the {stage.source} side of the training pairs"


def _folder(run: TranslationRun, stage: Stage) -> Path:
    return run.folder / FOLDER / stage.name
