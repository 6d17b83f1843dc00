"""`nmt tfidf`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nmt
from nmt.cli import options
from nmt.errors import UserError
from nmt.progress import bar
from nmt.text.lines import read_text


def tfidf(
    files: Annotated[list[Path] | None, Argument(help="Text files, each a document.", metavar="FILE...")] = None,
    counts: Annotated[Path | None, Option(help="A table instead: terms by documents, and optionally df.")] = None,
    documents: Annotated[int | None, Option(help="N, the collection's size. [default: those given]", min=1)] = None,
    stem: Annotated[str | None, Option(help="Stem the words, as in --stem english.", metavar="LANGUAGE")] = None,
    as_json: options.AsJson = False,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Weigh terms by tf-idf, and compare documents by the cosine of their weights."""
    from nmt.analysis.similarity import json_lines, markdown
    from nmt.tfidf.table import read_counts

    if files and not counts:
        names = [str(file) for file in files]
        texts = (read_text(options.file_or_input(file), encoding) for file in bar(files, "Counting", unit="file"))
        result = nmt.TfIdf.from_texts(texts, stem, documents)
    elif counts and not (files or stem):
        names, *table = read_counts(counts, encoding)
        try:
            result = nmt.TfIdf.from_counts(*table, documents)  # type: ignore[arg-type,call-arg]
        except UserError as error:
            raise UserError(f"{counts}: {error}") from None
    else:
        raise UserError("Give text files, with --stem if you like, or else a table with --counts.")
    for line in json_lines(result, names) if as_json else [markdown(result, names)]:
        print(line)
