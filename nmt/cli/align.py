"""`nmt align`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from nmt.cli import options


def align(
    source_file: Annotated[Path, Argument(help="Sentences, one a line.", metavar="SOURCE")],
    target_file: Annotated[Path, Argument(help="Their translations.", metavar="TARGET")],
    model: options.Model = None,
    source: options.Source = None,
    target: options.Target = None,
    threads: options.Threads = None,
    device: options.Device = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Print which words translate which, a line for each pair: 0-0 1-2 2-1."""
    from nmt.text.lines import check_aligned, read_lines
    from nmt.translation.inference.translator import Translator

    sources, targets = list(read_lines(source_file, encoding)), list(read_lines(target_file, encoding))
    pairs = check_aligned({str(source_file): sources, str(target_file): targets})
    translator = Translator.load(model, threads=threads, device=device, source=source, target=target)
    alignments = translator.align(sources[:pairs], targets[:pairs])
    options.print_lines(" ".join(f"{word}-{translation}" for word, translation in links) for links in alignments)
