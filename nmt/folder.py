"""Stored files: versioned, free of pickle, and written by rename, so that a kill leaves the old one or the new one."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

PathLike = str | os.PathLike[str]

FORMAT = 2

REQUEST = "request.json"  # what the user asked for; written first, so that a run can be resumed from any moment
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
METRICS = "metrics.jsonl"
RESULTS = "results.json"
CHECKPOINT = "checkpoint.safetensors"
LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to. It becomes `path` only once it is whole and on disk."""
    partial = path.with_name(f".partial-{path.name}")
    try:
        partial.touch()
        usual = partial.stat().st_mode
        yield partial
        partial.chmod(usual)  # safetensors makes its files private
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """What a kill left half written, by `replacing` or by safetensors inside it. Only for the holder of the lock."""
    for path in [*folder.glob(".partial-*"), *folder.glob(".tmp??????")]:
        path.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The system frees the lock when its process dies."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{folder}: another process is writing here. Wait for it, or choose another --out.") from None
    with held:
        yield


def require_empty(folder: Path, remedy: str) -> None:
    if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise UserError(f"{folder}: already in use, and nothing is ever overwritten. {remedy}")


def member(folder: Path, name: str) -> Path:
    """A file of a model folder, which may be a stranger's: it must exist, and must not lead out of the folder."""
    path = folder / name
    if not folder.is_dir():
        raise UserError(f"{folder}: no such model folder. Give the folder that training wrote.")
    if not path.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{path}: a link that leads out of the model folder. Replace it with the file itself.")
    if not path.is_file():
        raise UserError(f"{folder}: not a whole model folder, {name} is missing. Copy it again, or finish training.")
    return path


def damaged(path: Path, cause: object) -> UserError:
    reason = str(cause).strip().split("\n")[0].rstrip(".:")
    return UserError(f"{path}: damaged ({reason}). Copy it again from its source, or train again.")


@contextmanager
def model_config(folder: Path, task: str) -> Iterator[dict[str, Any]]:
    """The configuration of a model for `task`. Whatever the block finds wrong with it is reported as damage."""
    path = member(folder, CONFIG)
    config = read_json(path)
    if config.get("task", task) != task:
        raise UserError(f"{folder}: holds a {config['task']} model. Give the folder of a {task} model.")
    try:
        yield config
    except KeyError as error:
        raise damaged(path, f"{error} is missing") from None
    except (UserError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, error) from None


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as partial:
        versioned = {"format": FORMAT} | {key: value for key, value in content.items() if key != "format"}
        text = json.dumps(versioned, indent=2, ensure_ascii=False)
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return _versioned(json.loads(path.read_bytes()), path)
    except ValueError as error:
        raise damaged(path, error) from None


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], notes: Mapping[str, Any]) -> None:
    """Tensors and JSON notes in one file, so that they can never be out of step."""
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        try:
            save_file(on_host, partial, {"nmt": json.dumps({"format": FORMAT, **notes})})
        except SafetensorError as error:
            raise UserError(f"{path}: cannot be written ({error}). Free some space and go on with --resume.") from None


def read_tensors(path: Path) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="pt") as file:
            notes = _versioned(json.loads((file.metadata() or {}).get("nmt", "{}")), path)
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, notes
    except (SafetensorError, ValueError) as error:
        raise damaged(path, error) from None


def _versioned(content: Any, path: Path) -> dict[str, Any]:
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise damaged(path, "it has no format version")
    if content["format"] > FORMAT:
        raise UserError(f"{path}: written by a newer nmt (format {content['format']}, not {FORMAT}). Upgrade nmt.")
    return content
