import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
import serving

from nmt.translation.project import bundled_model
from nmt.workers import CAN_FORK


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The bundled model, and a copy that claims to translate French into Brazilian Portuguese."""
    folder = tmp_path_factory.mktemp("server")
    config = shutil.copytree(bundled_model(), folder / "other") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"source": "fra", "target": "pt_br"}))
    options = ["--model", bundled_model(), "--model", config.parent, "--port", 0, "--threads", 2, "--device", "cpu"]
    with serving.running(folder, "-m", "nmt", "serve", *options) as server:
        yield server


@pytest.fixture(scope="session")
def scripted(tmp_path_factory):
    """Starts a server with scripted_server.py's model, or gives the one that has these settings."""
    script, servers = Path(__file__).with_name("scripted_server.py"), {}

    def start(cores=1, workers=None, keys=(), hosts=(), origins=(), **limits):
        """`workers` are "forked", "threads" or "one thread", and by default what this system has."""
        workers = workers or ("forked" if CAN_FORK else "threads")
        if workers == "forked" and not CAN_FORK:
            pytest.skip("workers are forked only on Linux")
        access = {"keys": keys, "hosts": hosts, "origins": origins}
        settings = json.dumps({"cores": cores, "workers": workers, "limits": limits} | access)
        if settings not in servers or servers[settings].process.poll() is not None:
            folder = tmp_path_factory.mktemp("scripted")
            servers[settings] = stack.enter_context(serving.running(folder, script, folder, settings))
        return servers[settings]

    with ExitStack() as stack:
        yield start
