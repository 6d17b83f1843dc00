"""A tagger's scores as tables, and its confusions as a picture."""

from pathlib import Path
from typing import Any

import numpy as np

from nmt.analysis.style import plain_text
from nmt.analysis.tables import Table

MOST_TAGS = 40  # in the picture
LONGEST_LABEL = 20  # characters
DARK = 0.6  # from this far up the colour scale, a cell's number is white


def markdown(scores: dict[str, Any]) -> str:
    groups = {"all": scores, "known": scores["known"], "unknown": scores["unknown"]}
    overall = [[name, f"{group['words']:,}", percent(group["accuracy"])] for name, group in groups.items()]
    tags = [
        [tag, f"{row['words']:,}", percent(row["precision"]), percent(row["recall"])]
        for tag, row in scores["tags"].items()
    ]
    errors = [
        [row["gold"], row["predicted"], f"{row['count']:,}", " ¦ ".join(row["examples"])] for row in scores["errors"]
    ]
    tables = [
        Table(["Words", "Count", "Accuracy %"], [overall], "lrr"),
        Table(["Tag", "Count", "Precision %", "Recall %"], [tags], "lrrr"),
        Table(["Right tag", "Predicted", "Count", "Examples"], [errors], "llrl"),
    ]
    return "\n".join(table.markdown() for table in tables if table.groups[0]).rstrip()


def percent(share: float | None) -> str:
    return "none" if share is None else f"{100 * share:.2f}"


def plot_confusion(confusion: dict[str, dict[str, int]], path: Path) -> None:
    """For each right tag, how often each tag was predicted. Only errors are coloured, or they would not be seen."""
    import matplotlib
    from matplotlib.colors import PowerNorm
    from matplotlib.figure import Figure

    from nmt.analysis.fonts import warn_of_boxes

    every = list(dict.fromkeys([*confusion, *(tag for row in confusion.values() for tag in row)]))
    places = {tag: min(place, MOST_TAGS) for place, tag in enumerate(every)}
    labels = [tag[:LONGEST_LABEL] for tag in every[:MOST_TAGS]]
    if len(every) > MOST_TAGS:
        labels.append("all others")
    errors = np.zeros((len(labels), len(labels)), int)
    right = np.zeros(len(labels), int)
    for gold, row in confusion.items():
        for predicted, count in row.items():
            if predicted == gold:
                right[places[gold]] += count
            else:
                errors[places[gold], places[predicted]] += count

    warn_of_boxes(labels)
    with plain_text(*labels):
        side = 1.8 + 0.32 * len(labels)
        figure = Figure((side + 0.8, side), layout="constrained")
        axes = figure.subplots()
        norm = PowerNorm(gamma=0.5, vmin=0, vmax=max(errors.max(), 1))
        mesh = axes.imshow(errors, cmap=matplotlib.colormaps["Reds"], norm=norm)
        shown = np.where(errors > 0, errors, np.diag(right))
        for row, column in np.argwhere(shown):
            colour = "gray"
            if errors[row, column]:
                colour = "white" if norm(errors[row, column]) > DARK else "black"
            axes.text(column, row, shown[row, column], ha="center", va="center", size=6.5, color=colour)
        axes.set_xticks(range(len(labels)), labels, rotation=90)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel="Predicted tag", ylabel="Right tag")
        axes.tick_params(length=0)
        figure.colorbar(mesh, shrink=0.7, label="Errors")
        figure.savefig(path, dpi=130)
