"""tf-idf weights and cosines, for people and for programs."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from nmt.analysis.tables import Table
from nmt.progress import bar
from nmt.tfidf.weights import TfIdf

MOST_COLUMNS, MOST_TERMS = 10, 30  # of a table that can be read
HEAVIEST = 5


def markdown(result: TfIdf, names: list[str]) -> str:
    """Both matrices for a few documents; for more, each one's heaviest terms and its nearest neighbour."""
    if len(names) > MOST_COLUMNS:
        return _overview(result, names).markdown() + "\n--json gives every weight and cosine."
    weights = result.weights.toarray().T  # [terms, documents]
    shown = np.arange(len(weights))
    note = ""
    if len(weights) > MOST_TERMS:
        shown = np.argsort(-weights.max(axis=1), kind="stable")[:MOST_TERMS]
        note = f"\nThe {MOST_TERMS} heaviest of {len(weights):,} terms. --json gives them all.\n"
    weight_table = _matrix("Weight", names, ((result.terms[term], weights[term]) for term in shown))
    cosine_table = _matrix("Cosine", names, zip(names, result.cosine(), strict=True))
    return f"{weight_table.markdown()}{note}\n{cosine_table.markdown().rstrip()}"


def _matrix(corner: str, names: list[str], rows: Iterable[tuple[str, np.ndarray]]) -> Table:
    cells = [[name, *(f"{value:.4f}" for value in values)] for name, values in rows]
    return Table([corner, *names], [cells], "l" + "r" * len(names))


def _overview(result: TfIdf, names: list[str]) -> Table:
    matrix = result.weights
    rows = []
    for document, cosines in enumerate(bar(result.cosine_rows(), "Comparing", total=len(names))):
        own = slice(matrix.indptr[document], matrix.indptr[document + 1])
        weights, terms = matrix.data[own], matrix.indices[own]
        heaviest = [result.terms[terms[i]] for i in np.argsort(-weights, kind="stable")[:HEAVIEST] if weights[i]]
        cosines[document] = 0
        nearest = names[cosines.argmax()] if cosines.any() else ""
        rows.append([names[document], ", ".join(heaviest), nearest, f"{cosines.max():.4f}"])
    return Table(["Document", "Heaviest terms", "Nearest", "Cosine"], [rows], "lllr")


def json_lines(result: TfIdf, names: list[str]) -> Iterator[str]:
    """One JSON object, a row at a time, as the dense matrices may be far larger than the sparse ones."""
    yield f'{{"documents": {json.dumps(names)},\n"terms": {json.dumps(result.terms, ensure_ascii=False)},'
    weights = (result.weights[[document]].toarray()[0] for document in range(len(names)))
    for key, rows, end in (("weights", weights, "],"), ("cosine", result.cosine_rows(), "]}")):
        yield f'"{key}": ['
        for number, row in enumerate(bar(rows, "Writing", total=len(names)), 1):
            comma = "," if number < len(names) else ""
            yield json.dumps(row.tolist()) + comma
        yield end
