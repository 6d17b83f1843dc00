"""Where a project keeps its data and its runs."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt.errors import UserError
from nmt.folder import REQUEST, read_json
from nmt.text.languages import best_matches

log = logging.getLogger(__name__)

CHECKOUT = Path(__file__).parents[2]
BUNDLED = "bundled-en-de"  # in a checkout's checkpoints/; an installed package has it beside its code
PRIVATE_TRANSLATIONS = "private_test_translations.txt"
VALID_TRANSLATIONS = "valid_translations.txt"


def project_folder(name: str) -> Path:
    """`data` or `checkpoints`: the working directory's, or else that of the checkout that this code runs from."""
    in_checkout = (CHECKOUT / "run.sh").exists() and not Path(name).exists()
    return CHECKOUT / name if in_checkout else Path(name)


def held_out_file(run: Path, split: str, language: str) -> Path:
    """A run's copy of a validation or test set, which has the user's name: valid.en, for a model that says eng_Latn."""
    spellings = [path.name.removeprefix("valid.") for path in sorted((run / "data").glob("valid.*"))]
    return run / "data" / f"{split}.{next(iter(best_matches(language, spellings)), language)}"


def bundled_model() -> Path:
    """A handed-in copy of the code has this folder without the weights."""
    installed = CHECKOUT / "nmt" / BUNDLED
    return installed if installed.exists() else CHECKOUT / "checkpoints" / BUNDLED


def runs_with(name: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The folders in checkpoints/ that have this file, with its content. One that is damaged spoils no other."""
    for path in sorted(project_folder("checkpoints").glob(f"*/{name}")):
        try:
            if (path.parent / REQUEST).exists() or b'"format"' in path.read_bytes():  # or it is another program's
                yield path.parent, read_json(path)
        except (UserError, OSError) as error:
            log.warning(f"Passing over {path.parent}. {error}")
