"""The server as a process: its socket, its workers, and its end."""

import gc
import ipaddress
import logging
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nmt.errors import UserError
from nmt.server import app, tasks
from nmt.server.lanes import BATCH_SIZE, Lane
from nmt.server.models import Models
from nmt.server.pairs import Pairs
from nmt.server.settings import Access, Limits
from nmt.server.workers import Threaded, on_a_core

log = logging.getLogger(__name__)

LONG_NICENESS = 5  # beside a short request's worker, a long one's gets a quarter of the core
KEEP_ALIVE_SECONDS = 75  # longer than nginx's, so that it never reuses a connection that is being closed
# The guards load their tables on first need. Loaded before the fork, those are shared and delay no request.
WARM_UP = "Anna Zwingli paid USD 1,500.25 for 3 miles at 5 pm. Who lives in Łódź? See <b>https://example.org</b>."
HEAD_BYTES = 1 << 17  # of a URL and its headers
OPEN_MAX = 10240  # files; macOS starts at 256, calls its limit infinite, and may refuse more than this

_UPGRADE = re.compile(rb"\A((?:[^\r\n]++\r\n)+?)upgrade:[^\r\n]*+\r\n", re.IGNORECASE)  # with the lines before it


def bound(host: str, port: int, may_be_public: bool) -> socket.socket:
    """It listens only once the models are loaded, so that until then a balancer tries another machine."""
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError):
        raise UserError(f"--host {host}: that is no address. Give one of this machine's, or 0.0.0.0.") from None
    family, kind, protocol, _, address = min(found)  # IPv4 first
    if not (may_be_public or ipaddress.ip_address(address[0]).is_loopback):
        raise UserError(f"--host {host} lets other machines in. Give --api-key, or --no-key to serve them all.")
    listener = socket.socket(family, kind, protocol)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise UserError(f"{host}, port {port}: {error.strerror}. Choose another --port or --host.") from None
    return listener


def serve(listener: socket.socket, models: Models, access: Access, limits: Limits) -> None:
    """Until SIGTERM or Ctrl-C, and then until every request that was accepted is answered."""
    _keep_text_out_of_logs()
    _allow_many_connections()
    pairs = Pairs(models.pairs)
    tasks.TranslateLines(pairs.first)(models, [WARM_UP])
    gc.freeze()  # torch's many objects would be swept again and again
    application = app.create(pairs, _lanes(models), access, limits)
    config = uvicorn.Config(
        application,
        http=_Protocol,
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    server = uvicorn.Server(config)
    signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn passes it on at the end, which must not be fatal
    listener.listen(config.backlog)
    host, port = listener.getsockname()[:2]
    served = " to ".join(pairs.first) if len(models.pairs) == 1 else f"{len(models.pairs):,} language pairs"
    log.info(f"Serving {served} at http://{f'[{host}]' if ':' in host else host}:{port}/. Ctrl-C ends.")
    with suppress(KeyboardInterrupt):
        server.run([listener])


def _lanes(models: Models) -> dict[str, Lane]:
    """Each has a worker for each core, so the system itself puts short requests before long ones."""
    if models.side_by_side:
        return {
            "short": Lane([on_a_core(models) for _ in range(models.cores)]),
            "long": Lane([on_a_core(models, LONG_NICENESS) for _ in range(models.cores)]),
        }
    thread = ThreadPoolExecutor(1)  # torch has one device or all cores, so the lanes take turns
    return {"short": Lane([Threaded(models, thread)], 8 * BATCH_SIZE), "long": Lane([Threaded(models, thread)])}


def _keep_text_out_of_logs() -> None:
    """The libraries' notes may quote what they read."""
    server = logging.getLogger("nmt.server")
    server.setLevel(server.getEffectiveLevel())
    for name in ("nmt", "python_multipart"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _allow_many_connections() -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = max(allowed, OPEN_MAX) if most == resource.RLIM_INFINITY else most
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


class _Protocol(HttpToolsProtocol):
    """uvicorn's own would collect a URL or headers without end.

    It would also skip the body of a request that offers an upgrade to HTTP/2, as Java's client does by default.
    """

    _head = 0  # bytes since the last that belonged to a body
    _is_in_body = False

    def data_received(self, data: Any) -> None:
        if self._head > HEAD_BYTES:
            self.send_400_response("The URL or the headers are too long.")
            return
        self._head += len(data)
        super().data_received(data if self._is_in_body else _UPGRADE.sub(rb"\1", data))

    def on_headers_complete(self) -> None:
        self._is_in_body = True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head, self._is_in_body = 0, False
        super().on_message_complete()
