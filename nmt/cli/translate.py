"""`nmt translate`."""

import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli import options
from nmt.errors import UserError
from nmt.progress import bar
from nmt.translation.model.options import MAX_BEAM

log = logging.getLogger(__name__)

FIRST_LINES = 16


def translate(
    file: Annotated[Path | None, Argument(help="Text to translate, line by line. [default: standard input]")] = None,
    model: options.Model = None,
    source: options.Source = None,
    target: options.Target = None,
    beam: Annotated[int | None, Option(help="1 is greedy. [default: best on validation]", min=1, max=MAX_BEAM)] = None,
    length_penalty: Annotated[
        float | None, Option(help="Higher favours longer translations. [default: best on validation]", min=0)
    ] = None,
    batch_size: Annotated[int | None, Option(help="Sentences at a time. It changes speed only.", min=1)] = None,
    threads: options.Threads = None,
    device: options.Device = None,
    attention: Annotated[Path | None, Option(help="Also save every line's attention weights in this folder.")] = None,
    exact: Annotated[bool, Option("--exact", help="Float weights and the whole vocabulary. Slower.")] = False,
    n_best: Annotated[
        int | None, Option(help="Print up to this many rows a line: line number, score, text.", min=1, max=MAX_BEAM)
    ] = None,
    score: Annotated[
        Path | None, Option(help="Score the translations in this file: log-probability, and that per piece.")
    ] = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Translate a file or standard input: one line out for each line in."""
    from nmt.text.lines import check_aligned, read_blocks, read_lines
    from nmt.translation.inference.default import default_model
    from nmt.translation.inference.translator import Translator

    if score and (beam or n_best or attention):
        raise UserError("--score searches for nothing, so leave out --beam, --n-best and --attention.")
    if attention and any(attention.glob("*.npz")):
        raise UserError(f"{attention}: it holds attention weights already. Give --attention a new folder.")
    named, model = model, model or default_model(source, target)
    file = _find(options.file_or_input(file), model, anywhere=not named)
    score = _find(score, model, anywhere=not named)
    with _gc_frozen():
        translator = Translator.load(
            model, exact=exact or bool(attention or score), threads=threads, device=device, source=source, target=target
        )

    if score:
        sources, targets = list(read_lines(file, encoding)), list(read_lines(score, encoding))
        targets = targets[: check_aligned({str(file or "standard input"): sources, str(score): targets})]
        totals = translator.score(sources, targets)
        lengths = (len(translator.engine.target.encode([line])[0]) + 1 for line in targets)  # EOS is scored too
        options.print_lines(f"{total:.4f}\t{total / length:.4f}" for total, length in zip(totals, lengths, strict=True))
        return

    if file is None and sys.stdin.isatty():
        log.info("Type a line and press Enter. Ctrl-D ends.")
    done = 0
    # Where the translations appear on the screen, they are the sign of progress.
    with bar(description="Translating", unit=" lines", disable=sys.stdout.isatty()) as progress:
        for lines in _small_start(read_blocks(file, encoding)):
            search = beam, batch_size, length_penalty
            results = translator.n_best(lines, n_best or 1, *search) if n_best or attention else []
            if n_best:
                numbered = enumerate(results, done + 1)
                options.print_lines(
                    f"{number}\t{one.score:.4f}\t{one.text}" for number, choices in numbered for one in choices
                )
            else:
                texts = [choices[0].text for choices in results] or translator.translate(lines, *search)
                options.print_lines(texts)
            if attention:
                from nmt.analysis.attention import dump

                dump(translator, [choices[0] for choices in results], attention, done + 1)
            done += len(lines)
            progress.update(len(lines))


@contextmanager
def _gc_frozen() -> Iterator[None]:
    """What the block makes (torch, mostly) is hidden from the garbage collector, or it would be swept many times."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _find(file: Path | None, model: Path, anywhere: bool) -> Path | None:
    """A bare name that is not in the working directory, such as private_test.en, may be in a run's data."""
    from nmt.folder import member
    from nmt.translation.inference.default import data_folders

    if file is None or file.exists():
        return file
    if len(file.parts) > 1:
        raise UserError(f"{file}: no such file. Check the path.")
    places = [member(model, f"data/{file}")] if (model / "data" / file).exists() else []
    if anywhere and not places:
        places = [folder / file for folder in data_folders() if (folder / file).exists()]
    if not places:
        raise UserError(f"{file}: no such file, here or in {model / 'data'}. Check the name.")
    log.info(f"{file} is not in this folder, so reading {places[0]}")
    return places[0]


def _small_start(blocks: Iterator[list[str]]) -> Iterator[list[str]]:
    """A few lines on their own first, so that a long file shows at once that it is being translated right."""
    first = next(blocks, [])
    yield from filter(None, (first[:FIRST_LINES], first[FIRST_LINES:]))
    yield from blocks
