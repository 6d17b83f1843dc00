"""The end of a run: score the best model, choose how it decodes, and translate the test sets."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.folder import METRICS
from nmt.hardware import Hardware
from nmt.progress import bar
from nmt.text.lines import write_lines
from nmt.training.run import Run
from nmt.translation.backends.agreement import verified
from nmt.translation.backends.choice import fastest
from nmt.translation.backends.eager import Eager
from nmt.translation.data.prepare import Prepared
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.package import Package
from nmt.translation.project import PRIVATE_TRANSLATIONS, VALID_TRANSLATIONS
from nmt.translation.scoring import bleu, score
from nmt.translation.training import general, last_step, tuning
from nmt.translation.training.closing import CHECKED_BEAM, TIMED_PAIRS, Closing, Scoring
from nmt.translation.training.task import sample_pairs, valid_text

log = logging.getLogger(__name__)

CURVE = "learning_curve.png"
SHORTLIST_PAIRS = 500_000
LINES_A_TICK = 1000
HOPELESS_ACCURACY = 0.25  # below this a model only babbles, and second tries and wider beams are a waste of time


def validate(run: Run[Any], data: Prepared, scoring: Scoring, parent: Package | None) -> dict[str, Any]:
    """The end of a run that needs only its validation scores."""
    return _compared(run, engine_of(_best(run), run.hardware), data, scoring, parent)


def _best(run: Run[Any]) -> Package:
    package = Package.load(run.folder)
    if package.origin:  # too large to score in float32, so its precisions are checked first, as its parent's were
        package = verified(package, run.hardware)
        package.write_decoding(run.folder)
    package.network.to(run.hardware.device)
    return package


def _compared(
    run: Run[Any], engine: Engine, data: Prepared, scoring: Scoring, parent: Package | None
) -> dict[str, Any]:
    """The model's validation scores, and its parent's."""
    if scoring.is_fast and isinstance(engine.backend, Eager):  # the fast path has not passed its check
        scoring = scoring._replace(bleu_pairs=scoring.nll_pairs)
    after, translations = _validate(engine, data, scoring)
    write_lines(run.folder / VALID_TRANSLATIONS, translations)
    log.info("Validation, greedy: BLEU {bleu:.2f}, NLL {nll:.3f}, accuracy {accuracy:.3f}".format(**after))
    if not parent:
        return {"valid": after}
    parents_engine = engine_of(parent, run.hardware, fast=not isinstance(engine.backend, Eager))
    before, _ = _validate(parents_engine, data, scoring)
    log.info(f"Validation BLEU before fine-tuning {before['bleu']:.2f}, after {after['bleu']:.2f}")
    if drift := general.drift(parents_engine, engine):
        log.info(
            "Drift on {sentences} general sentences: {unchanged} translations are unchanged, and BLEU against the "
            "parent's is {bleu_to_parent:.1f} of 100".format(**drift)
        )
    worse = after["bleu"] < before["bleu"]
    if worse:
        log.warning(
            f"The result is worse than {engine.package.parent}, so keep using that. "
            "More pairs, or a lower learning_rate, may help."
        )
    return {"valid": after, "valid_before": before, "drift": drift, "worse_than_parent": worse}


def engine_of(package: Package, hardware: Hardware, fast: bool = False) -> Engine:
    """Where there is time, one of our own models is scored on the float path."""
    package.network.to(hardware.device)
    return Engine(package, hardware, fastest(package, hardware) if fast or package.origin else None)


def wrap_up(run: Run[Any], data: Prepared, closing: Closing, parent: Package | None) -> dict[str, Any]:
    from nmt.training.curve import plot_curve

    plot_curve(run.folder / METRICS, run.folder / CURVE)
    hardware, package, scoring = run.hardware, _best(run), closing.scoring
    results: dict[str, Any] = {}
    is_brief, text = closing.is_brief, valid_text(data, closing.choosing_pairs)
    if not package.origin:  # a pretrained model has been checked already, and keeps its search
        accuracy = Engine(package, hardware).evaluate(*sample_pairs(data.valid, TIMED_PAIRS))["accuracy"]
        is_brief = is_brief or accuracy < HOPELESS_ACCURACY
        beams = (1,) if is_brief else (1, CHECKED_BEAM)
        check = tuning.Check.at(beams, package, hardware, text, closing.slack)
        pairs = sample_pairs(data.train, SHORTLIST_PAIRS)
        package, results["fast_paths"] = tuning.choose_fast_paths(check, pairs, parent)
    engine = engine_of(package, hardware, fast=True)
    scored = engine if scoring.is_fast or package.origin else Engine(package, hardware)
    results |= _compared(run, scored, data, scoring, parent)
    if not (package.origin or is_brief):
        search, results["searches"] = tuning.choose_search(engine, text)
        engine = Engine(replace(package, search=search), hardware, engine.backend)
    engine.package.write_decoding(run.folder)
    translator = Translator(engine)
    tests = {split: _test(translator, data, split, run.folder) for split in ("public_test", "private_test")}
    if run.asked.learn_validation:
        _replace_private_translations(run, data, last_step.finished(run, engine.package))
    return results | {split: scores for split, scores in tests.items() if scores}


def _replace_private_translations(run: Run[Any], data: Prepared, package: Package) -> None:
    if sources := data.lines("private_test", "source"):
        translator = Translator(Engine(package, run.hardware, fastest(package, run.hardware)))
        translations = _translate(translator, sources, package.search.beam, "Translating private_test again")
        write_lines(run.folder / PRIVATE_TRANSLATIONS, translations)
        log.info(f"Those are now the translations of {run.folder / last_step.FOLDER}, which no score here is about.")


def _validate(engine: Engine, data: Prepared, scoring: Scoring) -> tuple[dict[str, float], list[str]]:
    sources, references = valid_text(data, scoring.bleu_pairs)
    sampled = f", and its NLL on {scoring.nll_pairs:,}" if scoring.nll_pairs < len(sources) else ""
    log.info(f"Scoring the model on {len(sources):,} validation pairs{sampled}")
    scores = engine.evaluate(*sample_pairs(data.valid, scoring.nll_pairs))
    translator = Translator(engine, retry=scores["accuracy"] >= HOPELESS_ACCURACY)
    translations = _translate(translator, sources, 1, "Validating")
    counts = {"pairs": len(sources), "nll_pairs": scoring.nll_pairs}
    return counts | scores | {"bleu": bleu(translations, references)}, translations


def _test(translator: Translator, data: Prepared, split: str, folder: Path) -> dict[str, Any]:
    """Write the split's translations, and score them if it has references."""
    sources, references = data.lines(split, "source"), data.lines(split, "target")
    if sources is None:
        return {}
    default = translator.engine.package.search.beam
    beams = {"greedy": 1, "beam": default if default > 1 else 4} if references else {"default": default}
    translations = {beam: _translate(translator, sources, beam, f"Translating {split}") for beam in beams.values()}
    write_lines(folder / f"{split}_translations.txt", translations[default])
    log.info(f"Wrote {folder / f'{split}_translations.txt'}")
    if not references:
        return {}
    scores = {name: score(translations[beam], [references]) | {"beam": beam} for name, beam in beams.items()}
    for name, found in scores.items():
        search = "greedy" if name == "greedy" else f"beam {found['beam']}"
        log.info(f"{split}, {search}: BLEU {found['bleu']:.2f}, chrF {found['chrf']:.2f}, Bleu_4 {found['bleu_4']:.4f}")
    return scores


def _translate(translator: Translator, lines: list[str], beam: int, description: str) -> list[str]:
    tick = LINES_A_TICK * (1 if translator.engine.hardware.device.type == "cpu" else 10)
    translations: list[str] = []
    with bar(description=description, total=len(lines), unit=" lines") as shown:
        for start in range(0, len(lines), tick):
            translations += translator.translate(lines[start : start + tick], beam)
            shown.update(len(translations) - shown.n)
    return translations
