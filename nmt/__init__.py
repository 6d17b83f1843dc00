"""Machine translation from raw parallel text: `train`, `Translator` and `score`. Also taggers and language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmt.errors import UserError

if TYPE_CHECKING:
    from nmt.analysis.comparison import compare
    from nmt.lm.model import LanguageModel
    from nmt.lm.train import train_lm
    from nmt.tagging.corpus import read_tagged
    from nmt.tagging.matrices import build_matrices, length_mask
    from nmt.tagging.tagger import Tagger
    from nmt.tagging.train import train_tagger
    from nmt.tfidf.weights import TfIdf
    from nmt.translation.inference.glossary.terms import Glossary
    from nmt.translation.inference.translator import Translator
    from nmt.translation.scoring import score
    from nmt.translation.training.train import train

__all__ = [
    "Glossary",
    "LanguageModel",
    "Tagger",
    "TfIdf",
    "Translator",
    "UserError",
    "build_matrices",
    "compare",
    "length_mask",
    "read_tagged",
    "score",
    "train",
    "train_lm",
    "train_tagger",
]

# Imported on first use, so that a command that needs no torch does not wait for it.
_HOMES = {
    "Translator": "nmt.translation.inference.translator",
    "Glossary": "nmt.translation.inference.glossary.terms",
    "score": "nmt.translation.scoring",
    "compare": "nmt.analysis.comparison",
    "train": "nmt.translation.training.train",
    "Tagger": "nmt.tagging.tagger",
    "train_tagger": "nmt.tagging.train",
    "read_tagged": "nmt.tagging.corpus",
    "build_matrices": "nmt.tagging.matrices",
    "length_mask": "nmt.tagging.matrices",
    "LanguageModel": "nmt.lm.model",
    "train_lm": "nmt.lm.train",
    "TfIdf": "nmt.tfidf.weights",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nmt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
