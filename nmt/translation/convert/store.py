"""From a model's name to a folder with its package. A pretrained one is converted once, into the cache."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from nmt.folder import CONFIG, FORMAT
from nmt.hardware import Hardware
from nmt.text.download import cache_folder
from nmt.translation.backends.agreement import verified
from nmt.translation.model.package import Origin, Package

log = logging.getLogger(__name__)

HUB = "hf:"


def package_folder(model: Path | str, hardware: Hardware | None = None) -> Path:
    """`model` is our own folder, one that `transformers` saved, or hf:OWNER/NAME with an optional @REVISION."""
    name = Path(model).as_posix()
    if name.startswith(HUB):
        return _cached(quote(name.removeprefix(HUB), safe="@"), lambda folder: _download(name, folder), hardware)
    saved = Path(model)
    if (saved / CONFIG).is_file() and b'"model_type"' in (saved / CONFIG).read_bytes():
        return _cached(_local_key(saved), lambda folder: _import(saved, folder), hardware)
    return saved


def _cached(key: str, convert: Callable[[Path], None], hardware: Hardware | None) -> Path:
    folder = cache_folder() / f"models-{FORMAT}" / key
    if folder.exists():
        return folder
    import filelock

    partial = folder.with_name(f".partial-{key}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_name(f".lock-{key}")):
        if not folder.exists():  # another process may have converted it meanwhile
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                convert(partial)
                _verify(partial, hardware or Hardware.choose())
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def _local_key(saved: Path) -> str:
    """It changes when the model is saved again."""
    stats = [
        (path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(saved.iterdir()) if path.is_file()
    ]
    return f"local-{hashlib.sha256(repr((saved.resolve(), stats)).encode()).hexdigest()[:16]}"


def _download(name: str, folder: Path) -> None:
    from nmt.translation.convert import importing
    from nmt.translation.convert.hub import Repository

    repository_name, _, revision = name.removeprefix(HUB).partition("@")
    repository = Repository.find(repository_name, revision or None)
    checkpoint = repository.small_files()
    origin = Origin(name=HUB + repository_name, revision=repository.commit, licence=checkpoint.licence)
    spec = importing.describe(checkpoint, origin, folder).spec
    importing.require_memory(spec, name)
    log.info(f"Fetching {name}, this once: {1000 * importing.gigabytes(spec):,.0f} MB, {origin.terms}.")
    importing.convert_weights(repository.with_weights(), spec, name, folder)


def _import(saved: Path, folder: Path) -> None:
    from nmt.translation.convert import importing
    from nmt.translation.convert.checkpoint import Checkpoint

    checkpoint = Checkpoint(saved)
    spec = importing.describe(checkpoint, Origin(name=str(saved), licence=checkpoint.licence), folder).spec
    importing.require_memory(spec, str(saved))
    log.info(f"Converting {saved}, this once.")
    importing.convert_weights(checkpoint, spec, str(saved), folder)


def _verify(folder: Path, hardware: Hardware) -> None:
    with hardware.in_use():
        verified(Package.load(folder), hardware).write_decoding(folder)
