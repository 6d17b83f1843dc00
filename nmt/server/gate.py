"""What a request must pass before any work is done for it."""

import asyncio
import ipaddress
from functools import lru_cache
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from nmt.server.settings import SHORT_BYTES, Access, Limits

FORM_BYTES = 4096  # around an upload, so that a file of the stated size passes


def too_large(what: str) -> HTTPException:
    return HTTPException(413, f"Invalid request: {what}")


def busy(why: str) -> HTTPException:
    return HTTPException(429, f"Slowdown: {why}", {"Retry-After": "1"})


def check_site(request: Request, access: Access) -> None:
    """Other sites' pages must not reach the server through a visitor's browser."""
    host, origin = request.headers.get("host", "localhost"), request.headers.get("origin")
    if not _is_ours(host, access.hosts):
        raise HTTPException(403, "The Host header is not a name of this server. Its operator can add --allow-host.")
    # A browser would hide the answer without this, but only after the work was done.
    if origin and origin.partition("://")[2] != host and not {origin, "*"} & {*access.origins}:
        raise HTTPException(403, "Requests from other sites are refused. The operator can add --allow-origin.")


@lru_cache(maxsize=64)
def _is_ours(host: str, names: tuple[str, ...]) -> bool:
    """Any address is. A stranger can only point a name at this machine."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", *names) or "*" in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def check_key(request: Request, given: str | None, access: Access) -> None:
    """With LibreTranslate's statuses and messages, which its clients look for."""
    if not access.keys:
        return
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    key = given or (token if scheme.lower() == "bearer" else "")
    if not key:
        raise HTTPException(400, "Please contact the server operator to get an API key")
    if not any(compare_digest(key.encode(), known.encode()) for known in access.keys):
        raise HTTPException(403, "Invalid API key")


class Room:
    """What the requests in progress hold. Long ones cannot take the short ones' places."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.requests = {"short": 0, "long": 0}
        self.bytes = 0  # of the long ones


class Visit:
    """One request's share of the Room. It grows as the body arrives, so a client that sends nothing takes nothing."""

    def __init__(self, room: Room, is_upload: bool) -> None:
        self._room, self._is_upload, self._held = room, is_upload, 0
        self._most = room.limits.file_bytes + FORM_BYTES if is_upload else room.limits.text_bytes
        self.lane = ""

    async def read(self, request: Request) -> bytes:
        self._check_size(int(request.headers.get("content-length", 0)))
        chunks, size = [], len(request.scope["query_string"])
        try:
            async with asyncio.timeout(self._room.limits.seconds):
                async for chunk in request.stream():
                    size += len(chunk)
                    self._check_size(size)
                    if size > SHORT_BYTES or self._is_upload:  # a small file may unpack to much
                        self._enter("long")
                        self._hold(size)
                    chunks.append(chunk)
        except TimeoutError:
            raise HTTPException(408, f"The request took over {self._room.limits.seconds:g} seconds to arrive") from None
        self._enter("short")
        return b"".join(chunks)

    def close(self) -> None:
        self._room.bytes -= self._held
        if self.lane:
            self._room.requests[self.lane] -= 1

    def _check_size(self, size: int) -> None:
        if size > self._most:
            limits = self._room.limits
            raise too_large(f"it is over the limit of {limits.file_mb if self._is_upload else limits.text_mb:g} MB")

    def _enter(self, lane: str) -> None:
        """Unless it is in one already."""
        if not self.lane:
            if self._room.requests[lane] >= self._room.limits.queue:
                raise busy("too many requests are waiting")
            self._room.requests[lane] += 1
            self.lane = lane

    def _hold(self, size: int) -> None:
        self._room.bytes += size - self._held
        self._held = size
        if self._room.bytes > self._room.limits.held_bytes:
            raise busy("too much text is waiting")
