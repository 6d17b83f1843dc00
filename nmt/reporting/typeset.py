"""Fills a LaTeX template and compiles it. Whatever a template prints is escaped, so text stays text."""

import logging
import os
import re
import shutil
import subprocess
import traceback
from collections.abc import Mapping
from pathlib import Path

import jinja2

from nmt.analysis.latex import escape
from nmt.analysis.tables import Table
from nmt.errors import UserError
from nmt.text.lines import read_lines

log = logging.getLogger(__name__)

TEMPLATES = Path(__file__).parent / "templates"
INSTALL = "sudo apt install texlive-latex-recommended lmodern (or MacTeX, or MiKTeX)"
INCLUSION = re.compile(r"\\(?:includegraphics|input|include|usepackage|documentclass)\s*(?:\[[^\]]*\])?\s*\{([^{}]+)\}")
SUFFIXES = ("", ".pdf", ".png", ".jpg", ".jpeg", ".tex", ".sty", ".cls")  # which LaTeX adds to a name


class Latex(str):
    """Text that is LaTeX already."""


def fill(template: Path, values: Mapping[str, object]) -> str:
    r"""Jinja with delimiters that suit LaTeX: \VAR{value}, \BLOCK{for ...} and \#{comment}."""
    environment = jinja2.Environment(
        block_start_string=r"\BLOCK{",
        block_end_string="}",
        variable_start_string=r"\VAR{",
        variable_end_string="}",
        comment_start_string=r"\#{",
        comment_end_string="}",
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_latex,
    )
    environment.filters |= {"latex": Latex, "longtable": lambda table: Latex(table.latex("longtable"))}
    try:
        return environment.from_string("\n".join(read_lines(template))).render(values) + "\n"
    except (jinja2.TemplateError, TypeError, ValueError, AttributeError) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        line = getattr(error, "lineno", None) or (frames[-1].lineno if frames else 1)
        raise UserError(f"{template}:{line}: {str(error).rstrip('.')}. docs/report.md describes templates.") from None


def _as_latex(value: object) -> str:
    if isinstance(value, Table):
        return value.latex()
    return value if isinstance(value, Latex) else escape(value)


def included_files(source: Path, folder: Path) -> dict[str, Path]:
    """The pictures and styles in `folder` that `source` names, each under the name by which LaTeX looks for it."""
    lists = INCLUSION.findall(source.read_text(encoding="utf-8", errors="replace"))
    names = [Path(name.strip() + suffix) for each in lists for name in each.split(",") for suffix in SUFFIXES]
    inside = [name for name in names if not name.is_absolute() and ".." not in name.parts]
    return {name.as_posix(): folder / name for name in inside if (folder / name).is_file()}


def compile_pdf(source: Path, search: Path) -> Path | None:
    """The PDF, or None where there is no LaTeX. The template's own pictures and styles are looked for in `search`."""
    if not shutil.which("pdflatex"):
        log.warning("No PDF was made, as pdflatex is missing: %s. Or compile %s elsewhere.", INSTALL, source)
        return None
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", source.name]
    paths = os.pathsep.join([".", str(search.resolve()), os.environ.get("TEXINPUTS", "")])
    for _ in range(2):  # the second pass settles references and column widths
        done = subprocess.run(
            command,
            cwd=source.parent,
            env=os.environ | {"TEXINPUTS": paths},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            source.with_suffix(".pdf").unlink(missing_ok=True)
            raise UserError(_failure(source, done.stdout.decode(errors="replace")))
    for suffix in (".aux", ".log", ".out"):
        source.with_suffix(suffix).unlink(missing_ok=True)
    return source.with_suffix(".pdf")


def _failure(source: Path, output: str) -> str:
    cause, line = re.search(r"^! (.*?)\.?$", output, re.MULTILINE), re.search(r"^l\.(\d+)", output, re.MULTILINE)
    place = f"{source}:{line[1]}" if line else source
    remedy = (
        f"Install it: {INSTALL}" if cause and ".sty' not found" in cause[1] else f"See {source.with_suffix('.log')}"
    )
    return f"{place}: {cause[1] if cause else 'pdflatex failed'}. {remedy}."
