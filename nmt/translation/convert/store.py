"""From a model's name to a folder with its package. A pretrained one is converted once, into the cache."""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from nmt.errors import UserError
from nmt.folder import CONFIG, FORMAT
from nmt.hardware import Hardware
from nmt.text.download import cache_folder
from nmt.translation.model.package import Origin, Package

log = logging.getLogger(__name__)

HUB = "hf:"

_HUB_NAME = re.compile(rf"{HUB}\w[\w.-]*(/\w[\w.-]*)?(@.+)?")
_MODEL_FILES = (".json", ".safetensors", ".bin", ".spm", ".model", ".md")


def package_folder(
    model: Path | str, hardware: Hardware | None = None, source: str | None = None, target: str | None = None
) -> Path:
    """`model` is our own folder, one that `transformers` saved, or hf:OWNER/NAME with an optional @REVISION.

    One that lacks the language `source` or `target` is refused before its weights are fetched.
    """
    name, saved = Path(model).as_posix(), Path(model)
    if name.startswith(HUB):
        if not _HUB_NAME.fullmatch(name):
            raise UserError(f"{name}: that is no model's name. Write hf:OWNER/NAME, as in hf:google-t5/t5-small.")
        key, version = quote(name.removeprefix(HUB), safe="@"), ""
    elif _saved_by_transformers(saved):
        key, version = f"local-{_hashed(saved.resolve())}", f"+{_hashed(_last_saved(saved))}"
    else:
        return saved
    return _cached(key, version, lambda folder: _convert(name, folder, hardware or Hardware.choose(), source, target))


def _saved_by_transformers(folder: Path) -> bool:
    try:
        return "model_type" in json.loads((folder / CONFIG).read_bytes())
    except (OSError, ValueError, TypeError):  # loading it as our own will say what is wrong
        return False


def _last_saved(folder: Path) -> list[tuple[str, int, int]]:
    files = (path for path in sorted(folder.iterdir()) if path.suffix in _MODEL_FILES and path.is_file())
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _cached(key: str, version: str, convert: Callable[[Path], None]) -> Path:
    """A `version` is empty or starts with +, and a new one takes the place of the others."""
    cache = cache_folder() / f"models-{FORMAT}"
    folder, partial = cache / (key + version), cache / f".partial-{key}"
    if folder.exists():
        return folder
    import filelock

    cache.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache / f".lock-{key}"):
        if not folder.exists():  # another process may have converted it meanwhile
            for stale in [partial, *cache.glob(f"{key}+*")]:
                shutil.rmtree(stale, ignore_errors=True)
            partial.mkdir()
            try:
                convert(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def _convert(name: str, folder: Path, hardware: Hardware, source: str | None, target: str | None) -> None:
    from nmt.translation.backends.agreement import verified
    from nmt.translation.convert import importing
    from nmt.translation.convert.checkpoint import Checkpoint

    repository = None
    if name.startswith(HUB):
        from nmt.translation.convert.hub import Repository

        name, _, revision = name.partition("@")
        repository = Repository.find(name.removeprefix(HUB), revision or None)
    checkpoint = repository.small_files() if repository else Checkpoint(Path(name))
    origin = Origin(name=name, revision=repository.commit if repository else None, licence=checkpoint.licence)

    manifest = importing.describe(checkpoint, name, folder)
    manifest.require_languages(source, target)
    importing.require_room(manifest.spec, name, folder)
    size = f"{1000 * importing.gigabytes(manifest.spec):,.0f} MB"
    log.info(f"{'Fetching' if repository else 'Converting'} {name}, this once: {size}, {origin.terms}.")
    if repository:
        checkpoint = repository.with_weights()
    manifest = replace(manifest, spec=importing.convert_weights(checkpoint, manifest.spec, name, folder))
    manifest.write(folder)
    with hardware.in_use():
        package = verified(Package.load(folder), hardware)
    replace(package, origin=origin).write_decoding(folder)  # only now, or that load too would warn of its licence
