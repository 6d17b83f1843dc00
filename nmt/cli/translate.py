"""`nmt translate`."""

import gc
import logging
import os
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO, cast

from typer import Argument, Option

from nmt.cli import options
from nmt.errors import UserError
from nmt.progress import bar
from nmt.translation.model.options import MAX_BEAM

if TYPE_CHECKING:
    from nmt.translation.inference.glossary.terms import Glossary
    from nmt.translation.inference.results import Flags
    from nmt.translation.inference.translator import Translator

log = logging.getLogger(__name__)

FIRST_LINES = 16
READER_CHECK_SECONDS = 0.1

_Search = tuple[int | None, int | None, float | None, "Glossary | None"]  # first: beam, batch size, length penalty


def translate(
    file: Annotated[Path | None, Argument(help="A document, or text line by line. [default: standard input]")] = None,
    model: options.Models = None,
    source: options.Source = None,
    target: options.Target = None,
    glossary: Annotated[
        Path | None, Option(help="A table of terms and their translations, or of words to keep.", metavar="FILE")
    ] = None,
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
    flags: Annotated[
        Path | None, Option(help="List in this file the lines that were copied, cut or left too short.")
    ] = None,
    format: Annotated[
        str | None,
        Option(help="text, html, markdown, srt, vtt, po, xliff, json or docx. [default: by extension]", metavar="NAME"),
    ] = None,
    output: Annotated[
        Path | None, Option(help="Write to this file. [default: standard output]", metavar="FILE")
    ] = None,
    encoding: Annotated[
        str | None, Option(help="Encoding of input without a byte-order mark. [default: as declared, or utf-8]")
    ] = None,
) -> None:
    """Translate a document, or plain text with one line out for each line in."""
    from nmt.translation.inference import files
    from nmt.translation.inference.default import default_model
    from nmt.translation.inference.glossary.terms import Glossary
    from nmt.translation.inference.translator import Translator

    if score and (beam or n_best or attention or flags or glossary):
        raise UserError("--score does not search, so leave out --beam, --n-best, --attention, --flags and --glossary.")
    if attention and any(attention.glob("*.npz")):
        raise UserError(f"{attention}: it holds attention weights already. Give --attention a new folder.")
    named, model = model, model or [default_model(source, target)]
    if attention and len(model) > 1:
        raise UserError("--attention shows the weights of one model, so give --model once.")
    file = _find(options.file_or_input(file), model[0], anywhere=not named)
    score = _find(score, model[0], anywhere=not named)
    output = options.file_or_input(output)
    format = files.format_of(file, format, encoding)
    if format != "text" and (n_best or score or attention):
        raise UserError(f"--n-best, --score and --attention take plain text, not {format}. Give --format text.")
    if format == "docx" and not output and sys.stdout.isatty():
        raise UserError("A DOCX cannot be shown here. Name the result with --output FILE.")
    _check_written_files([file, score, glossary], output, flags)
    with _gc_frozen():
        translator = Translator.load(
            model, exact=exact or bool(attention or score), threads=threads, device=device, source=source, target=target
        )

    package = translator.engine.package
    terms = Glossary.load(glossary, package.source, package.target, encoding or "utf-8") if glossary else None
    search = beam, batch_size, length_penalty, terms
    with _printing_to(output):
        if score:
            _print_scores(translator, file, score, encoding or "utf-8")
        elif format == "text":
            _print_lines(translator, file, encoding, search, flags, n_best, attention)
        else:
            _print_document(translator, file, format, encoding, search, flags)


def _print_document(
    translator: "Translator", file: Path | None, format: str, encoding: str | None, search: _Search, flags: Path | None
) -> None:
    from nmt.translation.inference import files
    from nmt.translation.inference.review import Review

    document = files.read_document(translator, file, format, encoding)
    if not document.segments:
        log.warning(f"{file or 'standard input'} has nothing to translate, and is given back as it is.")
    with Review(translator.engine.package.source, flags) as review:
        data, by_line = files.translate_document(document, lambda each: translator.translate_marked(each, *search))
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        review.add(document.texts_by_line(), list(by_line.values()), by_line)
    review.report()


def _print_lines(
    translator: "Translator",
    file: Path | None,
    encoding: str | None,
    search: _Search,
    flags: Path | None,
    n_best: int | None,
    attention: Path | None,
) -> None:
    from nmt.documents import format_of
    from nmt.text.lines import read_blocks
    from nmt.translation.inference.review import Review

    if file is None and sys.stdin.isatty():
        log.info("Type a line and press Enter. Ctrl-D ends.")
    elif file is None:  # only now, so that the model loads while the writer of a pipe is still silent
        format_of(cast(BufferedReader, sys.stdin.buffer).peek(), "standard input", "text", encoding)
    # Where the translations appear on the screen, they are the sign of progress.
    progress = bar(description="Translating", unit=" lines", disable=sys.stdout.isatty())
    with Review(translator.engine.package.source, flags) as review, progress:
        for lines in _small_start(read_blocks(file, encoding or "utf-8")):
            if n_best or attention:
                found = _print_in_detail(translator, lines, review.lines + 1, search, n_best, attention)
            else:
                found = _print_translations(translator, lines, search)
            review.add(lines, found)
            progress.update(len(lines))
    review.report()


def _print_translations(translator: "Translator", lines: list[str], search: _Search) -> list["Flags"]:
    with _ending_with_the_reader():
        results = translator.flagged(lines, *search)
    options.print_lines(text for text, _ in results)
    return [flags for _, flags in results]


def _print_in_detail(
    translator: "Translator", lines: list[str], first: int, search: _Search, n_best: int | None, attention: Path | None
) -> list["Flags"]:
    """For --n-best and --attention. `first` is the number of the first line."""
    with _ending_with_the_reader():
        results = translator.n_best(lines, n_best or 1, *search)
    best = [choices[0] for choices in results]
    if n_best:
        numbered = enumerate(results, first)
        options.print_lines(f"{number}\t{one.score:.4f}\t{one.text}" for number, choices in numbered for one in choices)
    else:
        options.print_lines(one.text for one in best)
    if attention:
        from nmt.analysis.attention import dump

        dump(translator, best, attention, first)
    return [one.flags for one in best]


def _print_scores(translator: "Translator", file: Path | None, translations: Path, encoding: str) -> None:
    from nmt.text.lines import check_aligned, read_lines

    sources, targets = list(read_lines(file, encoding)), list(read_lines(translations, encoding))
    targets = targets[: check_aligned({str(file or "standard input"): sources, str(translations): targets})]
    totals = translator.score(sources, targets)
    lengths = (len(translator.engine.target.encode([target])[0]) + 1 for target in targets)  # EOS is scored too
    options.print_lines(f"{total:.4f}\t{total / length:.4f}" for total, length in zip(totals, lengths, strict=True))


def _check_written_files(inputs: list[Path | None], output: Path | None, flags: Path | None) -> None:
    """Neither may be an input or the other, under whatever name. The shell may have opened those."""
    from nmt.translation.inference.files import check_output

    in_use = [path.stat() for path in inputs if path and path.exists()] + _status(sys.stdin)
    if output:
        check_output(output, in_use)
    if not flags:
        return
    in_use += [output.stat()] if output and output.exists() else _status(sys.stdout)
    is_output = output is not None and output.resolve() == flags.resolve()
    if is_output or (flags.is_file() and any(os.path.samestat(flags.stat(), other) for other in in_use)):
        raise UserError(f"{flags}: --flags would overwrite the input or the output. Give it a file of its own.")


def _status(stream: TextIO) -> list[os.stat_result]:
    with suppress(OSError, ValueError):  # not every stream is a file
        return [os.fstat(stream.fileno())]
    return []


@contextmanager
def _printing_to(output: Path | None) -> Iterator[None]:
    from nmt.translation.inference.files import writing

    if output is None:
        yield
        return
    with writing(output) as data, TextIOWrapper(data, "utf-8", newline="\n") as file, redirect_stdout(file):
        yield


@contextmanager
def _ending_with_the_reader() -> Iterator[None]:
    """End as soon as nobody reads the output, as after `| head`, and not only when the next block is written.

    Print nothing inside: the timer would cut a write short, and unbuffered output (python -u) would lose the rest.
    """
    try:
        output = select.poll()
        output.register(sys.stdout, select.POLLOUT)

        def check(*_: object) -> None:
            if any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0)):
                sys.exit(1)

        previous = signal.signal(signal.SIGALRM, check)
    except (AttributeError, OSError, ValueError):  # Windows, an output that is no file, or not the main thread
        yield
        return
    signal.setitimer(signal.ITIMER_REAL, READER_CHECK_SECONDS, READER_CHECK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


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
        elsewhere = f", here or in {model / 'data'}" if model.is_dir() else ""  # hf:OWNER/NAME is no folder
        raise UserError(f"{file}: no such file{elsewhere}. Check the name.")
    log.info(f"{file} is not in this folder, so reading {places[0]}")
    return places[0]


def _small_start(blocks: Iterator[list[str]]) -> Iterator[list[str]]:
    """A few lines on their own first, so that a long file shows at once that it is being translated right."""
    first = next(blocks, [])
    yield from filter(None, (first[:FIRST_LINES], first[FIRST_LINES:]))
    yield from blocks
