"""The command line: argument parsing and printing. Commands import what is heavy only when they run."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

from nmt.errors import UserError
from nmt.progress import show_notes

USER_ERROR = 2

# Each command is a function of that name in one of this package's modules, and each group is a module.
COMMANDS = {
    **{"train": "train", "translate": "translate", "score": "score", "compare": "score", "export": "export"},
    "align": "align",
    "serve": "serve",
    **dict.fromkeys(["attention", "curve", "heads", "study"], "analysis"),
    **{"report": "report", "submit": "report", "settings": "train", "tfidf": "tfidf"},
}
GROUPS = {
    "tag": ("Part-of-speech taggers.", ["train", "run", "evaluate", "settings"]),
    "lm": ("Character language models.", ["train", "perplexity", "generate", "settings"]),
}
# Other options may be repeated, and the last one wins, as when run.sh's are followed by the user's.
NEVER_OVERRIDDEN = {"--model", "--init", "--teacher", "--glossary"}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if option.opts[0] in NEVER_OVERRIDDEN and not option.multiple and given.count(option) > 1:
                raise UserError(
                    f"`{ctx.command_path}` takes one {option.opts[0]}, not {given.count(option)}. Choose one."
                )
        return super().parse_args(ctx, args)


def _group(about: str, commands: Iterable[tuple[str, str]]) -> typer.Typer:
    group = typer.Typer(
        help=about,
        callback=lambda: None,  # a group, even with one command
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, module in commands:
        command = getattr(import_module(f"nmt.cli.{module}"), name)
        first_sentence = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]  # which would be cut to one line
        group.command(cls=_Command, short_help=first_sentence)(command)
    return group


def _application(first_word: str) -> typer.Typer:
    """With only the command that is asked for, if one is: building them all would delay the first translation."""
    wanted = {first_word} & {*COMMANDS, *GROUPS} or {*COMMANDS, *GROUPS}
    app = _group(
        "Machine translation from raw parallel text.", (each for each in COMMANDS.items() if each[0] in wanted)
    )
    for module, (about, names) in GROUPS.items():
        if module in wanted:
            app.add_typer(_group(about, ((name, module) for name in names)), name=module)
    return app


def main(arguments: Sequence[str]) -> None:
    show_notes()
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    arguments = arguments or ["--help"]
    app = _application(arguments[0])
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
        if not ending.code and arguments[:1] in (["translate"], ["attention"]):
            sys.stdout.flush()
            os._exit(0)  # all is written, and taking torch apart would cost as much as 2,000 more sentences
        raise
