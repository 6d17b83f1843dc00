"""Machine translation from raw parallel text: `train`, `Translator` and `score`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmt.errors import UserError

if TYPE_CHECKING:
    from nmt.translation.scoring import score
    from nmt.translation.train import train
    from nmt.translation.translator import Translator

__all__ = ["Translator", "UserError", "score", "train"]

# Imported on first use, so that a command that needs no torch does not wait for it.
_HOMES = {
    "Translator": "nmt.translation.translator",
    "score": "nmt.translation.scoring",
    "train": "nmt.translation.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nmt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
