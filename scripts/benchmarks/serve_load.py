"""Starting a server on loopback, and clients for it. They share its cores, so they do as little as they can."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

import psutil
import uvloop

from nmt.errors import UserError

HOST = "127.0.0.1"
START_SECONDS, ANSWER_SECONDS = 120, 300

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def memory_gb(self) -> float:
        """Of all its processes, with what they share counted once."""
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total / 1e9


def ours(model: Path, *options: object) -> list[object]:
    return [sys.executable, "-m", "nmt", "serve", "--model", model, "--device", "cpu", *options, "--port"]


@contextmanager
def started(command: Sequence[object], log: Path, environment: Mapping[str, str] | None = None) -> Iterator[Server]:
    """A free port is added to the command, as its last word."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    words, variables = [*map(str, command), str(port)], {**os.environ, **(environment or {})}
    with log.open("w") as record, subprocess.Popen(words, stdout=record, stderr=record, env=variables) as process:
        try:
            deadline, server = time.monotonic() + START_SECONDS, Server(port, psutil.Process(process.pid))
            while process.poll() is None and not _listens(server) and time.monotonic() < deadline:
                time.sleep(0.1)
            if process.poll() is not None or not _listens(server):
                raise UserError(f"`{' '.join(words)}` did not start:\n{log.read_text()[-2000:]}")
            yield server
        finally:
            process.kill()


def _listens(server: Server) -> bool:
    return any(each.status == "LISTEN" and each.laddr[1] == server.port for each in server.process.net_connections())


def post(body: bytes, path: str = "/translate", content_type: str = "application/json") -> bytes:
    head = (
        f"POST {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


def translation_request(q: str | list[str], **more: object) -> bytes:
    return post(json.dumps({"q": q, "source": "en", "target": "de", **more}).encode())


class Connection(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @classmethod
    async def to(cls, server: Server) -> Self:
        return cls(*await asyncio.open_connection(HOST, server.port))

    async def ask(self, request: bytes) -> tuple[int, bytes]:
        self.writer.write(request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        return int(head[9:12]), await self.reader.readexactly(int(length[1]) if length else 0)


class Load(NamedTuple):
    per_second: float
    milliseconds: list[float]
    translations: list[str]


def closed_loop(server: Server, lines: list[str], clients: int, seconds: float) -> Load:
    """Each client sends a line as soon as it has its last answer. All lines are sent equally often, at least once."""
    requests, answers = [translation_request(line) for line in lines], [b""] * len(lines)
    milliseconds: list[float] = []

    def rows(until: float) -> Iterator[int]:
        for number in count():
            if number and not number % len(lines) and time.perf_counter() > until:
                return
            yield number % len(lines)

    async def client(connection: Connection, turns: Iterator[int]) -> None:
        for row in turns:
            sent = time.perf_counter()
            status, answers[row] = await connection.ask(requests[row])
            milliseconds.append(1000 * (time.perf_counter() - sent))
            if status != 200:
                raise UserError(f"The server answered {status}: {answers[row]!r}")
        connection.writer.close()

    async def run() -> float:
        connections = [await Connection.to(server) for _ in range(clients)]
        start = time.perf_counter()
        turns = rows(start + seconds)
        async with asyncio.timeout(seconds + ANSWER_SECONDS):
            await asyncio.gather(*(client(connection, turns) for connection in connections))
        return time.perf_counter() - start

    elapsed = uvloop.run(run())
    return Load(len(milliseconds) / elapsed, milliseconds, [json.loads(one)["translatedText"] for one in answers])
