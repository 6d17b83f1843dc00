"""Which model translates when none is named. A worse one must never take a better one's place unseen."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nmt.errors import UserError
from nmt.folder import CONFIG, METRICS, RESULTS, WEIGHTS, member, read_json, write_json
from nmt.identity import digest
from nmt.text.batching import sample_rows
from nmt.text.languages import same_language
from nmt.text.lines import read_lines
from nmt.translation.convert import opus_mt
from nmt.translation.project import VALID_TRANSLATIONS, bundled_model, held_out_file, project_folder, runs_with

log = logging.getLogger(__name__)

BASELINE = "baseline.json"  # in a run's folder: the bundled model's BLEU on its validation pairs
BASELINE_PAIRS = 1000  # for a run that has not finished
BUNDLED_LANGUAGES = ("en", "de")

Pair = tuple[str, str]


class Default(NamedTuple):
    folder: Path
    reason: str


@dataclass(frozen=True)
class Candidate:
    """A run that has weights."""

    folder: Path
    started: float
    languages: tuple[str, str]
    fingerprint: str  # of its data
    demonstration: bool
    finished: bool
    bleu: float  # greedy, on validation pairs
    validation: tuple[int | None, int]  # which pairs those are: how many were drawn from training, and were scored
    worse_than_parent: bool

    @classmethod
    def read(cls, folder: Path) -> "Candidate":
        config = read_json(folder / CONFIG)
        finished, worse = (folder / RESULTS).exists(), False
        if finished:
            results = read_json(folder / RESULTS)
            bleu, scored = results["valid"]["bleu"], results["valid"]["pairs"]
            worse = results.get("worse_than_parent", False)
        else:
            lines = read_lines(folder / METRICS) if (folder / METRICS).exists() else []
            bleu, scored = max((json.loads(line)["bleu"] for line in lines), default=0.0), BASELINE_PAIRS
        return cls(
            folder=folder,
            started=config["started"],
            languages=(config["source"], config["target"]),
            fingerprint=config["data"]["fingerprint"],
            demonstration=config["data"]["demonstration"],
            finished=finished,
            bleu=bleu,
            validation=(config["settings"]["valid_size"], scored),
            worse_than_parent=worse,
        )

    def scored_pairs(self) -> list[Pair]:
        files = (held_out_file(self.folder, "valid", language) for language in self.languages)
        sides = (read_lines(member(self.folder, f"data/{file.name}")) for file in files)
        pairs = list(zip(*sides, strict=False))
        return [pairs[row] for row in sample_rows(len(pairs), self.validation[1])]

    def translations(self) -> dict[Pair, str]:
        return dict(zip(self.scored_pairs(), read_lines(self.folder / VALID_TRANSLATIONS), strict=False))


def default_model(source: str | None = None, target: str | None = None) -> Path:
    """A local model that has these languages, or else OPUS-MT's. It is also named on the log."""
    default = choose_default(source=source, target=target)
    if default is None and target:
        if same_language(source or "en", target):
            raise UserError(f"No model in checkpoints/ translates into {target}. Name another language as --source.")
        name = opus_mt.repository(source or "en", target)
        default = Default(Path(f"hf:{name}"), "no model in checkpoints/ has these languages")
    if default is None and source:
        raise UserError(f"No model in checkpoints/ translates from {source}. Add --target, for a pretrained one.")
    if default is None:
        raise UserError("No trained model in checkpoints/. Train one with `bash run.sh`, or name one with --model.")
    log.info(f"Using {default.folder}: {default.reason}.")
    return default.folder


def choose_default(
    including: Path | None = None, source: str | None = None, target: str | None = None
) -> Default | None:
    """Among the runs in checkpoints/, the one in `including`, and the bundled model, if they have the languages."""
    found = [run for run in _candidates(including) if _translates(run.languages, source, target)]
    if found and found[0].worse_than_parent:
        log.info(f"Passing over {found[0].folder}, which is worse than the model that it was fine-tuned from.")
    runs = [run for run in found if not run.worse_than_parent]
    own = [run for run in runs if run.finished and not run.demonstration]
    if own:
        best, rivals = _best_on_the_latest_data(own)
        if rivals == 1:
            return Default(best.folder, "the latest finished run on your own data")
        return Default(best.folder, f"the best on validation of {rivals} finished runs on your latest data")

    has_bundled = (bundled_model() / WEIGHTS).exists() and _translates(BUNDLED_LANGUAGES, source, target)
    bundled = bundled_model() if has_bundled else None
    demonstrations = [run for run in runs if run.finished]
    contenders = [_best_on_the_latest_data(demonstrations)[0]] if demonstrations else []
    contenders += sorted((run for run in runs if not run.finished), key=lambda run: run.demonstration)
    for run in contenders:
        kind = "a demonstration" if run.finished else "an unfinished run"
        if bundled is None or not _translates(run.languages, *BUNDLED_LANGUAGES):
            return Default(run.folder, f"{kind}, as no other model translates {' to '.join(run.languages)}")
        if _beats(run, bundled):
            return Default(run.folder, f"{kind} that beats the bundled model on its validation pairs")
    if bundled and contenders:
        return Default(bundled, "no run on your own data has finished, and no other run beats it on validation")
    reason = "the runs in checkpoints/ are worse than their parents" if found else "there is no run in checkpoints/"
    return Default(bundled, reason) if bundled else None


def data_folders() -> list[Path]:
    """Where a held-out file such as private_test.en may be, when the default model has none."""
    runs = sorted(_candidates(None), key=lambda run: run.demonstration)
    return [project_folder("data"), *(run.folder / "data" for run in runs)]


def _translates(languages: tuple[str, str], source: str | None, target: str | None) -> bool:
    return same_language(languages[0], source or languages[0]) and same_language(languages[1], target or languages[1])


def _candidates(including: Path | None) -> list[Candidate]:
    """Latest first."""
    folders = [folder for folder, config in runs_with(CONFIG) if "started" in config and (folder / WEIGHTS).exists()]
    if including and including.resolve() not in map(Path.resolve, folders):
        folders.append(including)
    runs = []
    for folder in folders:
        try:
            runs.append(Candidate.read(folder))
        except (UserError, KeyError, TypeError, ValueError) as error:
            log.warning(f"Passing over {folder}, whose record is damaged: {error}")
    return sorted(runs, key=lambda run: run.started, reverse=True)


def _best_on_the_latest_data(runs: list[Candidate]) -> tuple[Candidate, int]:
    """Of equals, the latest. Also how many there were to choose from."""
    best, *earlier = (run for run in runs if run.fingerprint == runs[0].fingerprint)
    for run in earlier:
        if _lead(run, best) > 0:
            best = run
    return best, 1 + len(earlier)


def _lead(one: Candidate, other: Candidate) -> float:
    """In BLEU, on the pairs that both were scored on. If those are few, each has its own sample of the same data."""
    if one.validation != other.validation:
        from nmt.translation.scoring import bleu

        with suppress(UserError):  # a run may have been stripped of its data
            ours, theirs = one.translations(), other.translations()
            shared = [pair for pair in ours if pair in theirs]
            if shared and 2 * len(shared) >= min(len(ours), len(theirs)):
                references = [reference for _, reference in shared]
                return bleu([ours[pair] for pair in shared], references) - bleu(
                    [theirs[pair] for pair in shared], references
                )
    return one.bleu - other.bleu


def _beats(run: Candidate, bundled: Path) -> bool:
    try:
        return run.bleu > 0 and run.bleu > _baseline(run, bundled)
    except UserError:  # without its validation pairs, it cannot show that it does
        return False


def _baseline(run: Candidate, bundled: Path) -> float:
    """The bundled model's BLEU on the run's validation pairs, which is measured once."""
    path, about = run.folder / BASELINE, {"model": digest(bundled / WEIGHTS), "pairs": run.validation[1]}
    if path.exists() and (known := read_json(path)).items() >= about.items():
        return known["bleu"]
    from nmt.translation.inference.translator import Translator
    from nmt.translation.scoring import bleu

    sources, references = zip(*run.scored_pairs(), strict=True)
    score = bleu(Translator.load(bundled, device="cpu").translate(sources, beam=1), list(references))
    with suppress(OSError):  # in a read-only folder it is measured every time
        write_json(path, about | {"bleu": score})
    return score
