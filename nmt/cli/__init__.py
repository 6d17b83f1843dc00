"""The command line: argument parsing and printing. Commands import what is heavy only when they run."""

import os
import sys
from collections.abc import Callable, Sequence

import typer

from nmt.cli import analysis, export, lm, report, score, tag, tfidf, train, translate
from nmt.errors import UserError
from nmt.progress import show_notes

USER_ERROR = 2


def _group(about: str, *commands: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(
        help=about,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        group.command()(command)
    return group


app = _group(
    "Machine translation from raw parallel text.",
    *(train.train, translate.translate, score.score, export.export),
    *(analysis.attention, analysis.curve, analysis.heads, analysis.study, report.report, report.submit),
    *(train.settings, tfidf.tfidf),
)
app.add_typer(_group("Part-of-speech taggers.", tag.train, tag.run, tag.evaluate, tag.settings), name="tag")
app.add_typer(_group("Character language models.", lm.train, lm.perplexity, lm.generate, lm.settings), name="lm")


def main(arguments: Sequence[str]) -> None:
    show_notes()
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    arguments = arguments or ["--help"]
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


def program(*command: str) -> None:
    """`main` as a whole process."""
    arguments = [*command, *sys.argv[1:]]
    try:
        main(arguments)
    except SystemExit as ending:
        if not ending.code and arguments[:1] == ["translate"]:
            sys.stdout.flush()
            os._exit(0)  # all is written, and taking torch apart would cost as much as 2,000 more sentences
        raise
