"""From finished runs to study.json, study.md and study.tex: means, spreads and a verdict on each variant."""

from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

from nmt.analysis.latex import escape
from nmt.analysis.significance import LEVEL
from nmt.analysis.study.design import Design
from nmt.analysis.study.noise import SeedNoise
from nmt.analysis.study.subject import Measure, Subject
from nmt.analysis.tables import Table, markdown_text, signed
from nmt.folder import replacing, write_json

SUMMARY = "study.json"
EXTRAPOLATED, ALTERED = "†", "‡"

Row = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    changes: dict[str, Any]  # the settings that differ from the base's
    results: dict[int, dict[str, Any]]  # by seed
    failed: list[int]
    folders: list[Path]  # of the finished runs
    altered: str | None  # what it compares, if --set has made that other than in the file


def summarise(design: Design, outcomes: list[Outcome], subject: Subject, test: bool) -> dict[str, Any]:
    rows = [
        {"name": variant.name, "label": variant.label, "topic": variant.topic, **_row(outcome, subject)}
        for variant, outcome in zip(design.variants, outcomes, strict=True)
    ]
    base = rows[0]
    results = [result for outcome in outcomes for result in outcome.results.values()]
    pairs = min((result["pairs"] for result in results), default=0)
    measure, reason = _choose_measure(subject, base, pairs)
    key = measure.key
    distinct = {tuple(each.folders): [run[key] for run in each.results.values()] for each in outcomes}
    noise = SeedNoise.pooled(distinct.values())
    compared, folders = [], []
    for row, outcome in zip(rows, outcomes, strict=True):
        if row["runs"] and row["changes"].keys() & measure.scaled_by:
            row["incomparable"] = True
        elif row["runs"] and row["changes"]:
            compared.append(row)
            folders.append(outcome.folders[0])

    test_name = None
    if base["runs"] and compared:
        p_values: list[float | None] = [None] * len(compared)
        if test:
            p_values, test_name = subject.paired_test(outcomes[0].folders[0], folders, key)
        for row, p_value in zip(compared, p_values, strict=True):
            difference = row["mean"][key] - base["mean"][key]
            margin = noise.margin(len(row["runs"]), len(base["runs"])) if noise else None
            row |= {"difference": difference, "margin": margin, "p_value": p_value}
            gain = -difference if measure.lower_is_better else difference
            row["verdict"] = verdict(gain, margin, p_value)

    return {
        "hardware": sorted({result["hardware"] for result in results}),
        "steps": design.base.settings.get("steps"),
        "pairs": pairs,
        "unit": subject.unit,
        "settings": next((result["settings"] for result in outcomes[0].results.values()), None),
        "measures": [asdict(measure) for measure in subject.measures],
        "details": [asdict(measure) for measure in subject.details],
        "judged_by": key,
        "judged_because": reason,
        "seed_noise": asdict(noise) if noise else None,
        "paired_test": test_name if any(row.get("p_value") for row in rows) else None,
        "variants": rows,
    }


def _choose_measure(subject: Subject, base: Row, items: int) -> tuple[Measure, str | None]:
    """The one that verdicts go by, and why, if it is not the first. How the variants come out has no say in it."""
    first, *others = subject.measures
    if others and base["runs"]:
        if base["mean"][first.key] < first.floor:
            reached = first.shown(base["mean"][first.key])
            return others[0], f"the base reaches only {reached} {first.title}, too little to tell models apart"
        if items < first.fewest_items:
            return others[0], f"{first.title} is too noisy on {items} {subject.unit}"
    return first, None


def judged_by(summary: dict[str, Any]) -> Measure:
    measures = [Measure(**measure) for measure in summary["measures"]]
    return next((measure for measure in measures if measure.key == summary.get("judged_by")), measures[0])


def verdict(difference: float, margin: float | None, p_value: float | None) -> str:
    """A difference counts only if neither the choice of validation items nor the choice of seeds explains it."""
    if (p_value is not None and p_value >= LEVEL) or abs(difference) <= (margin or 0):
        return "noise"
    if margin is None:
        return "unclear"
    return "better" if difference > 0 else "worse"


def _row(outcome: Outcome, subject: Subject) -> Row:
    keys = [measure.key for measure in subject.measures]
    kept = [*keys, "parameters", "steps", "epochs", "train_seconds", "seconds_per_epoch", "hardware"]
    runs = [{"seed": seed, **{key: result[key] for key in kept}} for seed, result in outcome.results.items()]
    row: Row = {"changes": outcome.changes, "runs": runs, "failed_seeds": outcome.failed}
    if outcome.altered:
        row["altered"] = outcome.altered
    if runs:
        row["mean"] = {key: fmean(run[key] for run in runs) for key in keys}
        row["deviation"] = {key: stdev(run[key] for run in runs) for key in keys} if len(runs) > 1 else None
        row["details"] = next(iter(outcome.results.values())).get("details", {})  # of the first seed
        row["parameters"] = runs[0]["parameters"]
        # The median, because the first run of a process also pays for warming the device up.
        row["seconds_per_epoch"] = median(run["seconds_per_epoch"] for run in runs)
        row["extrapolated"] = any(run["epochs"] < 1 for run in runs)
    return row


def table(summary: dict[str, Any], rows: list[Row]) -> Table:
    measures = [Measure(**measure) for measure in summary["measures"]]
    judge = judged_by(summary)
    change = "Change" if judge == measures[0] else f"{judge.title} change"
    header = ["Variant", "Seeds", *(measure.title for measure in reversed(measures)), change, "p", "Verdict"]
    header += ["Parameters", "s/epoch"]
    groups = [[_cells(row, measures, judge) for row in group] for _, group in groupby(rows, lambda row: row["topic"])]
    return Table(header, groups, "l" + "r" * (len(measures) + 3) + "lrr")


def tables(summary: dict[str, Any]) -> list[Table]:
    """The measures, and the details where the task has any."""
    rows = summary["variants"]
    details = [Measure(**measure) for measure in summary["details"]]
    if not details:
        return [table(summary, rows)]
    header = ["Variant, first seed", *(each.title for each in details)]
    cells = [[row["label"], *(each.shown(row["details"][each.key]) for each in details)] for row in rows if row["runs"]]
    return [table(summary, rows), Table(header, [cells], "l" + "r" * len(details))]


def _cells(row: Row, measures: list[Measure], judge: Measure) -> list[str]:
    label = f"{row['label']}{ALTERED}" if "altered" in row else row["label"]
    if not row["runs"]:
        blanks = [""] * (len(measures) + 2)  # the change and p too
        return [label, "0", *blanks, "failed" if row["failed_seeds"] else "not run", "", ""]

    def shown(measure: Measure) -> str:
        values = [row[part][measure.key] for part in ("mean", "deviation") if row[part]]
        return " ± ".join(map(measure.shown, values))

    p_value = row.get("p_value")
    seeds = str(len(row["runs"]))
    if row["failed_seeds"]:
        seeds += f" (+{len(row['failed_seeds'])} failed)"
    return [
        label,
        seeds,
        *map(shown, reversed(measures)),
        signed(row["difference"] * judge.scale, judge.digits) if "difference" in row else "",
        "" if p_value is None else f"{p_value:.3f}",
        _verdict_cell(row),
        millions(row["parameters"]),
        epoch_seconds(row),
    ]


def _verdict_cell(row: Row) -> str:
    if row.get("incomparable"):
        return "other scale"
    return row.get("verdict", "" if row["changes"] else "base")


def millions(count: int) -> str:
    digits = 1 if count >= 1e6 else 3
    return f"{count / 1e6:.{digits}f} M"


def epoch_seconds(row: Row) -> str:
    seconds = row["seconds_per_epoch"]
    if seconds >= 100:
        digits = 0
    elif seconds >= 10:
        digits = 1
    else:
        digits = 2
    mark = EXTRAPOLATED if row["extrapolated"] else ""
    return f"{seconds:,.{digits}f}{mark}"


def legend(summary: dict[str, Any]) -> list[str]:
    """How to read the table."""
    judge, rows = judged_by(summary), summary["variants"]
    noise = summary["seed_noise"]
    notes = [
        f"Figures are means on {summary['pairs']:,} validation {summary['unit']}, ± one standard deviation over seeds.",
        f"Change: {judge.title} minus the base's.",
    ]
    if reason := summary.get("judged_because"):
        direction = "lower" if judge.lower_is_better else "higher"
        notes.insert(0, f"Verdicts go by {judge.title}, where {direction} is better, because {reason}.")
    if any(row.get("incomparable") for row in rows):
        notes.append(f"Other scale: {judge.title} cannot compare runs that differ in {' or '.join(judge.scaled_by)}.")
    if summary["paired_test"]:
        notes.append(f"p: {summary['paired_test']}, on the first seed of each.")
    else:
        notes.append("The paired test has not been run.")
    if noise:
        deviation = f"{noise['deviation'] * judge.scale:.{max(2, judge.digits)}f}"
        notes.append(
            f"Seeds alone move {judge.title} by {deviation} (pooled standard deviation). "
            f"A change is noise unless a t-test against that spread and the paired test are both below {LEVEL}."
        )
    else:
        notes.append("No variant has two seeds, so a change that the paired test accepts is still unclear.")
    if any(row.get("extrapolated") for row in rows):
        notes.append(f"{EXTRAPOLATED} Extrapolated from timed steps: the run was shorter than an epoch.")
    notes += [f"{ALTERED} With --set, “{row['label']}” has {row['altered']}." for row in rows if "altered" in row]
    return notes


def markdown(summary: dict[str, Any]) -> str:
    notes = "\n".join(map(markdown_text, _notes(summary)))
    return "\n".join([*(each.markdown() for each in tables(summary)), notes, ""])


def _notes(summary: dict[str, Any]) -> list[str]:
    hardware = "; ".join(summary["hardware"]) or "none yet"
    steps = f"{summary['steps']:,} steps a run. " if summary["steps"] else ""
    return [*legend(summary), f"{steps}Hardware: {hardware}. Command: {summary['command']}"]


def write_summary(summary: dict[str, Any], folder: Path) -> None:
    write_json(folder / SUMMARY, summary)
    notes = "\n".join(map(escape, _notes(summary)))
    latex = "\n".join([*(each.latex() for each in tables(summary)), notes, ""])
    for suffix, text in {".md": markdown(summary), ".tex": latex}.items():
        with replacing((folder / SUMMARY).with_suffix(suffix)) as partial:
            partial.write_text(text, encoding="utf-8")
