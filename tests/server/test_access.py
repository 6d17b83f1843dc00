import socket
import sys

import pytest
from deep_translator import LibreTranslator
from deep_translator.exceptions import AuthorizationException
from libretranslatepy import LibreTranslateAPI

from nmt.errors import UserError
from nmt.server.settings import Access

QUERY = {"q": "hello", "source": "en", "target": "de"}
SITE = "https://intranet.example"
GUARDED = {"keys": ["first", "zweiter-schlüssel"], "hosts": ["MT.example:8443"], "origins": [f"{SITE}/"]}


def test_keys(scripted):
    server = scripted(**GUARDED)
    assert server.translate("a").error == (400, "Please contact the server operator to get an API key")
    assert server.translate("a", api_key="firs").error == (403, "Invalid API key")
    assert server.translate("a", api_key="zweiter-schlüssel").status == 200
    assert server.ask("/translate", QUERY, {"Authorization": "Bearer first"}).status == 200
    assert server.upload("a.txt", b"a").status == server.ask("/detect", QUERY).status == 400
    assert server.ask("/metrics").status == 400
    assert server.ask("/metrics", headers={"Authorization": "Bearer first"}).status == 200
    assert server.ask("/frontend/settings").json["keyRequired"]


def test_clients_send_their_keys(scripted):
    url = scripted(**GUARDED).url
    assert LibreTranslateAPI(url, "first").translate("hello", "en", "de") == "HELLO"
    assert LibreTranslator("en", "de", "first", custom_url=url).translate("hello") == "HELLO"
    with pytest.raises(AuthorizationException):
        LibreTranslator("en", "de", "wrong", custom_url=url).translate("hello")


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:80", 200), ("[::1]:80", 200), ("mt.example", 200), ("localhost.example", 403), ("[", 403), ("", 403)],
)
def test_the_host_header_is_checked(scripted, host, status):
    server = scripted(**GUARDED)
    assert server.ask("/languages", headers={"Host": host}).status == status
    assert server.ask("/health", headers={"Host": host}).status == 200


def test_other_sites_are_refused_unless_they_are_allowed(scripted):
    closed, opened = scripted(), scripted(**GUARDED)
    assert closed.ask("/translate", QUERY, {"Origin": closed.url.removesuffix("/")}).status == 200
    for server, origin in ((closed, SITE), (closed, "null"), (closed, "http://127.0.0.1"), (opened, f"{SITE}.org")):
        refused = server.ask("/translate", QUERY | {"api_key": "first"}, {"Origin": origin})
        assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (403, None)
    allowed = opened.ask("/translate", QUERY | {"api_key": "first"}, {"Origin": SITE})
    assert (allowed.status, allowed.headers["Access-Control-Allow-Origin"]) == (200, SITE)


def test_no_text_reaches_the_log(scripted):
    server = scripted()
    assert server.ask("/translate?q=private&source=en&target=de", b"").json == {"translatedText": "PRIVATE"}
    assert server.upload("private.pdf", b"%PDF-1 private").status == 400
    assert server.ask("/translate", b"private", {"Content-Type": "multipart/form-data; boundary=x"}).status == 400
    assert server.ask("/private").status == 404
    assert "private" not in server.log.read_text().lower() + server.ask("/metrics").body.decode()


def test_another_host_needs_a_key_or_a_flag(cli, monkeypatch):
    monkeypatch.delenv("NMT_API_KEY", raising=False)
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It must refuse before it binds."))
    result = cli("serve", "--host", "0.0.0.0")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "Give --api-key, or --no-key" in result.stderr
    assert "--api-key is empty" in cli("serve", "--host", "0.0.0.0", "--api-key", "").stderr


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use. Choose another --port" in cli("serve", "--port", port).stderr


def test_an_origin_with_a_path_would_never_match():
    with pytest.raises(UserError, match="without a path"):
        Access.of([], [], [f"{SITE}/page"])


def test_the_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "nmt.server.running", raising=False)
    monkeypatch.delattr("nmt.server.running", raising=False)
    assert "pip install 'nmt[server]'" in cli("serve", "--port", 0).stderr
