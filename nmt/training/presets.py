"""From a preset, a TOML file and single changes to the settings of a run."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from nmt.config import build, read_toml, suggestion
from nmt.errors import UserError
from nmt.training.settings import BUDGETS, TrainingSettings

Settings = TypeVar("Settings", bound=TrainingSettings)


@dataclass(frozen=True)
class Presets(Generic[Settings]):
    """A task's settings, and the folder of TOML files that are its presets."""

    kind: type[Settings]
    folder: Path
    default: str

    @property
    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.toml"))

    def load(
        self, preset: str | None = None, config: Path | None = None, overrides: Mapping[str, object] | None = None
    ) -> Settings:
        """The preset, then the TOML file, then the overrides."""
        name = preset or self.default
        if name not in self.names:
            hint = suggestion(name, self.names)
            raise UserError(f"Unknown preset {name!r}.{hint} There are: {', '.join(self.names)}.")
        return changed(build(self.kind, read_toml(self.folder / f"{name}.toml")), config, overrides or {})


def changed(settings: Settings, config: Path | None, overrides: Mapping[str, object]) -> Settings:
    values = dataclasses.asdict(settings)
    for change in (read_toml(config) if config else {}, overrides):
        if any(change.get(budget) for budget in BUDGETS):  # a new budget replaces the old, in whatever unit
            values |= dict.fromkeys(BUDGETS)
        values |= change
    return build(type(settings), values)


def filled(settings: Settings, automatic: Mapping[str, object]) -> Settings:
    """With a value for each of these settings that was left at auto."""
    unset = {key: value for key, value in automatic.items() if getattr(settings, key) is None}
    return dataclasses.replace(settings, **unset)  # type: ignore[arg-type]


def differences(old: Settings, new: Settings, keys: Iterable[str]) -> str:
    """In words; empty if there are none."""
    values = ((key, getattr(old, key), getattr(new, key)) for key in keys)
    said = [f"{key} was {was} and is now {now}" for key, was, now in values if was != now]
    return ", ".join(said).replace("None", "auto")
