"""Which of a run's settings the report shows. Whatever is not at its default is shown, so none can be forgotten."""

import math
from dataclasses import fields

from nmt.analysis.tables import Table
from nmt.config import as_text
from nmt.reporting.evidence import Json
from nmt.training.settings import BUDGETS
from nmt.translation.training.settings import TranslationSettings

COLUMNS = 3  # pairs of a setting and its value, side by side
FIELDS = {field.name: field for field in fields(TranslationSettings)}

ALWAYS = (
    *("architecture", "d_model", "d_k", "d_ff", "encoder_layers", "decoder_layers"),
    *("encoder_heads", "decoder_heads", "cross_heads", "tie_kv", "pre_norm", "tie_embeddings"),
    *("vocab_size", "joint_vocab", "dropout", "label_smoothing"),
    *("optimizer", "learning_rate", "schedule", "warmup_steps", "batch_tokens", "accumulate", "clip_norm", "seed"),
)
NOT_OF_A_BILSTM = ("d_k", "d_ff", "encoder_heads", "decoder_heads", "cross_heads", "tie_kv", "pre_norm")
# These say how long and where a run trained, and how it was checked. The text has what matters of them.
NEVER = (
    *BUDGETS,
    *("patience", "validate_every", "validations", "valid_size", "scored_pairs"),
    *("device", "precision", "int8", "encoding", "check_alignment", "synthetic_share"),
)


def shown(settings: Json) -> Json:
    keys = [*ALWAYS, *_extras(settings)]
    absent = NOT_OF_A_BILSTM if settings["architecture"] == "bilstm" else ()
    return {key: settings[key] for key in keys if key not in absent}


def table(settings: Json) -> Table:
    """It is filled column by column."""
    pairs = [(key, as_text(value)) for key, value in shown(settings).items()]
    height = math.ceil(len(pairs) / COLUMNS)
    pairs += [("", "")] * (COLUMNS * height - len(pairs))
    rows = [[cell for pair in pairs[row::height] for cell in pair] for row in range(height)]
    return Table(["Setting", "Value"] * COLUMNS, [rows], "lr" * COLUMNS)


def meanings(settings: Json) -> str:
    """Of the settings that a reader of the paper would not know."""
    keys = [key for key in _extras(settings) if not isinstance(settings[key], str)]  # a word explains itself
    first_sentences = {key: FIELDS[key].metadata["doc"].split(". ")[0].rstrip(".") for key in keys}
    return " ".join(f"{key}: {meaning}." for key, meaning in first_sentences.items())


def differences(settings: Json, other: Json) -> list[str]:
    """Each setting in which `settings` differs from `other`, with its value. A run may be older than a setting."""
    found = []
    for key in shown(settings) | shown(other):
        own, theirs = (each.get(key, FIELDS[key].default) for each in (settings, other))
        if key != "seed" and (own or 0) != (theirs or 0):
            found.append(f"{key} {as_text(own)}")
    return found


def _extras(settings: Json) -> list[str]:
    """A setting that was left at auto and came to nothing is not in use."""
    others = (key for key in settings if key in FIELDS and key not in ALWAYS + NEVER)
    return [key for key in others if (settings[key] or 0) != (FIELDS[key].default or 0)]
