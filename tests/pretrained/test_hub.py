"""hf: names, against a mock of the hub on loopback."""

import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_api

from nmt.translation.convert import hub as client
from nmt.translation.convert.store import package_folder
from nmt.translation.model.package import Manifest, Origin

COMMIT = "c0ffee00" * 5
LINE = "The dog sees the cat.\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append(self.path)
        status, headers, body = self.answer()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def answer(self):
        asked = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(?:revision|resolve)/([^/]+))?/?(.*)", self.path)
        name, revision, file = asked.groups()
        if name == "owner/gated":
            return 403, {"X-Error-Code": "GatedRepo"}, b""
        if name not in self.server.models:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        if revision not in (None, "v1", COMMIT):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        folder = self.server.models[name]
        if not file:
            files = [{"rfilename": path.name} for path in folder.iterdir()]
            return 200, {}, json.dumps({"id": name, "sha": COMMIT, "siblings": files}).encode()
        body = (folder / file).read_bytes()
        return 200, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()}, body

    def log_message(self, *_):
        pass


def point_at(port, monkeypatch):
    """The library has read HF_ENDPOINT already, so what it made of it is changed too."""
    address = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setattr(hf_api.api, "endpoint", address)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(monkeypatch, tmp_path, cache_folder):
    """Its `models` are folders by name, and its `requests` the paths that it was asked for."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.models, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        point_at(server.server_port, monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield server
        server.shutdown()


def weights_fetched(hub):
    return {path.rpartition("/")[2] for path in hub.requests if path.endswith((".safetensors", ".bin"))}


def with_licence(folder, licence):
    (folder / "README.md").write_text(f"---\nlicense: {licence}\n---\n")
    return folder


def test_a_pair_that_no_local_model_has_takes_opus_mt_and_says_its_size_and_licence(cli, hub, copy_of, project):
    folder = hub.models["Helsinki-NLP/opus-mt-fr-en"] = with_licence(copy_of("marian_pickled"), "cc-by-4.0")
    (folder / "modeling.py").write_text("")
    result = cli("translate", "--source", "French", "--target", "en", stdin=LINE)
    assert result.exit_code == 0 and result.stdout.count("\n") == 1
    assert re.search(r"Fetching hf:Helsinki-NLP/opus-mt-fr-en, this once: \d+ MB, licence cc-by-4.0\.\n", result.stderr)
    assert "%|" not in result.stderr and "non-commercial" not in result.stderr
    assert not any("dog" in path or "modeling" in path for path in hub.requests)


def test_a_local_model_reaches_no_network(cli, hub, saved, project):
    assert cli("translate", "--source", "en", "--target", "de", stdin=LINE).exit_code == 0
    assert cli("translate", "--model", saved("marian")[0], stdin=LINE).exit_code == 0
    assert cli("translate", "--model", "owner/name", stdin=LINE).exit_code == 2
    assert hub.requests == []


def test_a_later_start_needs_no_network_and_neither_library(hub, saved):
    hub.models["owner/name"] = saved("t5")[0]
    package_folder("hf:owner/name")
    hub.requests.clear()
    script = "import sys; sys.modules.update(transformers=None, huggingface_hub=None); import nmt.cli as cli; "
    script += "cli.main(['translate', '--model', 'hf:owner/name', '--exact'])"
    result = subprocess.run([sys.executable, "-c", script], input=LINE, capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("\n"), hub.requests) == (0, 1, [])


def test_shards_are_fetched_once_in_one_format_and_the_revision_is_recorded(hub, copy_of):
    folder = hub.models["owner/name"] = with_licence(copy_of("marian_sharded"), "mit")
    (folder / "pytorch_model.bin").write_text("")
    origin = Manifest.read(package_folder("hf:owner/name@v1")).origin
    assert origin == Origin(name="hf:owner/name", revision=COMMIT, licence="mit")
    assert weights_fetched(hub) == {path.name for path in folder.glob("*.safetensors")}


def test_a_non_commercial_licence_is_said_once_at_every_load(cli, hub, copy_of):
    hub.models["owner/name"] = with_licence(copy_of("marian"), "cc-by-nc-4.0")
    for _ in range(2):
        result = cli("translate", "--model", "hf:owner/name", stdin=LINE)
        assert result.stderr.count("hf:owner/name is for non-commercial use only (licence cc-by-nc-4.0)") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model hf:owner/nothing", "hf:owner/nothing: no such model"),
        ("--model hf:owner/name@v9", "no such revision"),
        ("--model hf:owner/gated", "must grant access"),
        ("--model hf:owner/name --source en --target fr", "--target fr: that is not a language that the model has"),
        ("--model hf:owner/bert", "its architecture, bert, is not supported"),
        ("--model hf:owner/empty", "it has no config.json"),
        ("--source de --target sw", "opus-mt-de-sw: OPUS-MT has no model"),
        ("--source Portuguese --target en", "opus-mt-ROMANCE-en: OPUS-MT has no model"),
        ("--target pt-BR", "opus-mt-tc-big-en-pt: OPUS-MT has no model"),
        ("--model hf:a--b/c", "no model can have that name"),
        *((f"--model hf:{name}", "Write hf:OWNER/NAME") for name in ("", "..", "a/b/c", "https://example/a")),
    ],
)
def test_a_mistake_is_said_before_any_weights_are_fetched(cli, hub, saved, project, arguments, message):
    hub.models = {"owner/name": saved("marian")[0], "owner/bert": project / "data", "owner/empty": project}
    (project / "data" / "config.json").write_text('{"model_type": "bert"}')
    result = cli("translate", *arguments.split(), stdin=LINE)
    error = result.stderr.partition("Error: ")[2]
    assert result[:2] == (2, "") and message in error and len(error.splitlines()) <= 2
    assert not weights_fetched(hub)


@pytest.mark.parametrize("listening", [False, True])
def test_a_network_that_refuses_or_never_answers_is_an_error(cli, monkeypatch, listening):
    monkeypatch.setattr(client, "PATIENCE", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        point_at(silent.getsockname()[1], monkeypatch)
        result = cli("translate", "--model", "hf:owner/name", stdin=LINE)
    assert result.exit_code == 2 and "Check the network" in result.stderr and len(result.stderr.splitlines()) == 2


def test_the_suite_itself_is_off_the_network():
    assert os.environ["HF_ENDPOINT"] == constants.ENDPOINT and constants.ENDPOINT.startswith("http://127.0.0.1:")
