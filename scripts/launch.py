"""What train.py and translate.py share: run an `nmt` command in the checkout's .venv, activated or not."""

import os
import sys
from pathlib import Path

VENV = Path(__file__).resolve().parents[1] / ".venv"


def launch(command: str) -> None:
    python = VENV / "bin" / "python"
    if python.exists() and Path(sys.prefix).resolve() != VENV.resolve():
        os.execv(python, [str(python), *sys.argv])
    try:
        from nmt.cli import program
    except ModuleNotFoundError as error:
        print(f"Error: {error.name} is not installed. Set up with `bash scripts/setup.sh`.", file=sys.stderr)
        sys.exit(2)
    program(command)
