"""tf = log10(count + 1), idf = log10(N / df), weight = tf × idf."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
from scipy import sparse

from nmt.config import suggestion
from nmt.errors import UserError

log = logging.getLogger(__name__)

# Chinese and Japanese have no spaces, so there each character is a term.
_TERM = regex.compile(r"(?V1)[\p{Han}\p{Hiragana}]|(?=[\p{L}\p{N}])([\w--\p{Han}--\p{Hiragana}--_]+)(?:'(?1))*")
COSINES_AT_ONCE = 2**22


@dataclass(frozen=True)
class TfIdf:
    terms: list[str]
    weights: sparse.csr_array  # [documents, terms]

    @classmethod
    def from_texts(cls, texts: Iterable[str], stem: str | None = None, documents: int | None = None) -> "TfIdf":
        """Terms are runs of letters and digits, without case. `stem` names a language whose stemmer merges them."""
        if isinstance(texts, str):
            raise TypeError("from_texts() takes a list of documents.")
        stemmed, index = _stemmer(stem), dict[str, int]()
        columns, counts, ends = list[int](), list[int](), [0]
        for text in texts:
            for word, count in _words(text).items():
                columns.append(index.setdefault(stemmed(word), len(index)))
                counts.append(count)
            ends.append(len(columns))
        matrix = sparse.csr_array((counts, columns, ends), shape=(len(ends) - 1, len(index)), dtype=np.int64)
        return cls.from_counts(list(index), matrix, documents=documents)

    @classmethod
    def from_counts(
        cls, terms: Sequence[str], counts: Any, df: Sequence[int] | None = None, documents: int | None = None
    ) -> "TfIdf":
        """`counts` is [documents, terms], dense or sparse. `df` and `documents` (N) may be of a larger collection."""
        weights = sparse.csr_array(counts, dtype=np.float64, copy=True)
        weights.sum_duplicates()
        weights.eliminate_zeros()
        if (
            weights.shape[1:] != (len(terms),)
            or (df is not None and len(df) != len(terms))
            or not (weights.data > 0).all()
        ):
            raise UserError("Give counts of 0 or more, with a row for each document and a column and df for each term.")
        total, present = documents or weights.shape[0], np.bincount(weights.indices, minlength=len(terms))
        if total < weights.shape[0]:
            raise UserError(f"--documents {total} is fewer than the {weights.shape[0]} that were given.")
        frequencies = present if df is None else np.asarray(df)
        for term in np.flatnonzero(frequencies > total).tolist():
            fault = f"{terms[term]!r} has a df of {frequencies[term]}, but there are {total} documents"
            raise UserError(f"{fault}. Give the size of the collection with --documents.")
        for term in np.flatnonzero(frequencies < present).tolist():
            raise UserError(
                f"{terms[term]!r} has a df of {frequencies[term]}, but is in {present[term]} documents. Correct it."
            )
        if total == 1:
            log.warning("In a single document every term has an idf of 0. Give two or more.")
        weights.data = np.log10(weights.data + 1) * np.log10(total / frequencies[weights.indices])
        return cls(list(terms), weights)

    def cosine(self) -> np.ndarray:
        """[documents, documents]. A document with no weight has similarity 0 to all, itself included."""
        return np.array(list(self.cosine_rows()))

    def cosine_rows(self) -> Iterator[np.ndarray]:
        """The same, in little memory."""
        lengths = np.sqrt(self.weights.power(2).sum(axis=1))
        units = sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ self.weights
        others, step = units.T.tocsr(), max(1, COSINES_AT_ONCE // max(1, len(lengths)))
        for start in range(0, len(lengths), step):
            yield from (units[start : start + step] @ others).toarray().clip(max=1)


def _words(text: str) -> Counter[str]:
    plain = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\N{SOFT HYPHEN}", "")
    words: Counter[str] = Counter()
    for chunk, count in Counter(plain.split()).items():  # most chunks recur, and are then searched only once
        for found in _TERM.finditer(chunk):
            words[found[0]] += count
    return words


def _stemmer(language: str | None) -> Callable[[str], str]:
    if language is None:
        return str
    import Stemmer

    try:
        return Stemmer.Stemmer(language.lower()).stemWord
    except KeyError:
        known = Stemmer.algorithms()
        raise UserError(
            f"No stemmer for {language!r}.{suggestion(language, known)} There are: {', '.join(known)}."
        ) from None
