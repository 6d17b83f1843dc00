"""The settings that decide what the encoded data looks like."""

from dataclasses import dataclass, fields
from typing import Any

from nmt.config import setting


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    vocab_size: int = setting(
        30_000, "Subword pieces a language, or as many as the corpus fills; 65,536 at most.", minimum=280
    )
    joint_vocab: bool = setting(False, "Learn one vocabulary for both languages.")
    valid_size: int | None = setting(
        None,
        "Training pairs to hold out for validation. Unset: the validation files, or else 5,000 pairs "
        "(a tenth, below 25,000).",
        minimum=1,
    )
    max_pieces: int = setting(
        250, "Drop training pairs with more pieces than this on either side.", minimum=1, below=1025
    )
    drop_duplicates: bool = setting(False, "Keep only the first of identical training pairs.")
    drop_unequal: bool = setting(False, "Drop training pairs with one side over three times as long as expected.")
    encoding: str = setting("utf-8", "The encoding of files that have no byte-order mark.")
    check_alignment: bool = setting(True, "Refuse a corpus in which one side is shifted by some lines.")

    def recipe(self) -> dict[str, Any]:
        """The settings that shape the prepared data. A check changes nothing in what it lets through."""
        names = [field.name for field in fields(DataSettings) if field.name != "check_alignment"]
        return {name: getattr(self, name) for name in names}
