"""The train suite: tokens a second for the standard model, and BLEU for the time for the small one."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks import eole, marian
from benchmarks.job import Job, Peer, Trained, open_corpus, pairs
from benchmarks.process import run
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup, log
from nmt.errors import UserError
from nmt.folder import METRICS, RESULTS, read_json
from nmt.text.lines import read_lines, write_lines
from nmt.translation.training.settings import PRESETS

PEERS: tuple[Peer, ...] = (eole, marian)

# The models' shapes are the presets': the peers follow whatever those say.
STANDARD = {"batch_tokens": 2048, "dropout": 0.1, "label_smoothing": 0.0}
LOSSES: dict[str, dict[str, object]] = {"standard": {}, "standard, exact loss": {"sampled_pieces": 0}}
STANDARD_SECONDS, SMALL_SECONDS = 45, 300
TRIAL_STEPS = {"standard": 8, "small": 200}  # enough to tell a peer's pace
OUR_SHARES = (1 / 3, 1 / 5)  # of the better peer's time
STANDARD_VALID_PAIRS = 200
SPLITS = {"valid": "valid_bleu", "public_test": "test_bleu"}


def standard(setup: Setup) -> Iterator[Row]:
    """Real target tokens a second, with the validation NLL that the same time buys. We and the peers take turns."""
    seconds, work = STANDARD_SECONDS * setup.scale, setup.work / "standard"
    corpus = _with_little_to_translate(setup.data, work / "corpus")
    job = Job.create(corpus, PRESETS.load("standard", overrides=STANDARD), work)
    tokens_an_epoch = len(job.data.train[1].ids) + len(job.data.train[1])  # each sentence's end is a token too
    ours, theirs = {}, {}
    for index, (name, peer) in enumerate(zip(LOSSES, PEERS, strict=True)):
        results, memory_gb = _train_ours(corpus, "standard", seconds, STANDARD | LOSSES[name], work / f"nmt-{index}")
        batch = tokens_an_epoch * results["epochs"] / results["steps"]
        details = {"valid_nll": results["valid"]["nll"], "steps": results["steps"], "tokens_a_step": batch}
        ours[name] = Measure(_steady_speed(work / f"nmt-{index}"), details, memory_gb)

        trained = _train_peer(peer, job, "standard", seconds, work / peer.NAME.split()[0])
        _, steps, tokens = trained.progress[-1]
        details = {"valid_nll": trained.valid_nll, "steps": steps, "tokens_a_step": tokens / steps}
        theirs[peer.NAME] = Measure(trained.steady()[1], details, trained.memory_gb)
    for name, measure in ours.items():
        yield from (Row(name, "target tokens/s", measure, theirs[peer], peer) for peer in theirs)


def small(setup: Setup) -> Iterator[Row]:
    """The BLEU of each peer after five minutes, and how soon we have the better one's."""
    work = setup.work / "small"
    if not {*SPLITS} <= {*open_corpus(setup.data).splits}:
        raise UserError(f"{setup.data}: this part needs a validation set and a test set with references.")
    job = Job.create(setup.data, PRESETS.load("small"), work)
    theirs = {}
    for peer in PEERS:
        folder = work / peer.NAME.split()[0]
        trained = _train_peer(peer, job, "small", SMALL_SECONDS * setup.scale, folder)
        scores = {name: job.bleu(split, peer.translate(job, split, folder)) for split, name in SPLITS.items()}
        details = scores | {"tokens_per_second": trained.steady()[1]}
        theirs[peer.NAME] = Measure(trained.seconds, details, trained.memory_gb)
    better = max(theirs, key=lambda peer: theirs[peer].details["valid_bleu"])

    ours = []
    for index, share in enumerate(OUR_SHARES):
        results, memory_gb = _train_ours(setup.data, "small", share * theirs[better].value, {}, work / f"nmt-{index}")
        details = {"valid_bleu": results["valid"]["bleu"], "test_bleu": results["public_test"]["greedy"]["bleu"]}
        details["tokens_per_second"] = results["tokens_per_second"]
        ours.append(Measure(results["train_seconds"], details, memory_gb))
        against = theirs if share == OUR_SHARES[0] else [better]
        for name in against:
            title = f"small, in 1/{1 / share:.0f} of the time"
            yield Row(title, "test BLEU", _by_bleu(ours[-1]), _by_bleu(theirs[name]), name)
        if not _reaches(ours[-1], theirs[better]):
            break
    if enough := [measure for measure in ours if _reaches(measure, theirs[better])]:
        yield Row("small, to the better peer's BLEU", "seconds", enough[-1], theirs[better], better, True)
    else:
        log.warning("In a third of the time, nmt did not reach the BLEU of %s on both sets.", better)


PARTS = {"standard": standard, "small": small}


def _train_ours(
    corpus: Path, preset: str, seconds: float, settings: Mapping[str, object], folder: Path
) -> tuple[dict[str, Any], float]:
    """The run's results and its peak memory."""
    log.info("Training nmt, %s, for %.0f seconds", preset, seconds)
    options = ["--data", corpus, "--preset", preset, "--minutes", seconds / 60, "--out", folder]
    for key, value in {**settings, "device": "cpu"}.items():
        options += ["--set", f"{key}={value}"]
    finished = run([sys.executable, "-m", "nmt", "train", *options], folder.with_suffix(".log"))
    return read_json(folder / RESULTS), finished.memory_gb


def _steady_speed(run_folder: Path) -> float:
    """Tokens a second without the first quarter of the run, as for the peers."""
    records = [json.loads(line) for line in read_lines(run_folder / METRICS)]
    first, last = records[len(records) // 4], records[-1]
    before, after = (record["tokens"] / record["tokens_per_second"] for record in (first, last))
    return (last["tokens"] - first["tokens"]) / (after - before)


def _train_peer(peer: Peer, job: Job, preset: str, seconds: float, folder: Path) -> Trained:
    """A peer's schedule is counted in steps, so a short trial finds how many of them fit into the time."""
    log.info("Training %s, %s, for %.0f seconds", peer.NAME, preset, seconds)
    steps = TRIAL_STEPS[preset]
    trial = peer.train(job, steps, peer.tuned(preset, steps), folder.with_suffix(".trial"))
    steps = max(3, round(seconds * trial.steady()[0]))
    return peer.train(job, steps, peer.tuned(preset, steps), folder)


def _with_little_to_translate(data: Path, folder: Path) -> Path:
    """The corpus with few validation pairs and no test set: a model of half a minute is not worth decoding."""
    corpus = open_corpus(data)
    if "valid" not in corpus.splits:
        raise UserError(f"{data}: this part needs a validation set.")
    folder.mkdir(parents=True)
    for split, count in (("train", None), ("valid", STANDARD_VALID_PAIRS)):
        kept = list(pairs(corpus, split))[:count]
        for side, language in enumerate((corpus.source, corpus.target)):
            write_lines(folder / f"{split}.{language}", (pair[side] for pair in kept))
    return folder


def _reaches(ours: Measure, peer: Measure) -> bool:
    return all(ours.details[name] >= peer.details[name] for name in SPLITS.values())


def _by_bleu(timed: Measure) -> Measure:
    details = {"seconds": timed.value, **timed.details}
    return Measure(details.pop("test_bleu"), details, timed.memory_gb)
