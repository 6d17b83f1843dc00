"""Checkpoints from the Hugging Face Hub. This is the only part of translating that reaches the network."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from nmt.errors import UserError, first_line
from nmt.progress import bar
from nmt.translation.convert import opus_mt
from nmt.translation.convert.checkpoint import SMALL_FILES, WEIGHT_FILES, Checkpoint

PATIENCE = 10  # seconds to wait for the first answer


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str  # so that all of its files are of one revision
    files: list[str]

    @classmethod
    def find(cls, name: str, revision: str | None) -> Self:
        with _reached(name):
            info = huggingface_hub.model_info(name, revision=revision, timeout=PATIENCE)
        return cls(name, str(info.sha), [file.rfilename for file in info.siblings or []])

    def small_files(self) -> Checkpoint:
        if "config.json" not in self.files:
            raise UserError(f"hf:{self.name}: it has no config.json. Choose a model that `transformers` can load.")
        return self._download(name for name in SMALL_FILES if name in self.files)

    def with_weights(self) -> Checkpoint:
        for name in WEIGHT_FILES:
            index = f"{name}.index.json"
            if name in self.files:
                return self._download([name])
            if index in self.files:
                return self._download([index, *self._download([index]).shards(index)])
        raise UserError(f"hf:{self.name}: it has neither {' nor '.join(WEIGHT_FILES)}. Choose a model for PyTorch.")

    def _download(self, names: Iterable[str]) -> Checkpoint:
        options: dict[str, Any] = {"revision": self.commit, "tqdm_class": _bar}
        with _reached(self.name):
            paths = [huggingface_hub.hf_hub_download(self.name, name, **options) for name in names]
        return Checkpoint(Path(paths[0]).parent)


def _bar(desc: str = "", total: int | None = None, initial: int = 0, position: int | None = None, **_: object) -> tqdm:
    """Ours in place of the library's, which fill logs. Where it stacks two, the lower one counts the file's bytes."""
    name = desc.partition(":")[0]
    return bar(None, name, total=total, initial=initial, unit="B", unit_scale=True, disable=position == 0)


@contextmanager
def _reached(name: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError:
        raise UserError(f"hf:{name}: no model can have that name. Check it.") from None
    except errors.GatedRepoError:
        raise UserError(f"hf:{name}: its owner must grant access. Ask on its page, then run `hf auth login`.") from None
    except errors.RevisionNotFoundError:
        raise UserError(f"hf:{name}: it has no such revision. Check what follows the @.") from None
    except errors.RepositoryNotFoundError:
        if name.startswith(opus_mt.PREFIX):
            raise UserError(
                f"hf:{name}: OPUS-MT has no model of that name. One for these languages may have another, at "
                "huggingface.co/Helsinki-NLP.\nOr add --model hf:facebook/m2m100_418M, which has 100 languages."
            ) from None
        raise UserError(f"hf:{name}: no such model. Check the name, or if it is private run `hf auth login`.") from None
    except (OSError, errors.HTTPError) as error:
        cause = first_line(error).partition(". ")[0].rstrip(".") or type(error).__name__
        remedy = "Check the network, or give --model a folder that `transformers` saved"
        raise UserError(f"hf:{name}: cannot be downloaded ({cause}).\n{remedy}.") from None
