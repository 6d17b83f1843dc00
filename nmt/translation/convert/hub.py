"""Checkpoints from the Hugging Face Hub. This is the only part of translating that reaches the network."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import huggingface_hub
from huggingface_hub import errors

from nmt.errors import UserError
from nmt.translation.convert.checkpoint import SMALL_FILES, WEIGHT_FILES, Checkpoint


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str  # so that all of its files are of one revision
    files: list[str]

    @classmethod
    def find(cls, name: str, revision: str | None) -> Self:
        with _reached(name):
            info = huggingface_hub.model_info(name, revision=revision)
        return cls(name, str(info.sha), [file.rfilename for file in info.siblings or []])

    def small_files(self) -> Checkpoint:
        if "config.json" not in self.files:
            raise UserError(f"hf:{self.name}: it has no config.json. Choose a model that `transformers` can load.")
        return self._download([name for name in SMALL_FILES if name in self.files])

    def with_weights(self) -> Checkpoint:
        for name in WEIGHT_FILES:
            stem, suffix = name.split(".")
            if name in self.files:
                return self._download([name])
            if f"{name}.index.json" in self.files:
                return self._download([f"{name}.index.json", f"{stem}-*-of-*.{suffix}"])
        raise UserError(f"hf:{self.name}: it has neither {' nor '.join(WEIGHT_FILES)}. Choose a model for PyTorch.")

    def _download(self, patterns: Sequence[str]) -> Checkpoint:
        with _reached(self.name):
            folder = huggingface_hub.snapshot_download(self.name, revision=self.commit, allow_patterns=list(patterns))
        return Checkpoint(Path(str(folder)))


@contextmanager
def _reached(name: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError:
        raise UserError(
            f"hf:{name}: that is no model's name. Write hf:OWNER/NAME, as in hf:google-t5/t5-small."
        ) from None
    except errors.GatedRepoError:
        raise UserError(f"hf:{name}: its owner must grant access. Ask on its page, then run `hf auth login`.") from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise UserError(f"hf:{name}: huggingface.co has no such model or revision. Check the name.") from None
    except (OSError, errors.HTTPError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        remedy = "Check the network, or give --model a folder that `transformers` saved"
        raise UserError(f"hf:{name}: cannot be downloaded ({cause}).\n{remedy}.") from None
