"""Downloads, against a server on loopback that fails as it is told to."""

import hashlib
import io
import random
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nmt.lm.text import shakespeare
from nmt.text import transfer
from nmt.text.download import Download, Unavailable, holding

CONTENT = random.Random(0).randbytes(10_000)
FILE = Download("unused/file.bin", hashlib.sha256(CONTENT).hexdigest())


class Flaky(BaseHTTPRequestHandler):
    """Each request takes the next mishap: a status, "cut" after 1,000 bytes, or "drop" without an answer."""

    def do_GET(self):
        server = self.server
        mishap = server.mishaps.pop(0) if server.mishaps else None
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        server.starts.append(start)
        edition, size = f'"{hashlib.sha256(server.content).hexdigest()}"', len(server.content)
        if not server.ranges or self.headers.get("If-Range", edition) != edition:
            start = 0
        if mishap == "drop":
            return
        if isinstance(mishap, int):
            self.send_error(mishap)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        self.send_header("Content-Length", str(size - start))
        self.send_header("ETag", edition)
        self.end_headers()
        self.wfile.write(server.content[start : start + 1000 if mishap == "cut" else size])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        server.content, server.mishaps, server.starts, server.ranges = CONTENT, [], [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NMT_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NMT_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(transfer, "PAUSES", (0, 0, 0))
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("mishaps", "starts"),
    [
        (["drop", 503, 429], [0, 0, 0, 0]),
        (["cut", 500, "cut"], [0, 1000, 1000, 2000]),
        (["cut"] * 8, list(range(0, 9000, 1000))),
        (["cut", 416], [0, 1000, 0]),
    ],
)
def test_a_download_is_tried_again_from_where_it_broke(server, tmp_path, mishaps, starts):
    server.mishaps = mishaps
    assert FILE.fetch(tmp_path).read_bytes() == CONTENT
    assert server.starts == starts


def test_a_server_without_ranges_sends_it_all_again(server, tmp_path):
    server.mishaps, server.ranges = ["cut"], False
    assert FILE.fetch(tmp_path).read_bytes() == CONTENT


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (503, 4)])
def test_it_gives_up(server, tmp_path, status, requests):
    server.mishaps = [status] * 9
    with pytest.raises(Unavailable, match=f"HTTP {status}"):
        FILE.fetch(tmp_path)
    assert len(server.starts) == requests


@pytest.mark.parametrize("later", [CONTENT, CONTENT[::-1]], ids=["same", "replaced"])
def test_a_later_run_resumes_but_never_joins_two_editions(server, tmp_path, later):
    server.mishaps, download = ["cut", 404], Download(FILE.url, None)
    with pytest.raises(Unavailable):
        download.fetch(tmp_path)
    server.content = later
    assert download.fetch(tmp_path).read_bytes() == later
    assert server.starts[-1] == 1000


def test_an_archive_must_be_whole_and_hold_its_members(server, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("a.en"))
    whole = packed.getvalue()
    for content, member in [(b"<html>Sorry</html>", "a.en"), (whole[:-4], "a.en"), (whole, "a.de")]:
        server.content = content
        with pytest.raises(Unavailable, match="cannot be unpacked"):
            Download("unused/a.tgz", None, holding(member)).fetch(tmp_path)
    assert Download("unused/a.tgz", None, holding("a.en")).fetch(tmp_path).read_bytes() == whole


def test_only_the_whole_of_shakespeare_is_cached(server):
    whole = b"By William Shakespeare\nSome plays.\n*** END OF THE PROJECT GUTENBERG EBOOK 100 ***\n"
    for content, fault in [(b"<!DOCTYPE html><p>" + whole, "web page"), (whole[:30], "cut short"), (b"", "cut short")]:
        server.content = content
        with pytest.raises(Unavailable, match=fault):
            shakespeare()
    server.content = whole
    assert shakespeare().read_bytes() == whole
