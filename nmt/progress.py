"""Progress and notes, all on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

LOG_FILE_INTERVAL = 30.0  # seconds between redraws when standard error is a file or a pipe


def bar(items: Iterable[Any] | None = None, description: str = "", **options: Any) -> tqdm:
    """A progress bar that appears only if the work takes a while."""
    interval = 0.2 if sys.stderr.isatty() else LOG_FILE_INTERVAL
    defaults = {"delay": 2.0, "mininterval": interval, "maxinterval": interval, "leave": False, "dynamic_ncols": True}
    return tqdm(items, desc=description, **(defaults | options))


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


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
