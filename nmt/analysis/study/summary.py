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
EXTRAPOLATED = "†"

Row = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    changes: dict[str, Any]  # the settings that differ from the base's
    results: dict[int, dict[str, Any]]  # by seed
    failed: list[int]
    folders: list[Path]  # of the finished runs


def summarise(design: Design, outcomes: list[Outcome], subject: Subject, test: bool) -> dict[str, Any]:
    rows = [
        {"name": variant.name, "label": variant.label, "topic": variant.topic, **_row(outcome, subject)}
        for variant, outcome in zip(design.variants, outcomes, strict=True)
    ]
    base = rows[0]
    measure = subject.measures[0]  # the one that verdicts go by
    key = measure.key
    distinct = {tuple(each.folders): [run[key] for run in each.results.values()] for each in outcomes}
    noise = SeedNoise.pooled(distinct.values())
    compared = [row for row in rows if row["changes"] and row["runs"]]

    test_name = None
    if base["runs"] and compared:
        p_values: list[float | None] = [None] * len(compared)
        if test:
            folders = [each.folders[0] for each in outcomes if each.changes and each.folders]
            p_values, test_name = subject.paired_test(outcomes[0].folders[0], folders)
        for row, p_value in zip(compared, p_values, strict=True):
            difference = row["mean"][key] - base["mean"][key]
            margin = noise.margin(len(row["runs"]), len(base["runs"])) if noise else None
            row |= {"difference": difference, "margin": margin, "p_value": p_value}
            gain = -difference if measure.lower_is_better else difference
            row["verdict"] = verdict(gain, margin, p_value)

    results = [result for outcome in outcomes for result in outcome.results.values()]
    return {
        "hardware": sorted({result["hardware"] for result in results}),
        "steps": design.base.settings.get("steps"),
        "pairs": min((result["pairs"] for result in results), default=0),
        "unit": subject.unit,
        "settings": next((result["settings"] for result in outcomes[0].results.values()), None),
        "measures": [asdict(measure) for measure in subject.measures],
        "details": [asdict(measure) for measure in subject.details],
        "seed_noise": asdict(noise) if noise else None,
        "paired_test": test_name,
        "variants": rows,
    }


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
    header = ["Variant", "Seeds", *(measure.title for measure in reversed(measures)), "Change", "p", "Verdict"]
    header += ["Parameters", "s/epoch"]
    groups = [[_cells(row, measures) for row in group] for _, group in groupby(rows, lambda row: row["topic"])]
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


def _cells(row: Row, measures: list[Measure]) -> list[str]:
    if not row["runs"]:
        blanks = [""] * (len(measures) + 2)  # the change and p too
        return [row["label"], "0", *blanks, "failed" if row["failed_seeds"] else "not run", "", ""]

    def shown(measure: Measure) -> str:
        values = [row[part][measure.key] for part in ("mean", "deviation") if row[part]]
        return " ± ".join(map(measure.shown, values))

    first = measures[0]
    p_value = row.get("p_value")
    seeds = str(len(row["runs"]))
    if row["failed_seeds"]:
        seeds += f" (+{len(row['failed_seeds'])} failed)"
    return [
        row["label"],
        seeds,
        *map(shown, reversed(measures)),
        signed(row["difference"] * first.scale, first.digits) if "difference" in row else "",
        "" if p_value is None else f"{p_value:.3f}",
        row.get("verdict", "" if row["changes"] else "base"),
        millions(row["parameters"]),
        epoch_seconds(row),
    ]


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
    first = Measure(**summary["measures"][0])
    noise = summary["seed_noise"]
    notes = [
        f"Figures are means on {summary['pairs']:,} validation {summary['unit']}, ± one standard deviation over seeds.",
        f"Change: {first.title} minus the base's.",
    ]
    if summary["paired_test"]:
        notes.append(f"p: {summary['paired_test']}, on the first seed of each.")
    else:
        notes.append("The paired test has not been run.")
    if noise:
        notes.append(
            f"Seeds alone move {first.title} by {noise['deviation'] * first.scale:.2f} (pooled standard deviation). "
            f"A change is noise unless a t-test against that spread and the paired test are both below {LEVEL}."
        )
    else:
        notes.append("No variant has two seeds, so a change that the paired test accepts is still unclear.")
    if any(row.get("extrapolated") for row in summary["variants"]):
        notes.append(f"{EXTRAPOLATED} Extrapolated from timed steps: the run was shorter than an epoch.")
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
