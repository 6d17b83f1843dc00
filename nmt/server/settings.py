"""Who may ask the server, and for how much."""

import re
from dataclasses import dataclass
from typing import Self

from nmt.errors import UserError

MB = 1 << 20

SHORT_BYTES = 2048  # a request up to this size is short, and never waits for a long one
MAX_ALTERNATIVES = 10
MAX_TERMS = 1000  # in a request's glossary


@dataclass(frozen=True, kw_only=True)
class Access:
    keys: tuple[str, ...] = ()  # without any, none is asked for
    hosts: tuple[str, ...] = ()  # the server's names, beside localhost and its addresses
    origins: tuple[str, ...] = ()  # other sites whose scripts may call it

    @classmethod
    def of(cls, keys: list[str], hosts: list[str], origins: list[str]) -> Self:
        """From what a user typed."""
        if not all(key.strip() for key in keys):
            raise UserError("--api-key is empty. Make one with `openssl rand -hex 16`.")
        origins = [origin.lower().removesuffix("/") for origin in origins]
        for origin in origins:
            if not re.fullmatch(r"\*|[\w-]+://[^/]+", origin):
                raise UserError(f"--allow-origin {origin}: give a site without a path, as in https://example.org.")
        names = (re.sub(r"^\w+://|(:\d+)?/?$", "", host.lower()) for host in hosts)
        return cls(keys=tuple(keys), hosts=tuple(names), origins=tuple(origins))


@dataclass(frozen=True, kw_only=True)
class Limits:
    text_mb: float = 1.0
    file_mb: float = 10.0
    lines: int = 10_000  # in all texts of a request
    queue: int = 256  # short requests at a time, and as many long ones
    seconds: float = 60  # for a body to arrive

    @property
    def text_bytes(self) -> int:
        return int(self.text_mb * MB)

    @property
    def file_bytes(self) -> int:
        return int(self.file_mb * MB)

    @property
    def segments(self) -> int:
        """Of a request's documents."""
        return 10 * self.lines

    @property
    def unpacked_bytes(self) -> int:
        """Of those segments. A small DOCX may hold much text."""
        return 2 * max(self.text_bytes, self.file_bytes)

    @property
    def held_bytes(self) -> int:
        """Of all long requests together, and again of all files that wait for their download."""
        return 8 * max(self.text_bytes, self.file_bytes)
