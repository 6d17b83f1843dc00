"""Translated files, held in memory until they are fetched. This is the server's only state."""

import asyncio
import secrets
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from nmt.server.gate import busy

KEPT_SECONDS = 600
KEPT_AFTER_DOWNLOAD = 60  # browsers and virus scanners fetch twice
SMALLEST = 4096  # bytes that any file counts as


@dataclass
class _File:
    name: str
    data: bytes
    expiry: asyncio.TimerHandle
    was_fetched: bool = False


class Downloads:
    def __init__(self, most_bytes: int) -> None:
        self._files: dict[str, _File] = {}
        self._free = most_bytes

    def check_room(self) -> None:
        """Before a file is translated, so that no finished one is ever turned away."""
        if self._free <= 0:
            for token in [token for token, file in self._files.items() if file.was_fetched]:
                self._delete(token)
        if self._free <= 0:
            raise busy("too many files wait for their download")

    def add(self, name: str, data: bytes) -> str:
        """The token, which cannot be guessed."""
        token = secrets.token_urlsafe(24)
        self._files[token] = _File(name, data, self._expiry(token, KEPT_SECONDS))
        self._free -= max(len(data), SMALLEST)
        return token

    def fetch(self, token: str) -> tuple[str, bytes]:
        file = self._files.get(token)
        if file is None:
            raise HTTPException(404, "There is no such file, or it has expired")
        if not file.was_fetched:
            file.expiry.cancel()
            file.expiry, file.was_fetched = self._expiry(token, KEPT_AFTER_DOWNLOAD), True
        return file.name, file.data

    def _expiry(self, token: str, seconds: float) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, self._delete, token)

    def _delete(self, token: str) -> None:
        file = self._files.pop(token)
        file.expiry.cancel()
        self._free += max(len(file.data), SMALLEST)
