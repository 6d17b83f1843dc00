"""The command line: argument parsing and printing. Commands import what is heavy only when they run."""

import sys
from collections.abc import Sequence

import typer

from nmt.cli import analysis, export, report, score, train, translate
from nmt.errors import UserError
from nmt.progress import show_notes

USER_ERROR = 2

app = typer.Typer(
    help="Machine translation from raw parallel text.",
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
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        sys.exit(app(arguments, prog_name="nmt", standalone_mode=False))  # typer ends quietly on Ctrl-C and `| head`
    except typer.TyperException as error:
        cause = " ".join(error.format_message().split())
        message = f"{cause}{'' if cause.endswith(('.', '?')) else '.'} Add --help to see the usage."
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except UserError as error:
        message = str(error)
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(USER_ERROR)
