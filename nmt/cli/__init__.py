"""The command line: argument parsing and printing. Commands import what is heavy only when they run."""

import os
import sys
from collections.abc import Sequence

import typer

from nmt.cli import analysis, export, report, score, train, translate
from nmt.errors import UserError
from nmt.progress import show_notes

USER_ERROR, INTERRUPTED = 2, 130

app = typer.Typer(
    help="Machine translation from raw parallel text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(train.train)
app.command()(translate.translate)
app.command()(score.score)
app.command()(export.export)
app.command()(analysis.attention)
app.command()(analysis.curve)
app.command()(analysis.heads)
app.command()(analysis.study)
app.command()(report.report)
app.command()(report.submit)
app.command()(train.settings)


def main(arguments: Sequence[str] | None = None) -> None:
    show_notes()
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    try:
        app(arguments, prog_name="nmt")
    except BrokenPipeError:  # `| head` has seen enough; keep the interpreter's last flush quiet too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        print(f"Error: {error.filename}: {error.strerror}." if named else f"Error: {error}", file=sys.stderr)  # type: ignore[union-attr]
        sys.exit(USER_ERROR)
