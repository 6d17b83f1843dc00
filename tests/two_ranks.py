"""For torchrun: a run that the second process stops, its resumption, and a mistake that only the first one meets."""

import signal
import sys
from contextlib import redirect_stderr
from pathlib import Path

from torch import distributed

from nmt.cli import main
from nmt.translation.training.task import TranslationTask


def nmt(*arguments):
    try:
        main(arguments)
    except SystemExit as ending:
        print(f"exit {ending.code or 0}", file=sys.stderr)


def stopping_loss(*given, real=TranslationTask.loss):
    signal.raise_signal(signal.SIGTERM)
    TranslationTask.loss = real
    return real(*given)


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    if distributed.get_rank() == 1:
        TranslationTask.loss = stopping_loss
    with Path(f"rank{distributed.get_rank()}.log").open("w") as notes, redirect_stderr(notes):
        nmt(*sys.argv[1:])
        distributed.barrier()
        nmt(*sys.argv[1:], "--resume")
        distributed.barrier()
        nmt(*sys.argv[1:])
