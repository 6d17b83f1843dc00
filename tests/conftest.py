import io
import logging
import os
import signal
import socket
import sys
import tempfile
from contextlib import contextmanager
from typing import NamedTuple

import pytest
import toy

import nmt
from nmt.cli import main
from nmt.training.schedule import Schedule

# Downloads go to a loopback port that is ours and that nothing listens on. This cannot wait for a fixture:
# huggingface_hub reads its variables once, when the first test module imports it.
CLOSED_PORT, HUB_HOME = socket.socket(), tempfile.TemporaryDirectory()
CLOSED_PORT.bind(("127.0.0.1", 0))
for variable in [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]:
    del os.environ[variable]
os.environ["NMT_MIRROR"] = os.environ["HF_ENDPOINT"] = f"http://127.0.0.1:{CLOSED_PORT.getsockname()[1]}"
os.environ["HF_HOME"] = HUB_HOME.name
CACHE = tempfile.TemporaryDirectory()  # nor can this: to collect the tests is to run the kernels' self-test
os.environ["NMT_CACHE"] = CACHE.name


class Result(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session", autouse=True)
def offline():
    with CLOSED_PORT, HUB_HOME, CACHE, pytest.MonkeyPatch.context() as patch:
        patch.setenv("NMT_CHECK_KERNELS", "1")
        patch.delenv("NMT_CORPORA", raising=False)
        patch.setattr("nmt.training.sharing.free_cores", lambda most: most)  # runs round alike on a busy machine too
        yield


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory with its own data/ and checkpoints/."""
    for name in ("data", "checkpoints"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return toy.write_corpus(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def toy_model(toy_data, tmp_path_factory):
    return nmt.train(toy_data, out=tmp_path_factory.mktemp("model"), steps=400, validate_every=100, **toy.TINY)


@pytest.fixture
def stop_at_step(monkeypatch):
    """Inside its block, Ctrl-C is pressed during that step."""

    @contextmanager
    def stopping(last):
        def rate(schedule, step, seconds, real=Schedule.rate):
            if step + 1 == last:
                signal.raise_signal(signal.SIGINT)
            return real(schedule, step, seconds)

        with monkeypatch.context() as patch:
            patch.setattr(Schedule, "rate", rate)
            yield

    return stopping


@pytest.fixture(scope="session")
def cli():
    """The real command line, in this process."""

    def run(*arguments, stdin=b""):
        typed = stdin.encode() if isinstance(stdin, str) else stdin
        streams = {"stdin": io.BufferedReader(io.BytesIO(typed)), "stdout": io.BytesIO(), "stderr": io.BytesIO()}
        wrappers = {name: io.TextIOWrapper(raw, "utf-8", write_through=True) for name, raw in streams.items()}
        with pytest.MonkeyPatch.context() as patch:
            for name, wrapper in wrappers.items():
                patch.setattr(sys, name, wrapper)
            patch.setattr(logging.getLogger("nmt"), "propagate", False)  # as in a process without pytest's handlers
            patch.setattr(logging.getLogger("nmt"), "handlers", [])
            with pytest.raises(SystemExit) as ending:
                main([str(argument) for argument in arguments])
        return Result(ending.value.code or 0, *(streams[name].getvalue().decode() for name in ("stdout", "stderr")))

    return run
