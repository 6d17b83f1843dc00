"""Copy a URL to a file over a connection that may break: try again, and go on from the bytes that have arrived."""

import logging
import time
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, IncompleteRead
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, build_opener

from nmt.progress import bar

log = logging.getLogger(__name__)

TIMEOUT = 20  # seconds of silence from a server
PAUSES = (0.25, 0.5, 1, 2, 4)  # seconds before each further try; they start over whenever more has arrived
BLOCK_BYTES = 1 << 16

_PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE}


class TransferFailed(Exception):
    """Its message is the cause. What has arrived stays, for the next call."""


def transfer(url: str, path: Path) -> None:
    """Complete `path`, which may hold the beginning of the file already."""
    edition = path.with_name(f"{path.name}.edition")  # the ETag or date of the file that `path` is the beginning of
    failures, most, reached = 0, _size(path), False
    while True:
        try:
            _append(url, path, edition)
        except (OSError, HTTPException) as error:
            if _size(path) > most:
                failures, most = 0, _size(path)
            reached = reached or not _is_unreachable(error)
            if not reached or _is_refusal(error) or failures == len(PAUSES):
                raise TransferFailed(_cause(error)) from None
            log.info(f"{url}: {_cause(error)}. Trying again.")
            time.sleep(PAUSES[failures])
            failures += 1
        else:
            edition.unlink()
            return


def _append(url: str, path: Path, edition: Path) -> None:
    start = _size(path) if edition.exists() else 0
    with _request(url, start, edition) as response:
        if response.status != HTTPStatus.PARTIAL_CONTENT:  # the file has changed, or the server knows no ranges
            start = 0
            path.write_bytes(b"")
            edition.write_text(_edition_of(response), encoding="utf-8")
            total = response.length
        else:
            total = _total_of_range(response, start, edition)
        name = url.rpartition("/")[2]
        with (
            path.open("ab") as file,
            bar(None, name, initial=start, total=total, unit="B", unit_scale=True) as progress,
        ):
            while block := response.read1(BLOCK_BYTES):
                progress.update(file.write(block))
    if total is not None and _size(path) < total:
        raise IncompleteRead(b"")


def _request(url: str, start: int, edition: Path) -> HTTPResponse:
    headers = {"User-Agent": "nmt"}
    if start:
        headers["Range"] = f"bytes={start}-"
        if known := edition.read_text(encoding="utf-8"):
            headers["If-Range"] = known
    try:
        return build_opener().open(Request(url, headers=headers), timeout=TIMEOUT)
    except ValueError:
        raise TransferFailed("this is no web address") from None
    except HTTPError as error:
        error.close()
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            edition.unlink(missing_ok=True)  # so that the next try starts afresh
        raise


def _edition_of(response: HTTPResponse) -> str:
    tag = response.headers.get("ETag", "")
    is_strong = tag and not tag.startswith("W/")  # If-Range allows no other
    return tag if is_strong else response.headers.get("Last-Modified", "")


def _total_of_range(response: HTTPResponse, start: int, edition: Path) -> int | None:
    """The size of the whole file, from an answer that must begin where we stopped."""
    sent, _, total = response.headers.get("Content-Range", "").partition("/")
    if not sent.startswith(f"bytes {start}-") or not edition.exists():
        edition.unlink(missing_ok=True)
        raise HTTPException("the server sent another part than was asked for")
    return int(total) if total.isdecimal() else None


def _is_unreachable(error: Exception) -> bool:
    """Without a network there is nothing to wait for."""
    return type(error) is URLError and not isinstance(error.reason, ConnectionResetError)


def _is_refusal(error: Exception) -> bool:
    return isinstance(error, HTTPError) and error.code < 500 and error.code not in _PASSING


def _cause(error: Exception) -> str:
    if isinstance(error, HTTPError):
        return f"HTTP {error.code}"
    if isinstance(error, IncompleteRead):
        return "the connection broke"
    reason = error.reason if isinstance(error, URLError) else error
    return getattr(reason, "strerror", None) or str(reason)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
