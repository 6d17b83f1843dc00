"""Run a program and watch it from outside: when it printed what, and how much memory it took."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import UserError

RUSAGE_UNITS_PER_GB = 1e9 if sys.platform == "darwin" else 1e9 / 1024
# A process's peak memory is at least that of its parent, and this one holds models, so a small one goes between.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Finished:
    lines: list[tuple[float, str]]  # standard output and error, each line with the second at which it came
    seconds: float
    memory_gb: float

    def find(self, pattern: str) -> list[tuple[float, re.Match[str]]]:
        """The lines that match, with their times. A log without any is not the log that we take it for."""
        found = [(seconds, match) for seconds, line in self.lines if (match := re.search(pattern, line))]
        if not found:
            raise RuntimeError(f"No line matches {pattern!r} in this log:\n{_ending(self.lines)}")
        return found


def run(command: Sequence[object], log: Path, environment: Mapping[str, str] | None = None) -> Finished:
    """Run `command` to its end, copying what it prints to `log`."""
    words, lines = [str(word) for word in command], []
    log.parent.mkdir(parents=True, exist_ok=True)
    variables = {**os.environ, "PYTHONUNBUFFERED": "1", **(environment or {})}
    started = time.monotonic()
    with (
        log.open("w", encoding="utf-8", buffering=1) as copy,
        subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables, encoding="utf-8", errors="replace"
        ) as process,
    ):
        for line in process.stdout or ():
            lines.append((time.monotonic() - started, line))
            copy.write(line)
        _, status, usage = os.wait4(process.pid, 0)  # unlike wait, this tells the peak memory of this child alone
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise UserError(f"`{' '.join(words)}` ended with status {process.returncode}:\n{_ending(lines)}")
    return Finished(lines, time.monotonic() - started, usage.ru_maxrss / RUSAGE_UNITS_PER_GB)


def run_apart(command: Sequence[object], log: Path) -> Finished:
    """For a program that may take less memory than this one. Its standard output is dropped."""
    finished = run([sys.executable, "-c", PEAK_MEMORY, *command], log)
    return Finished(finished.lines[:-1], finished.seconds, int(finished.lines[-1][1]) / RUSAGE_UNITS_PER_GB)


def _ending(lines: list[tuple[float, str]]) -> str:
    return "".join(line for _, line in lines[-15:]).rstrip()
