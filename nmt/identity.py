"""Ties a result to the files that it was made from."""

import hashlib
from pathlib import Path


def digest(*paths: Path) -> str:
    """A hash of the files' contents, whatever their place or date."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()
