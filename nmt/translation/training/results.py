"""The end of a run: score the best model, choose how it decodes, and translate the test sets."""

import logging
from pathlib import Path
from typing import Any

from nmt.folder import CONFIG, METRICS, RESULTS, write_json
from nmt.progress import bar
from nmt.text.lines import write_lines
from nmt.translation.data.prepare import Prepared
from nmt.translation.inference.translator import Translator
from nmt.translation.scoring import bleu, score
from nmt.translation.training.task import sample_pairs, valid_text
from nmt.translation.training.tuning import tune

log = logging.getLogger(__name__)

CURVE = "learning_curve.png"
SEARCHES = [(1, 1.0), (4, 1.0), (4, 1.4), (8, 1.0)]  # beams and length penalties, cheapest first
CHOOSING_PAIRS = 1000
SHORTLIST_PAIRS = 500_000
LINES_A_TICK = 1000
HOPELESS_ACCURACY = 0.25  # below this a model only babbles, and second tries and wider beams are a waste of time


def write_results(folder: Path, data: Prepared, figures: dict[str, Any], parent: Path | None, wrap_up: bool) -> None:
    """results.json comes last: it is what marks a run as finished."""
    translator = Translator.load(folder, exact=True)
    results = dict(figures)
    scored = translator.engine.settings.scored_pairs or len(data.valid[0])
    results["valid"], translations = _validate(translator, data, scored)
    write_lines(folder / "valid_translations.txt", translations)
    log.info("Validation, greedy: BLEU {bleu:.2f}, NLL {nll:.3f}, accuracy {accuracy:.3f}".format(**results["valid"]))
    if parent:
        results["valid_before"], _ = _validate(Translator.load(parent, exact=True), data, scored)
        before, after = results["valid_before"]["bleu"], results["valid"]["bleu"]
        log.info(f"Validation BLEU before fine-tuning {before:.2f}, after {after:.2f}")
    if wrap_up:
        from nmt.training.curve import plot_curve

        plot_curve(folder / METRICS, folder / CURVE)
        if results["valid"]["accuracy"] >= HOPELESS_ACCURACY:
            results |= choose_decoding(translator, data, folder)
        for split in ("public_test", "private_test"):
            if scores := _test(translator, data, split, folder):
                results[split] = scores
    write_json(folder / RESULTS, results)


def _validate(translator: Translator, data: Prepared, size: int) -> tuple[dict[str, float], list[str]]:
    sources, references = valid_text(data, size)
    log.info(f"Scoring the model on {len(sources):,} validation pairs")
    scores = translator.engine.evaluate(*sample_pairs(data.valid, size))
    if scores["accuracy"] < HOPELESS_ACCURACY:
        translator = Translator(translator.engine, retry=False)
    translations = _translate(translator, sources, 1, "Validating")
    return {"pairs": len(sources), **scores, "bleu": bleu(translations, references)}, translations


def choose_decoding(translator: Translator, data: Prepared, folder: Path) -> dict[str, Any]:
    """Store the search that scores best on validation, and the fastest path that matches it. Returns what was tried."""
    assert translator.engine.route.workers == 1  # forked workers would not see `decoding` change
    sources, references = valid_text(data, CHOOSING_PAIRS)
    decoding, searches = translator.engine.config["decoding"], []
    for beam, length_penalty in bar(SEARCHES, "Choosing the beam"):
        decoding.update(beam=beam, length_penalty=length_penalty)
        quality = bleu(translator.translate(sources), references)
        searches.append({"beam": beam, "length_penalty": length_penalty, "bleu": quality})
    best = max(searches, key=lambda search: search["bleu"])
    decoding.update(beam=best["beam"], length_penalty=best["length_penalty"])
    log.info("Best on validation, and now the default: beam {beam}, length penalty {length_penalty}".format(**best))
    comparable = (each for each in searches if each["beam"] == 1 or each["length_penalty"] == best["length_penalty"])
    exact_bleu = {each["beam"]: each["bleu"] for each in comparable}
    fast_paths = tune(folder, decoding, sample_pairs(data.train, SHORTLIST_PAIRS), (sources, references), exact_bleu)
    write_json(folder / CONFIG, translator.engine.config)
    return {"searches": searches, "fast_paths": fast_paths}


def _test(translator: Translator, data: Prepared, split: str, folder: Path) -> dict[str, Any]:
    """Write the split's translations, and score them if it has references."""
    sources, references = data.lines(split, "source"), data.lines(split, "target")
    if sources is None:
        return {}
    default = translator.engine.config["decoding"]["beam"]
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
    tick = LINES_A_TICK * (1 if translator.engine.device.type == "cpu" else 10)
    translations: list[str] = []
    with bar(description=description, total=len(lines), unit=" lines") as shown:
        for start in range(0, len(lines), tick):
            translations += translator.translate(lines[start : start + tick], beam)
            shown.update(len(translations) - shown.n)
    return translations
