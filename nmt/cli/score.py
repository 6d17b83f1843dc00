"""`nmt score` and `nmt compare`."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from nmt.cli import options
from nmt.errors import UserError

log = logging.getLogger(__name__)

_CAPTION_NAMES = {"meteor": "METEOR", "rouge_l": "ROUGE_L", "cider": "CIDEr"}
_WHY_THEY_DIFFER = (
    "BLEU (sacreBLEU, 0 to 100) splits punctuation from words; Bleu_4 (nlg-eval, 0 to 1) splits only at spaces."
)


def score(
    hypotheses: Annotated[Path, typer.Argument(help="The translations, one a line, or - for standard input.")],
    references: Annotated[list[Path], typer.Argument(help="One or more files of reference translations.")],
    everything: Annotated[bool, typer.Option("--all", help="Also ROUGE-L, CIDEr and METEOR (extra: metrics).")] = False,
    as_json: options.AsJson = False,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score translations against references: BLEU, chrF, and nlg-eval's Bleu_1 to Bleu_4."""
    from nmt.translation import scoring

    files = _read([hypotheses], references, encoding)
    if len(references) > 1:  # they may have been meant as several systems
        log.info(
            f"Scoring {hypotheses} as the translation, against {' and '.join(map(str, references))} as its references. "
            "To compare systems, use `nmt compare`."
        )
    texts = files[str(hypotheses)], [files[str(path)] for path in references]
    scores = scoring.score(*texts) | (scoring.caption_scores(*texts) if everything else {})
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print(f"BLEU     {scores['bleu']:<8.2f} {scores['signature']}")
    print(f"chrF     {scores['chrf']:<8.2f} {scores['chrf_signature']}")
    for key, name in ({f"bleu_{n}": f"Bleu_{n}" for n in range(1, 5)} | _CAPTION_NAMES).items():
        if key in scores:
            print(f"{name:<8} {scores[key]:.6f}")
    print(_WHY_THEY_DIFFER)


def compare(
    systems: Annotated[list[Path], typer.Argument(help="Each system's translations, one a line.")],
    reference: Annotated[
        list[Path], typer.Option(help="The reference translations. May be given again.", metavar="FILE")
    ],
    as_json: options.AsJson = False,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Compare systems: BLEU and chrF with 95% intervals, and a paired test of every difference."""
    from nmt.analysis import comparison

    if repeated := [path for path in systems if systems.count(path) > 1]:
        raise UserError(f"{repeated[0]} is given twice. Name each system once.")
    files = _read(systems, reference, encoding)
    translations = {str(path): files[str(path)] for path in systems}
    result = comparison.compare(translations, [files[str(path)] for path in reference])
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print(comparison.markdown(result), end="")


def _read(systems: list[Path], references: list[Path], encoding: str) -> dict[str, list[str]]:
    """Each file's lines under its name."""
    from nmt.text.lines import check_aligned, read_lines

    files = {
        str(path): list(read_lines(options.file_or_input(path), encoding))
        for path in dict.fromkeys([*systems, *references])
    }
    check_aligned(files)
    for path in references:
        if not any(line.strip() for line in files[str(path)]):
            raise UserError(f"{path}: there is no text in it. Give a file with one reference translation a line.")
    return files
