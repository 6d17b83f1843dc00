"""What a run takes over from the model that it starts from."""

from dataclasses import fields
from pathlib import Path

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import CONFIG, read_json
from nmt.training.presets import differences
from nmt.translation.model.package import Manifest
from nmt.translation.model.spec import Shape
from nmt.translation.training.settings import TranslationSettings

SHAPE = [field.name for field in fields(Shape)]
VOCABULARY = ["vocab_size", "joint_vocab"]
REGULARISATION = ["dropout", "label_smoothing"]
GENTLE_STEPS = {"learning_rate": 3e-4, "warmup_steps": 50, "batch_tokens": 1024, "epochs": 5}


def default_settings(parent: Manifest, folder: Path) -> TranslationSettings:
    """The parent's shape and regularisation, in gentle steps, so that little of what it knows is lost."""
    trained_with = read_json(folder / CONFIG).get("settings", {})
    kept = {name: trained_with[name] for name in VOCABULARY + REGULARISATION if name in trained_with}
    shape = {name: getattr(parent.spec, name) for name in SHAPE}
    return build(TranslationSettings, shape | kept | GENTLE_STEPS | {"max_pieces": parent.max_pieces})


def require_same_shape(defaults: TranslationSettings, settings: TranslationSettings, folder: Path) -> None:
    if changes := differences(defaults, settings, SHAPE + VOCABULARY):
        raise UserError(f"--init keeps the shape of {folder}, but {changes}. Leave that out.")
