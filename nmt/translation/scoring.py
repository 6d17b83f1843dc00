"""Corpus scores: sacreBLEU's BLEU and chrF, and nlg-eval's measures. Text is scored as it is written."""

import logging
import re
import shutil
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import regex
from sacrebleu.metrics import BLEU, CHRF

from nmt.errors import UserError
from nmt.progress import bar
from nmt.text.lines import check_aligned, one_line

log = logging.getLogger(__name__)

LINES_AT_ONCE = 200
MAX_ROUGE_WORDS = 2000  # in a line: ROUGE-L takes time and memory in the square of it

# Each habit of writing, as what shows it and what shows its absence.
_HABITS = {
    "tokenised (punctuation stands apart)": (r" [.,](?: |$)", r"\w[.,](?: |$)"),
    "escaped (&quot; and &apos;)": (r"&(?:quot|apos);", r"[\"']"),
    "cut into subwords (@@ or ▁)": (r"\w@@ |▁\w", r"^(?!.*(?:\w@@ |▁\w)).*\w"),
    "lower-cased": (r"^[a-z][^A-Z\n]*$", r"^.*[A-Z]"),
}
_IDEOGRAPH = re.compile(r"[\u4e00-\u9fff]")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# Thai, Lao, Khmer, Burmese and their relatives are those whose lines Unicode cannot break without a dictionary.
_UNSPACED_LETTER = regex.compile(r"[\p{Line_Break=Complex_Context}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}]")


def bleu(hypotheses: list[str], references: list[str]) -> float:
    """sacreBLEU alone, for validation."""
    return bleu_metric([references]).corpus_score(hypotheses, [references]).score


def score(hypotheses: list[str], references: list[list[str]]) -> dict[str, Any]:
    """BLEU and chrF from 0 to 100, and nlg-eval's Bleu_1 to Bleu_4 from 0 to 1. One inner list per reference file."""
    (hypotheses,), references = scorable({"the translation": hypotheses}, references)
    warn_of_mismatches(hypotheses, references[0])
    word_based, character_based = bleu_metric(references), CHRF()
    scores = {
        "bleu": _corpus_score(word_based, hypotheses, references).score,
        "chrf": _corpus_score(character_based, hypotheses, references).score,
        "signature": str(word_based.get_signature()),
        "chrf_signature": str(character_based.get_signature()),
        "lines": len(hypotheses),
    }
    # nlg-eval splits at spaces and does not smooth. One count of n-grams serves all four orders.
    counts = _corpus_score(BLEU(tokenize="none", smooth_method="none", force=True), hypotheses, references)
    for n in range(1, 5):
        statistics = counts.counts[:n], counts.totals[:n], counts.sys_len, counts.ref_len
        scores[f"bleu_{n}"] = BLEU.compute_bleu(*statistics, max_ngram_order=n).score / 100
    return scores


def scorable(systems: Mapping[str, list[str]], references: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """Each system's lines and each reference's, checked to belong together, without spare blank lines at the end."""
    numbered = {f"reference {number}": lines for number, lines in enumerate(references, 1)}
    if any(isinstance(lines, str) for lines in [*systems.values(), *references]):
        raise UserError("Give translations as a list of lines, and references as a list of such lists: [lines].")
    count = check_aligned({**systems, **numbered})
    references = [lines[:count] for lines in references]
    if not any(line.strip() for line in chain.from_iterable(references)):
        raise UserError("The references hold no text, so there is nothing to score. Check the files.")
    return [lines[:count] for lines in systems.values()], references


def warn_of_mismatches(hypotheses: list[str], references: list[str], prefix: str = "") -> None:
    for mismatch in _mismatches(hypotheses, references):
        log.warning(f"{prefix}{mismatch}. They are tokenised or written differently, which lowers the scores.")


def line_statistics(metric: BLEU | CHRF, hypotheses: list[str], references: list[list[str]]) -> list[list[int]]:
    """The counts whose sums give a score. sacreBLEU would hold all references' n-grams at once: 60 kB a line."""
    statistics = []
    for start in bar(range(0, len(hypotheses), LINES_AT_ONCE), type(metric).__name__):
        part = slice(start, start + LINES_AT_ONCE)
        statistics += metric._extract_corpus_statistics(hypotheses[part], [lines[part] for lines in references])
    return statistics


def _corpus_score(metric: BLEU | CHRF, hypotheses: list[str], references: list[list[str]]) -> Any:
    return metric._aggregate_and_compute(line_statistics(metric, hypotheses, references))


def caption_scores(hypotheses: list[str], references: list[list[str]]) -> dict[str, float]:
    """nlg-eval's ROUGE-L, CIDEr and, where Java is installed, METEOR, by the code that nlg-eval uses."""
    try:
        from pycocoevalcap.cider.cider import Cider
        from pycocoevalcap.meteor.meteor import Meteor
        from pycocoevalcap.rouge.rouge import Rouge
    except ImportError:
        raise UserError("ROUGE-L, CIDEr and METEOR need pycocoevalcap (104 MB): pip install pycocoevalcap.") from None

    rows = [[one_line(line).strip() for line in row] for row in zip(hypotheses, *references, strict=False)]
    for number, row in enumerate(rows, 1):
        if any(line.count(" ") >= MAX_ROUGE_WORDS for line in row):
            raise UserError(f"Line {number} is over ROUGE-L's limit of {MAX_ROUGE_WORDS:,} words. Leave out --all.")

    def measure(metric: Any, rows: list[list[str]]) -> float:
        truths, candidates = {i: row[1:] for i, row in enumerate(rows)}, {i: row[:1] for i, row in enumerate(rows)}
        return float(metric.compute_score(truths, candidates)[0])

    scores = {"rouge_l": measure(Rouge(), rows), "cider": measure(Cider(), rows)}
    if shutil.which("java"):
        # METEOR is spoken to through a pipe, on which three bars separate the fields.
        scores["meteor"] = measure(Meteor(), [[re.sub(r"\|{3,}", "", line) for line in row] for row in rows])
    else:
        log.warning("METEOR is left out, because it needs Java. Install a Java runtime to get it.")
    return scores


def bleu_metric(references: Sequence[Sequence[str]]) -> BLEU:
    """sacreBLEU's default tokeniser, unless the references are in a script without spaces, where that is blind."""
    return BLEU(tokenize=_tokeniser("".join(references[0][:1000])), force=True)


def _tokeniser(text: str) -> str:
    """`zh` sets only ideographs apart, so it would take a run of kana for one word."""
    ideographs, kana = len(_IDEOGRAPH.findall(text)), len(_KANA.findall(text))
    unspaced = len(_UNSPACED_LETTER.findall(text))
    if kana > ideographs / 10:  # Japanese, and not Chinese that quotes some
        unspaced += kana + ideographs
    if unspaced > len(text) / 5:
        return "char"
    return "zh" if ideographs + kana > len(text) / 3 else "13a"


def _mismatches(hypotheses: Sequence[str], references: Sequence[str]) -> list[str]:
    texts = {"translations": "\n".join(hypotheses), "references": "\n".join(references)}
    found = []
    for habit, patterns in _HABITS.items():
        leaning = {}
        for name, text in texts.items():
            shown, absent = (len(re.findall(pattern, text, re.MULTILINE)) for pattern in patterns)
            if shown + absent:
                leaning[name] = shown / (shown + absent)
        if len(leaning) == 2 and max(leaning.values()) - min(leaning.values()) > 0.5:
            without, with_habit = sorted(leaning, key=leaning.__getitem__)
            found.append(f"The {with_habit} are {habit} and the {without} are not")
    decomposed = [name for name, text in texts.items() if not unicodedata.is_normalized("NFC", text)]
    if len(decomposed) == 1:
        found.append(f"Only the {decomposed[0]} have decomposed accents (they are not in Unicode's form NFC)")
    return found
