"""`nmt compare`: several systems' translations of one test set, and which differences are more than chance."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from nmt.analysis.significance import LEVEL, PAIRED_TEST, RESAMPLES, resample
from nmt.analysis.tables import Table, signed
from nmt.errors import UserError
from nmt.translation.scoring import bleu_metric, scorable, warn_of_mismatches

METRICS = {"bleu": "BLEU", "chrf": "chrF"}
FEWEST_LINES = 20  # the resamples of fewer are so alike that any difference would pass


def compare(systems: Mapping[str, list[str]], references: list[list[str]]) -> dict[str, Any]:
    """Each system's BLEU and chrF with a 95% interval, and each pair's difference with its p-value.

    `systems` has each one's translations under its name, and `references` one inner list for each reference file.
    """
    if len(systems) < 2:
        raise UserError("A comparison needs two systems or more. For one, use `nmt score`.")
    names = list(systems)
    translations, references = scorable(systems, references)
    count = len(references[0])
    if count < FEWEST_LINES:
        raise UserError(f"Systems cannot be told apart on fewer than {FEWEST_LINES} lines, and these have {count}.")
    for name, lines in zip(names, translations, strict=True):
        warn_of_mismatches(lines, references[0], f"{name}: ")

    metrics: dict[str, BLEU | CHRF] = {"bleu": bleu_metric(references), "chrf": CHRF()}
    scores: dict[str, dict[str, Any]] = {name: {"name": name} for name in names}
    pairs: dict[tuple[str, str], dict[str, Any]] = {
        (baseline, name): {"system": name, "baseline": baseline} for baseline, name in combinations(names, 2)
    }
    for key, metric in metrics.items():
        resampled = dict(zip(names, resample(metric, translations, references), strict=True))
        for name, own in resampled.items():
            scores[name][key] = {"score": own.score, "interval": list(own.interval)}
        for (baseline, name), pair in pairs.items():
            own, other = resampled[name], resampled[baseline]
            p_value = own.p_value(other)
            pair[key] = {"difference": own.score - other.score, "p_value": p_value, "significant": p_value < LEVEL}
    return {
        "systems": list(scores.values()),
        "pairs": list(pairs.values()),
        "lines": count,
        "resamples": RESAMPLES,
        "signature": str(metrics["bleu"].get_signature()),
        "chrf_signature": str(metrics["chrf"].get_signature()),
    }


def markdown(comparison: dict[str, Any]) -> str:
    notes = [
        f"On {comparison['lines']:,} lines. p: {PAIRED_TEST}. A difference is noise unless p is below {LEVEL}.",
        f"BLEU: {comparison['signature']}",
        f"chrF: {comparison['chrf_signature']}",
    ]
    tables = [_scores_table(comparison["systems"]), _pairs_table(comparison["pairs"])]
    return "\n".join([*(table.markdown() for table in tables), *notes, ""])


def _scores_table(systems: list[dict[str, Any]]) -> Table:
    header, rows = ["System"], [[system["name"]] for system in systems]
    for key, title in METRICS.items():
        header += [title, "95% interval"]
        for row, system in zip(rows, systems, strict=True):
            low, high = system[key]["interval"]
            row += [f"{system[key]['score']:.2f}", f"{low:.2f} to {high:.2f}"]
    return Table(header, [rows], "l" + "rr" * len(METRICS))


def _pairs_table(pairs: list[dict[str, Any]]) -> Table:
    header, rows = ["System", "Against"], [[pair["system"], pair["baseline"]] for pair in pairs]
    for key, title in METRICS.items():
        header += [f"{title} change", "p", "Verdict"]
        for row, pair in zip(rows, pairs, strict=True):
            row += [signed(pair[key]["difference"], 2), f"{pair[key]['p_value']:.3f}", _verdict(pair[key])]
    return Table(header, [rows], "ll" + "rrl" * len(METRICS))


def _verdict(test: dict[str, Any]) -> str:
    if not test["significant"]:
        return "noise"
    return "better" if test["difference"] > 0 else "worse"
