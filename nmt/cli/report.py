"""`nmt report` and `nmt submit`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli import options
from nmt.cli.analysis import chosen_run
from nmt.threads import limited

log = logging.getLogger(__name__)


def report(
    model: options.Model = None,
    author: Annotated[str, Option(help="Your name.")] = "",
    roll_number: Annotated[str, Option(help="Your roll number.")] = "",
    study: Annotated[
        Path | None, Option(help="A study's folder. [default: the latest in checkpoints/studies/ on the same data]")
    ] = None,
    heads: Annotated[Path | None, Option(help="The folder that `nmt heads` wrote. [default: MODEL/heads]")] = None,
    text: Annotated[str | None, Option(help="The sentence whose attention is plotted.")] = None,
    template: Annotated[Path | None, Option(help="Your own LaTeX template; see docs/report.md.")] = None,
    out: Annotated[Path | None, Option(help="Folder for the report. [default: MODEL/report]")] = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Write a LaTeX report on a run from its result files, and compile it. Prints the report's path."""
    from nmt.reporting.evidence import gather
    from nmt.reporting.report import FOLDER, write_report

    model = chosen_run(model)
    evidence = gather(model, study, heads)
    with limited(threads):
        print(write_report(evidence, out or model / FOLDER, author, roll_number, template, text, device))


def submit(
    name: Annotated[str, Argument(help="Name of the zip file and of the one folder in it.")],
    model: options.Model = None,
    report: Annotated[Path | None, Option(help="The report's PDF or folder. [default: MODEL/report]")] = None,
    translations: Annotated[
        Path | None, Option(help="The private test translations to hand in. [default: the run's]", metavar="FILE")
    ] = None,
    out: Annotated[Path, Option(help="Folder for the zip file.")] = Path(),
) -> None:
    """Check and pack the code, a run's settings, its report and its translations as NAME.zip. Prints its path."""
    from nmt.reporting import submit as packing

    print(packing.submit(name, chosen_run(model), report, out, packing.find_project(), translations))
