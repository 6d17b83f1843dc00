"""The train suite: tokens a second for the standard model, and BLEU for the time for the small one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import eole, marian
from benchmarks.job import Job, Peer, open_corpus
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup, log
from benchmarks.train_runs import excerpt, speed_after, train_nmt, train_without_closing
from benchmarks.train_shared import shared
from nmt.errors import UserError
from nmt.translation.training.settings import PRESETS

PEERS: dict[str, Peer] = {"eole": eole, "marian": marian}
PEER_BATCHES = {"standard": (1024, 2048, 4096), "small": (512, 1024, 2048)}  # tokens; a peer's best one counts

# The models' shapes are the presets': the peers follow whatever those say.
STANDARD_STEPS, FEWEST_STEPS = 24, 4  # of a peer's run; its speed leaves out the first quarter
STANDARD = {"batch_tokens": 2048, "dropout": 0.1, "label_smoothing": 0.0}
LOSSES: dict[str, dict[str, object]] = {
    "standard, our sampled loss, theirs exact": {},
    "standard, exact loss on both sides": {"sampled_pieces": 0},
}
STANDARD_VALID_PAIRS = 100
SMALL_SECONDS, SMALL_TRIAL_STEPS = 300, 200
OUR_SHARES = (1 / 3, 1 / 5)  # of the better peer's time
SPLITS = {"valid": "valid_bleu", "public_test": "test_bleu"}


def standard(setup: Setup) -> Iterator[Row]:
    """Real target tokens a second, with the validation NLL that the faster peer's time buys."""
    work = setup.work / "standard"
    corpus = excerpt(setup.data, work / "corpus", None, STANDARD_VALID_PAIRS)
    job = Job.create(corpus, PRESETS.load("standard", overrides=STANDARD), work)
    tokens_an_epoch = len(job.data.train[1].ids) + len(job.data.train[1])  # each sentence's end is a token too

    def peers_speed(peer: Peer, batch: int, folder: Path) -> Measure:
        steps = max(FEWEST_STEPS, round(STANDARD_STEPS * setup.scale))
        trained = peer.train(job, steps, peer.tuned("standard", steps, batch), folder)
        _, steps, tokens = trained.progress[-1]
        details = {"valid_nll": trained.valid_nll, "seconds": trained.seconds, "tokens_a_step": tokens / steps}
        return Measure(trained.steady()[1], details, trained.memory_gb)

    theirs = _at_their_best(setup, "standard", peers_speed, lambda measure: measure.value)
    budget = {"minutes": min(measure.details["seconds"] for measure in theirs.values()) / 60, "validations": 4}
    for index, (name, loss) in enumerate(LOSSES.items()):
        log.info("Training nmt: %s", name)
        results, memory_gb = train_without_closing(corpus, STANDARD | loss | budget, work / f"nmt-{index}")
        batch = tokens_an_epoch * results["epochs"] / results["steps"]
        details = {"valid_nll": results["valid"]["nll"], "seconds": results["train_seconds"], "tokens_a_step": batch}
        ours = Measure(speed_after(1 / 4, work / f"nmt-{index}"), details, memory_gb)
        yield from (Row(name, "target tokens/s", ours, theirs[peer], peer) for peer in theirs)


def small(setup: Setup) -> Iterator[Row]:
    """The BLEU of each peer after five minutes, and how soon we have the better one's."""
    work = setup.work / "small"
    if not {*SPLITS} <= {*open_corpus(setup.data).splits}:
        raise UserError(f"{setup.data}: this part needs a validation set and a test set with references.")
    job = Job.create(setup.data, PRESETS.load("small"), work)

    def peers_time(peer: Peer, batch: int, folder: Path) -> Measure:
        """Its schedule is counted in steps, so a short trial finds how many of them fit into the time."""
        steps = SMALL_TRIAL_STEPS
        trial = peer.train(job, steps, peer.tuned("small", steps, batch), folder.with_suffix(".trial"))
        steps = max(FEWEST_STEPS, round(SMALL_SECONDS * setup.scale * trial.steady()[0]))
        trained = peer.train(job, steps, peer.tuned("small", steps, batch), folder)
        scores = {name: job.bleu(split, peer.translate(job, split, folder)) for split, name in SPLITS.items()}
        return Measure(trained.seconds, scores | {"tokens_per_second": trained.steady()[1]}, trained.memory_gb)

    theirs = _at_their_best(setup, "small", peers_time, lambda measure: measure.details["valid_bleu"])
    better = max(theirs, key=lambda peer: theirs[peer].details["valid_bleu"])

    ours, command = [], ["train", "--data", setup.data, "--preset", "small"]
    for index, share in enumerate(OUR_SHARES):
        budget = {"minutes": share * theirs[better].value / 60}
        results, memory_gb = train_nmt(command, budget, work / f"nmt-{index}")
        details = {"valid_bleu": results["valid"]["bleu"], "test_bleu": results["public_test"]["greedy"]["bleu"]}
        details["tokens_per_second"] = results["tokens_per_second"]
        ours.append(Measure(results["train_seconds"], details, memory_gb))
        against = theirs if share == OUR_SHARES[0] else [better]
        for name in against:
            title = f"small, our sampled loss, in 1/{1 / share:.0f} of the time"
            yield Row(title, "test BLEU", _by_bleu(ours[-1]), _by_bleu(theirs[name]), name)
        if not _reaches(ours[-1], theirs[better]):
            break
    if enough := [measure for measure in ours if _reaches(measure, theirs[better])]:
        yield Row("small, to the better peer's BLEU", "seconds", enough[-1], theirs[better], better, True)
    else:
        log.warning("In a third of the time, nmt did not reach the BLEU of %s on both sets.", better)


PARTS = {"standard": standard, "small": small, "shared": shared}


def _at_their_best(
    setup: Setup, preset: str, measure: Callable[[Peer, int, Path], Measure], merit: Callable[[Measure], float]
) -> dict[str, Measure]:
    """For each peer, the run with its best batch size. The details have every size's merit."""
    found = {}
    for name in setup.peers or PEERS:
        peer, tried = PEERS[name], {}
        for batch in setup.peer_batches or PEER_BATCHES[preset]:
            log.info("Training %s, %s, in batches of %d tokens", peer.NAME, preset, batch)
            tried[batch] = measure(peer, batch, setup.work / preset / f"{name}-{batch}")
        best, merits = max(tried.values(), key=merit), {f"at_{batch}": merit(each) for batch, each in tried.items()}
        found[peer.NAME] = replace(best, details={**best.details, **merits})
    return found


def _reaches(ours: Measure, peer: Measure) -> bool:
    return all(ours.details[name] >= peer.details[name] for name in SPLITS.values())


def _by_bleu(timed: Measure) -> Measure:
    details = {"seconds": timed.value, **timed.details}
    return Measure(details.pop("test_bleu"), details, timed.memory_gb)
