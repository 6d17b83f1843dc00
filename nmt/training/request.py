"""What a run was asked to do. It is stored first, so that resuming can notice every change."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import CONFIG, REQUEST, read_json
from nmt.identity import digest
from nmt.training.presets import Settings, differences


class Input(NamedTuple):
    fingerprint: str
    files: Sequence[Path]

    @classmethod
    def of(cls, *files: Path) -> Self:
        return cls(digest(*files), files)


@dataclass(frozen=True)
class Request(Generic[Settings]):
    settings: Settings  # as asked, with some left at auto
    inputs: Mapping[str, Input]  # the "data", and whatever else the run reads
    origin: Mapping[str, Any] = field(default_factory=dict)  # what a task needs to find them again

    def record(self, device: str, processes: int) -> dict[str, Any]:
        """The content of request.json."""
        return {
            "started": time.time(),
            "device": device,
            "processes": processes,
            **self.origin,
            "inputs": {name: each.fingerprint for name, each in self.inputs.items()},
            "settings": dataclasses.asdict(self.settings),
        }

    def require_same(self, folder: Path, processes: int) -> None:
        """Refuse to go on with the run in `folder` if it would not be the run that was begun."""
        stored = read_request(folder)
        names = [name for name in stored["settings"] if name != "device"]  # a run may move to another machine
        if changes := differences(build(type(self.settings), stored["settings"]), self.settings, names):
            raise UserError(f"{folder}: cannot resume with other settings: {changes}. Give the run's own options.")
        for name, each in self.inputs.items():
            if stored["inputs"].get(name, each.fingerprint) != each.fingerprint:
                change = _what_changed(each.files, stored["started"])
                raise UserError(
                    f"{folder}: cannot resume, the {name} has changed: {change}.\nPut that back, or start anew."
                )
        if stored["processes"] not in (None, processes):
            raise UserError(
                f"{folder}: cannot resume with {processes} of its {stored['processes']} processes, which would change "
                "every update. Start as many as it began with."
            )


def read_request(folder: Path) -> dict[str, Any]:
    return upgraded_request(read_json(folder / REQUEST), folder)


def upgraded_request(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Format 1 had a fingerprint of the data alone, and said nothing of the hardware."""
    if stored["format"] > 1:
        return stored
    device = None
    if stored["settings"].get("sampled_pieces", 0) is None and (folder / CONFIG).exists():  # the device decided that
        device = "cpu" if read_json(folder / CONFIG)["settings"]["sampled_pieces"] else "cuda"
    added = {"started": (folder / REQUEST).stat().st_mtime, "device": device, "processes": None}
    return added | stored | {"inputs": {"data": stored["fingerprint"]}}


def _what_changed(files: Sequence[Path], started: float) -> str:
    """A fingerprint tells only that something differs. The files' dates tell where to look."""
    if written := [str(path) for path in files if path.stat().st_mtime > started]:
        return f"{', '.join(written)} {'was' if len(written) == 1 else 'were'} written after the run began"
    return f"the run did not begin with {', '.join(map(str, files))}"
