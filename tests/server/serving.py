"""Real servers on free loopback ports, and a plain client."""

import http.client
import json
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from typing import NamedTuple

import psutil


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.json["error"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.02)
    return result


def reply(connection):
    with closing(connection):
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


def multipart(file=None, **fields):
    """`file` is a name and bytes. Returns the body and the headers."""
    parts = [(f'"{name}"', value.encode()) for name, value in fields.items()]
    if file:
        parts.append((f'"file"; filename="{file[0]}"', file[1]))
    body = b"".join(
        b"--cut\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n" % (name.encode(), value)
        for name, value in parts
    )
    return body + b"--cut--\r\n", {"Content-Type": "multipart/form-data; boundary=cut"}


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        wait_for(lambda: "Ctrl-C ends" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", log.read_text())[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def send(self, path, body=None, headers=None):
        """Without waiting for the reply."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection

    def ask(self, path, body=None, headers=None):
        return reply(self.send(path, body, headers))

    def begin(self, q, **more):
        return self.send("/translate", {"q": q, "source": "en", "target": "de"} | more)

    def translate(self, q, **more):
        return reply(self.begin(q, **more))

    def upload(self, name, data, **more):
        return self.ask("/translate_file", *multipart((name, data), **{"source": "en", "target": "de"} | more))

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.ask("/metrics").body.decode(), re.MULTILINE)
        return float(found[1]) if found else 0

    def workers(self):
        return psutil.Process(self.process.pid).children()


@contextmanager
def running(folder, *arguments):
    log = folder / "server.log"
    command = [sys.executable, *map(str, arguments)]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield Server(process, log)
        finally:
            process.kill()
