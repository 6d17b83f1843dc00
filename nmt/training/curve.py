"""The learning curve."""

import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nmt.errors import UserError


def plot_curve(metrics_file: Path, out_path: Path) -> None:
    """Training and validation NLL over iterations, in the format that `out_path`'s suffix names."""
    try:
        records = [json.loads(line) for line in metrics_file.read_bytes().splitlines()]
        steps, train, valid = ([record[key] for record in records] for key in ("step", "train_nll", "valid_nll"))
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{metrics_file}: not a training log. Give a run's metrics.jsonl.") from None
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, train, marker="o", markersize=3, label="training")
    axes.plot(steps, valid, marker="s", markersize=3, label="validation")
    axes.set(xlabel="iteration", ylabel="negative log-likelihood a token", xlim=0, ylim=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(out_path, dpi=150)
