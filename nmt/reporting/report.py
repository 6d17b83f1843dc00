"""`nmt report`: ten answers about a run, each worded from its numbers."""

import logging
import re
import shutil
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.analysis.attention import AttentionMap, attention_maps, translate_with_maps
from nmt.analysis.study.summary import legend
from nmt.errors import UserError
from nmt.folder import METRICS
from nmt.reporting import on_attention, on_run, on_study
from nmt.reporting.answer import Answer
from nmt.reporting.evidence import Evidence, stamp
from nmt.reporting.typeset import TEMPLATES, compile_pdf, fill, included_files
from nmt.text.cleaning import clean_source
from nmt.text.lines import read_lines
from nmt.translation.project import held_out_file

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine

log = logging.getLogger(__name__)

FOLDER, SOURCE, PDF = "report", "report.tex", "report.pdf"
STAMP_KEY = "NmtRun"
LIBRARIES = (
    "The Transformer follows Vaswani et al., “Attention Is All You Need” (2017). Built with PyTorch (Paszke et al., "
    "2019), SentencePiece (Kudo and Richardson, 2018) and NumPy (Harris et al., 2020). Scores are by sacreBLEU (Post, "
    "2018), with BLEU (Papineni et al., 2002), chrF (Popović, 2015) and the BLEU of nlg-eval (Sharma et al., 2017). "
    "Plots are by Matplotlib (Hunter, 2007). nmt report wrote every number and sentence "
    "from the result files."
)
EXAMPLE = "Two children in raincoats feed the ducks in the park."  # for a run that has lost its data
EXAMPLE_PIECES = 11  # with the end of the sentence, as many as a map on the page has room to label


def write_report(
    evidence: Evidence,
    out: Path,
    author: str,
    roll_number: str,
    template: Path | None,
    example: str | None,
    device: str | None,
) -> Path:
    """Returns the PDF, or the .tex file where there is no LaTeX."""
    from nmt.training.curve import plot_curve

    source, template = out / SOURCE, template or TEMPLATES / SOURCE
    _refuse_to_overwrite(out)
    attention = _example_map(evidence, example, device)
    study = on_study.setup(evidence.study, evidence.config["settings"]) if evidence.study else []
    values = {
        "title": "Neural machine translation: observations",
        "author": author,
        "roll_number": roll_number,
        "setup": [on_run.setup(evidence), *study],
        "legend": " ".join(legend(evidence.study)) if evidence.study and study else "",
        "answers": (items := answers(evidence, attention)),
        "credit": evidence.config["data"]["credit"] or "",
        "libraries": LIBRARIES,
        **{name: getattr(evidence, name) for name in ("config", "results", "study", "heads")},
    }
    body = fill(template, values)
    # The stamp goes into the PDF whatever the template, so that `nmt submit` can tell which run it reports.
    text = f"\\ifdefined\\pdfinfo\\pdfinfo{{/{STAMP_KEY} ({stamp(evidence.folder)})}}\\fi % {_checksum(body)}\n{body}"

    out.mkdir(parents=True, exist_ok=True)
    (out / PDF).unlink(missing_ok=True)  # an older one must not outlive its source
    source.write_text(text, encoding="utf-8")
    plot_curve(evidence.folder / METRICS, out / on_run.CURVE)
    on_attention.draw_encoder(attention, out)
    for name, path in included_files(source, template.parent).items():  # so that the folder compiles anywhere
        if not (out / name).exists() or (out / name).stat().st_mtime < path.stat().st_mtime:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, out / name)
    if missing := [str(number) for number, item in enumerate(items, 1) if not item.done]:
        log.info("Shown as not run: %s. docs/report.md says what each item needs.", ", ".join(missing))
    if tentative := [str(number) for number, item in enumerate(items, 1) if item.caveat]:
        log.info("Shown as tentative: %s. The first page says why.", ", ".join(tentative))
    return compile_pdf(source, template.parent) or source


def answers(evidence: Evidence, attention: AttentionMap) -> list[Answer]:
    study, caveat = evidence.study, on_run.caveat(evidence)
    return [
        on_run.parameters(evidence, on_study.best(study, evidence.config["settings"])),
        on_run.public_test(evidence),
        on_run.private_test(evidence),
        on_run.curve(evidence),
        on_study.hyperparameters(study),
        on_attention.encoder_layers(attention, evidence.heads, caveat),
        on_study.eight_heads(study),
        on_attention.head_roles(evidence.heads, caveat),
        on_study.tied(study),
        on_study.epoch_time(study),
    ]


def stamps(report: Path) -> set[str]:
    """The runs that a PDF or its source says it reports. pdfTeX leaves a file's information uncompressed."""
    return set(re.findall(rf"/{STAMP_KEY} ?\((\w+)\)", report.read_bytes().decode("latin-1")))


def _checksum(body: str) -> str:
    return f"{zlib.crc32(body.encode()):08x}"


def _refuse_to_overwrite(out: Path) -> None:
    """Only an untouched report is ours to replace."""
    source, pdf = out / SOURCE, out / PDF
    if source.exists():
        first_line, _, body = source.read_text(encoding="utf-8", errors="replace").partition("\n")
        if not first_line.endswith(_checksum(body)):
            raise UserError(f"{source} holds your own edits. Move it, or choose another --out.")
    if pdf.exists() and not stamps(pdf):
        raise UserError(f"{pdf} is not one that `nmt report` made. Move it, or choose another --out.")


def _example_map(evidence: Evidence, example: str | None, device: str | None) -> AttentionMap:
    from nmt.translation.inference.engine import Engine
    from nmt.translation.inference.translator import Translator

    engine, language = Engine.load(evidence.folder, exact=True, device=device), evidence.config["source"]
    valid = held_out_file(evidence.folder, "valid", language)
    if not example and valid.exists():
        return next(attention_maps(engine, [(_legible_sentence(engine, valid), [])]))  # the encoder reads no target
    if not example and language not in ("en", "eng"):
        raise UserError(f"{evidence.folder}: its data is not with it. Give a sentence to plot with --text.")
    return translate_with_maps(Translator(engine, retry=False), [example or EXAMPLE])[0]  # a retry cuts it up


def _legible_sentence(engine: "Engine", path: Path) -> list[int]:
    """The ids of the line that is nearest to the right length, and has the most whole words."""
    lines = [clean_source(line) for line in read_lines(path)]
    wanted = EXAMPLE_PIECES - len(engine.source_prefix)
    encoded = zip(engine.source.encode(lines), lines, strict=True)
    ids, _ = min(encoded, key=lambda each: (not each[0], abs(len(each[0]) - wanted), -len(each[1].split())))
    return ids
