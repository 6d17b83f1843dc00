"""Fetch files into the user's cache, with checksums, and read what is inside archives."""

import gzip
import hashlib
import logging
import os
import subprocess
import tarfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from nmt.errors import UserError, first_line

log = logging.getLogger(__name__)

_DAMAGE = (KeyError, EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)


class Unavailable(UserError):
    """A download failed, or is not what it should be."""


def cache_folder() -> Path:
    return Path(os.environ.get("NMT_CACHE") or user_cache_path("nmt")).expanduser()


@dataclass(frozen=True)
class Download:
    """Where the publisher gives no checksum, or replaces the file, `fault` says what is wrong with a copy."""

    url: str
    checksum: str | None  # SHA-256, or "md5:..."
    fault: Callable[[Path], str | None] | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def fetch(self, folder: Path) -> Path:
        """The file in `folder`, downloaded unless it is there. NMT_MIRROR names a server to ask instead."""
        path = folder / self.name
        if path.exists():
            return path
        import filelock

        from nmt.text.transfer import TransferFailed, transfer

        mirror = os.environ.get("NMT_MIRROR")
        url = f"{mirror.rstrip('/')}/{self.name}" if mirror else self.url
        partial = folder / f".partial-{self.name}"
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / f".lock-{self.name}"):
            if path.exists():  # another process has fetched it meanwhile
                return path
            try:
                transfer(url, partial)
            except TransferFailed as error:
                raise Unavailable(f"{url}: cannot be downloaded ({error}).") from None
            if fault := self._fault(partial):
                partial.unlink()
                raise Unavailable(f"{url}: the download {fault}, and was deleted.")
            return partial.rename(path)

    def _fault(self, path: Path) -> str | None:
        if self.checksum:
            algorithm, _, expected = self.checksum.rpartition(":")
            with path.open("rb") as file:
                if hashlib.file_digest(file, algorithm or "sha256").hexdigest() != expected:
                    return "does not match its checksum"
        return self.fault(path) if self.fault else None


def holding(*members: str) -> Callable[[Path], str | None]:
    """A `Download.fault` for an archive that must be whole and have these files."""

    def fault(archive: Path) -> str | None:
        # Only the end of a tar archive's gzip stream has its checksum, so that is read through as well.
        wanted = members if archive.suffix == ".zip" else (*members, None)
        try:
            for member in wanted:
                deque(_archived_lines(archive, member), maxlen=0)
        except _DAMAGE as error:
            return _cannot_be_unpacked(error)
        return None

    return fault


def archived_lines(archive: Path, member: str | None) -> Iterator[bytes]:
    """The lines of one file in a zip or tar archive, or of a gzip file. Nothing is unpacked to disk by its name."""
    try:
        yield from _archived_lines(archive, member)
    except _DAMAGE as error:
        archive.unlink()
        raise Unavailable(f"{archive.name}: the download {_cannot_be_unpacked(error)}, and was deleted.") from None


def _archived_lines(archive: Path, member: str | None) -> Iterator[bytes]:
    if member is None:
        with gzip.open(archive) as compressed:
            yield from compressed
    elif archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped, zipped.open(member) as file:
            yield from file
    else:
        with tarfile.open(archive) as tar:
            entry = next((entry for entry in tar if entry.isfile() and Path(entry.name) == Path(member)), None)
            if entry is None:
                raise KeyError(f"it has no {member}")
            yield from tar.extractfile(entry) or ()


def _cannot_be_unpacked(error: Exception) -> str:
    cause = first_line(error).strip("'\":")
    return f"cannot be unpacked ({cause})"


def unpack_debian_package(package: str, folder: Path) -> None:
    """Fetch a package through the system's apt sources and unpack it in `folder`. Needs no root, installs nothing."""

    def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)

    folder = folder.absolute()
    try:
        result = run("apt-get", "download", package)
        if result.returncode:  # a fresh machine has no package lists, and only root may write the system's
            log.info("Fetching apt's package lists.")
            (folder / "lists" / "partial").mkdir(parents=True, exist_ok=True)
            private = ["-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}"]
            run("apt-get", *private, "update")  # fails if any one source does, so only the download is judged
            result = run("apt-get", *private, "download", package)
        if not result.returncode:
            result = run("dpkg-deb", "--extract", next(folder.glob(f"{package}_*.deb")), folder)
    except FileNotFoundError as error:
        raise Unavailable(f"Debian's package {package} needs {error.filename}, which this system lacks.") from None
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise Unavailable(f"Debian's package {package} cannot be fetched ({cause}).")
