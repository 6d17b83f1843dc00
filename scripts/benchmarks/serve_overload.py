"""Twice what the server can do, with bad requests among the good. It stays on loopback, and ends by itself."""

import asyncio
import json
import random
import time
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlsplit

import uvloop

from benchmarks.decode_material import split
from benchmarks.rows import Measure, Row
from benchmarks.serve_load import ANSWER_SECONDS, HOST, Connection, Server, closed_loop, ours, post, started
from benchmarks.serve_load import translation_request as request
from benchmarks.suite import Setup, log
from nmt import Translator
from nmt.server.settings import Limits
from nmt.translation.project import bundled_model

SECONDS, TICK = 600, 0.005
LINES, LONG_LINES = 500, 100
MOST_CONNECTIONS = 900  # under the usual limit on open files, and over the server's two queues
SAMPLES = 40  # of its memory
BUSY = 429


class Case(NamedTuple):
    request: bytes
    status: int | None  # the right one, unless the server is busy; None if the client leaves
    answer: object = None  # the right translation; bytes for a file


def overload(setup: Setup) -> Iterator[Row]:
    model = setup.models[0] if setup.models else bundled_model()
    lines = split(setup, "valid").sources[: max(round(LINES * setup.scale), LONG_LINES)]
    cases, weights = _cases(Translator.load(model, device="cpu"), lines, setup.work)
    with started(ours(model), setup.work / "overload.log") as server:
        capacity = closed_loop(server, lines, 64, max(10 * setup.scale, 1)).per_second
        seconds = SECONDS * setup.scale
        log.info("It can answer %.0f requests a second. Sending twice as many for %.0f seconds", capacity, seconds)
        flood = _Flood(server, cases, weights)
        uvloop.run(flood.run(2 * capacity, seconds))

    counts, quarter = flood.counts, len(flood.memory) // 4
    rates = {name: counts[name] / seconds for name in ("right", "busy", "refused", "abandoned")}
    yield Row("overload, sent", "requests/s", Measure(counts.total() / seconds, rates), Measure(capacity), "capacity")
    late, early = Measure(median(flood.memory[-quarter:])), Measure(median(flood.memory[quarter : 2 * quarter]))
    late = Measure(late.value, {"peak_gb": max(flood.memory)})
    yield Row("overload, memory in the last quarter", "GB", late, early, "in the second", lower_is_better=True)
    for fault in ("5xx", "wrong", "unanswered"):
        yield Row(f"overload, {fault}", "requests", Measure(counts[fault]), Measure(0), "allowed", lower_is_better=True)


def _cases(translator: Translator, lines: list[str], work: Path) -> tuple[list[Case], list[float]]:
    """Each with its share of the requests. The right answers come from the Python API."""
    right = translator.translate(lines)
    text, translation = "\n".join(lines[:LONG_LINES]), "\n".join(right[:LONG_LINES])
    page = work / "page.html"
    page.write_text("".join(f"<p><b>{line}</b></p>\n" for line in lines[:20]), encoding="utf-8")
    translator.translate_file(page, work / "translated.html")
    translated_page = (work / "translated.html").read_bytes()
    fields = {'"source"': "en", '"target"': "de", '"file"; filename="page.html"': page.read_text(encoding="utf-8")}
    form = "".join(f"--cut\r\nContent-Disposition: form-data; name={k}\r\n\r\n{v}\r\n" for k, v in fields.items())
    upload = post(f"{form}--cut--\r\n".encode(), "/translate_file", "multipart/form-data; boundary=cut")
    malformed = [b'{"q": "Hello', b'{"q": 7, "source": "en", "target": "de"}', b'{"q": "\xff"}', b"[" * 1000, b""]
    kinds = [
        (0.9, [Case(request(line), 200, answer) for line, answer in zip(lines, right, strict=True)]),
        (0.002, [Case(request(text), 200, translation), Case(request(lines[:10]), 200, right[:10])]),
        (0.001, [Case(upload, 200, translated_page)]),
        (0.002, [Case(request("a" * Limits().text_bytes), 413), Case(request([""] * (Limits.lines + 1)), 413)]),
        (0.05, [*(Case(post(body), 400) for body in malformed), Case(request("Hello", target="xx"), 400)]),
        (0.01, [Case(sent, None) for sent in (request(lines[0]), request(text), request(text)[:-100], upload)]),
    ]
    return [case for _, some in kinds for case in some], [share / len(some) for share, some in kinds for _ in some]


class _Flood:
    """Requests go out on time, whether or not the earlier ones are answered."""

    def __init__(self, server: Server, cases: list[Case], weights: list[float]) -> None:
        self._server, self._cases = server, random.Random(0).choices(cases, weights, k=100_000)
        self._idle: deque[Connection] = deque()  # used in turn, so that the server closes none for idleness
        self.counts: Counter[str] = Counter()
        self.memory: list[float] = []

    async def run(self, rate: float, seconds: float) -> None:
        start, sent = time.monotonic(), 0
        slots = asyncio.Semaphore(MOST_CONNECTIONS)
        async with asyncio.timeout(seconds + ANSWER_SECONDS), asyncio.TaskGroup() as group:
            while (elapsed := time.monotonic() - start) < seconds:
                while sent < rate * elapsed and time.monotonic() - start < seconds:
                    await slots.acquire()
                    task = group.create_task(self._send(self._cases[sent % len(self._cases)]))
                    task.add_done_callback(lambda _: slots.release())
                    sent += 1
                    if elapsed > len(self.memory) * seconds / SAMPLES:
                        self.memory.append(await asyncio.to_thread(self._server.memory_gb))
                await asyncio.sleep(TICK)
        for connection in self._idle:
            connection.writer.close()

    async def _send(self, case: Case) -> None:
        try:
            connection = self._idle.popleft() if self._idle else await Connection.to(self._server)
            if case.status is None:
                connection.writer.write(case.request)
                await asyncio.sleep(TICK)
                connection.writer.close()
                self.counts["abandoned"] += 1
            else:
                self.counts[await _verdict(connection, case)] += 1
                self._idle.append(connection)
        except (OSError, EOFError, RuntimeError):
            self.counts["unanswered"] += 1


async def _verdict(connection: Connection, case: Case) -> str:
    status, body = await connection.ask(case.request)
    if status == BUSY:
        return "busy"
    if status != case.status:
        return "5xx" if status >= 500 else "wrong"
    if status != 200:
        return "refused"
    if isinstance(case.answer, bytes):
        path = urlsplit(json.loads(body)["translatedFileUrl"]).path
        _, answer = await connection.ask(f"GET {path} HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
    else:
        answer = json.loads(body)["translatedText"]
    return "right" if answer == case.answer else "wrong"
