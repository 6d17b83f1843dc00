"""Progress and notes, all on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

LOG_FILE_INTERVAL = 10.0  # seconds between redraws when standard error is a file or a pipe


class _LineByLine(tqdm):
    """A bar for a log file, where nothing can be redrawn: each state is a line of its own."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None:
            print(self, file=sys.stderr)
        return False


def bar(items: Iterable[Any] | None = None, description: str = "", **options: Any) -> tqdm:
    """A progress bar that appears only if the work takes a while."""
    if sys.stderr.isatty():
        return tqdm(items, description, **{"delay": 2.0, "leave": False, "dynamic_ncols": True} | options)
    pace = {"delay": LOG_FILE_INTERVAL, "mininterval": LOG_FILE_INTERVAL, "miniters": 0}
    return _LineByLine(items, description, **pace | {"leave": False} | options)


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        (tqdm.write if sys.stderr.isatty() else print)(prefix + record.getMessage(), file=sys.stderr)


def show_notes() -> None:
    """Print the package's log, unless the program has set up logging itself."""
    logger = logging.getLogger("nmt")
    if not logger.hasHandlers():
        logger.addHandler(_AboveBars())
        logger.setLevel(logging.INFO)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
