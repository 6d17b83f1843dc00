"""Fetch files into the user's cache, with checksums, and read what is inside archives."""

import gzip
import logging
import os
import subprocess
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from nmt.errors import UserError
from nmt.progress import bar

log = logging.getLogger(__name__)

TIMEOUT = 20  # seconds of silence from a server


class Unavailable(UserError):
    """A download failed, or is not what it should be."""


def cache_folder() -> Path:
    return Path(os.environ.get("NMT_CACHE") or user_cache_path("nmt")).expanduser()


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None  # SHA-256, or "md5:..."; None where the publisher gives none or replaces the file

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def fetch(self, folder: Path) -> Path:
        """The file in `folder`, downloaded unless it is there. NMT_MIRROR names a server to ask instead."""
        import pooch

        mirror = os.environ.get("NMT_MIRROR")
        url = f"{mirror.rstrip('/')}/{self.name}" if mirror else self.url
        pooch.get_logger().setLevel(logging.WARNING)
        with bar(None, self.name, total=1, unit="B", unit_scale=True) as progress:
            options = {"chunk_size": 1 << 16, "timeout": TIMEOUT, "headers": {"User-Agent": "nmt"}}
            try:
                downloader = pooch.HTTPDownloader(progress, **options)
                return Path(pooch.retrieve(url, self.checksum, self.name, folder, downloader=downloader))
            except OSError as error:
                response = getattr(error, "response", None)
                cause = error.strerror or type(error).__name__ if response is None else f"HTTP {response.status_code}"
                raise Unavailable(f"{url}: cannot be downloaded ({cause}).") from None
            except ValueError:
                raise Unavailable(f"{url}: the download does not match its checksum, and was deleted.") from None


def archived_lines(archive: Path, member: str | None) -> Iterator[bytes]:
    """The lines of one file in a zip or tar archive, or of a gzip file. Nothing is unpacked to disk by its name."""
    try:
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
    except (KeyError, EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError) as error:
        archive.unlink()
        cause = str(error).splitlines()[0].strip("'\":")
        raise Unavailable(f"{archive.name}: the download cannot be unpacked ({cause}), and was deleted.") from None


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
