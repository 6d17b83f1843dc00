"""`nmt attention`, `nmt curve`, `nmt heads` and `nmt study`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli import options
from nmt.config import parse_assignments
from nmt.errors import UserError
from nmt.threads import count, limited

log = logging.getLogger(__name__)

MOST_SENTENCES = 50


def chosen_model(model: Path | None, source: str | None = None, target: str | None = None) -> Path:
    from nmt.translation.inference.default import default_model

    return model or default_model(source, target)


def chosen_run(model: Path | None) -> Path:
    """For commands that need the record of training, which the bundled model or a copied one comes without."""
    from nmt.folder import METRICS, REQUEST, WEIGHTS

    run = chosen_model(model)
    if (run / WEIGHTS).exists() and not ((run / METRICS).exists() or (run / REQUEST).exists()):
        raise UserError(f"{run}: a model without its training run. Train with `bash run.sh`, or give --model a run.")
    return run


def attention(
    dumps: Annotated[list[Path] | None, Argument(help=".npz files from `nmt translate --attention`.")] = None,
    text: Annotated[list[str] | None, Option(help="A sentence to translate and draw. May be given again.")] = None,
    out: Annotated[Path, Option(help="Folder for the pictures and the page.", metavar="DIR")] = Path("attention"),
    model: options.Model = None,
    source: options.Source = None,
    target: options.Target = None,
    beam: Annotated[int | None, Option(help="Beam size. [default: the model's]", min=1)] = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Draw every head's attention: PNG and PDF grids, and an interactive page. Prints the files' names."""
    from nmt.analysis.attention import AttentionMap, translate_with_maps
    from nmt.analysis.page import write_page
    from nmt.analysis.plots import plot_grids
    from nmt.workers import CAN_FORK

    if not (dumps or text):
        raise UserError('Nothing to draw. Give --text "A sentence." or files from `nmt translate --attention DIR`.')
    files = [file for path in dumps or [] for file in (sorted(path.glob("*.npz")) if path.is_dir() else [path])]
    maps = [AttentionMap.load(file) for file in files[: MOST_SENTENCES + 1]]
    if text:
        from nmt.translation.inference.translator import Translator

        translator = Translator.load(model, threads=threads, device=device, source=source, target=target)
        maps += translate_with_maps(translator, text, beam)
    if not 0 < len(maps) <= MOST_SENTENCES:
        found = "more" if maps else "no .npz file"
        raise UserError(f"Give 1 to {MOST_SENTENCES} sentences to draw at a time; this has {found}.")

    out.mkdir(parents=True, exist_ok=True)
    page = out / "attention.html"
    write_page(maps, page)
    grids = []
    for number, each in enumerate(maps, 1):
        for kind in each.weights:
            stem = f"{number}-{kind}" if len(maps) > 1 else kind
            grids.append((each, kind, [out / f"{stem}.png", out / f"{stem}.pdf"]))
    by_kind = sorted(grids, key=lambda grid: grid[1])  # those that are drawn together should take equally long
    with limited(threads):
        plot_grids(by_kind, count() if CAN_FORK else 1)
    print(page, *(path for _, _, paths in grids for path in paths), sep="\n")


def curve(
    model: options.Model = None,
    out: Annotated[Path | None, Option(help="A .png, .pdf or .svg file. [default: MODEL/learning_curve.png]")] = None,
) -> None:
    """Plot a run's training and validation NLL, also while it trains. Prints the picture's path."""
    from nmt.folder import METRICS, member
    from nmt.training.curve import plot_curve

    options.check_picture("--out", out)
    model = chosen_run(model)
    plot_curve(member(model, METRICS), out := out or model / "learning_curve.png")
    print(out)


def heads(
    data: Annotated[Path | None, Option(help="Folder of parallel text. [default: the run's validation set]")] = None,
    out: Annotated[Path | None, Option(help="Folder for heads.json and heads.md. [default: MODEL/heads]")] = None,
    model: options.Model = None,
    source: options.Source = None,
    target: options.Target = None,
    sentences: Annotated[
        int | None, Option(help="How many pairs to sample. [default: 500, or fewer for a large model]", min=2)
    ] = None,
    encoding: Annotated[str, Option(help="Encoding of the files in --data.")] = "utf-8",
    exact: Annotated[bool, Option("--exact", help="Measure BLEU in float32 too, which is slower.")] = False,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Describe what each head attends to, and measure what the model loses without it. Prints the tables."""
    from nmt.analysis.heads import FOLDER, analyse_heads, markdown
    from nmt.translation.convert.store import package_folder
    from nmt.translation.inference.engine import Engine

    with limited(threads):
        named = chosen_model(model, source, target)
        folder = package_folder(named)
        out = out or (folder / FOLDER if folder == named else Path(FOLDER))  # not into the cache
        engine = Engine.load(folder, exact=True, device=device, source=source, target=target)
        print(markdown(analyse_heads(engine, folder, data, out, sentences, encoding, exact)), end="")
    log.info("Written to %s.", out)


def study(
    file: Annotated[Path, Argument(help="The study, such as studies/multi30k.toml.", metavar="FILE.toml")],
    data: Annotated[list[Path] | None, Option(help="Your corpus or treebank, or a text file.", metavar="PATH")] = None,
    source: Annotated[str | None, Option(help="Language to translate from, as in the file names.")] = None,
    target: Annotated[str | None, Option(help="Language to translate into.")] = None,
    minutes: Annotated[float | None, Option(help="Time for the whole study; the steps are fitted.", min=0.01)] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", help="Change a setting of the base.", metavar="KEY=VALUE")
    ] = None,
    out: Annotated[Path | None, Option(help="The study's folder. [default: one in checkpoints/studies/]")] = None,
    keep_weights: Annotated[bool, Option("--keep-weights", help="Keep each finished run's model.")] = False,
    tables_only: Annotated[bool, Option("--tables-only", help="Train nothing; tabulate what has finished.")] = False,
    threads: options.Threads = None,
) -> None:
    """Train a base and its variants over seeds, and print a table. The same command resumes a stopped study."""
    from nmt.analysis.study.design import read_design
    from nmt.analysis.study.runner import Study
    from nmt.analysis.study.summary import markdown
    from nmt.analysis.study.tasks import subject_of
    from nmt.analysis.study.translation import studies_folder

    design = read_design(file, parse_assignments(assignments or []))
    subject = subject_of(design, data or [], source, target)
    budget = [f"{minutes:g}"] if minutes else []
    if out is None:
        out = studies_folder() / "-".join([file.stem, subject.fingerprint()[:8], *(f"{each}min" for each in budget)])
    # Folders are left out of the recorded command: its results are made to be shared.
    words = ["nmt", "study", file.name if file.is_absolute() else file.as_posix()]
    for option, values in {
        "--data": ["FILE" if design.task == "lm" else "DIR"] * len(data or []),
        "--minutes": budget,
        "--set": assignments,
    }.items():
        words += [word for value in values or [] for word in (option, value)]

    work = Study(design, subject, out)
    with limited(threads):
        summary = work.tabulate() if tables_only else work.run(shlex.join(words), minutes, keep_weights)
    print(markdown(summary), end="")
    log.info("Written to %s.", out)
    if failed := [row["name"] for row in summary["variants"] if row["failed_seeds"]]:
        raise UserError(f"{file}: training failed for {', '.join(failed)}. Mend that and give the same command again.")
