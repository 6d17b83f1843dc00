"""A model as one frozen value, and as a folder that may be a stranger's. Translating needs nothing else."""

import logging
import re
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import torch

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import CONFIG, damaged, member, model_config, read_json, write_json
from nmt.layers.positions import MAX_POSITIONS
from nmt.translation.model import migrations
from nmt.translation.model.bilstm import BiLSTM
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.network import Network
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.prompts import Prompts, matching
from nmt.translation.model.shortlist import SHORTLIST, Shortlist
from nmt.translation.model.sketch import SKETCH, Sketch
from nmt.translation.model.spec import Spec
from nmt.translation.model.tokenizer import Tokenizer
from nmt.translation.model.transformer import Transformer
from nmt.weights import with_weights

log = logging.getLogger(__name__)

TASK = "translation"
PRECISIONS = ("int8", "bf16")


def new_network(spec: Spec, dropout: float = 0.0) -> Network:
    return Transformer(spec, dropout) if spec.architecture == "transformer" else BiLSTM(spec, dropout)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where pretrained weights are from. A model that is fine-tuned from them keeps it."""

    name: str
    revision: str | None = None
    licence: str | None = None

    @property
    def terms(self) -> str:
        return f"licence {self.licence}" if self.licence else "no licence stated"

    @property
    def non_commercial(self) -> bool:
        return bool(re.search(r"\bnc\b|non-?commercial", self.licence or "", re.IGNORECASE))


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What config.json says of a model. A run keeps its own record in the same file, under other keys."""

    spec: Spec
    source: str  # language
    target: str
    max_pieces: int  # of the longest source that it has learnt from
    conventions: Conventions | None = None  # a pretrained model brings no corpus, and has learnt no placeholders
    prompts: Prompts | None = None
    origin: Origin | None = None
    search: SearchOptions = field(default_factory=SearchOptions)
    verified: frozenset[str] = frozenset()  # the PRECISIONS that were found to agree with float32
    parent: str | None = None  # the model that it was fine-tuned from

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[\w-]+", code) for code in (self.source, self.target)):  # they go into file names
            raise UserError("its languages are not language codes")
        if not 0 < self.max_pieces < MAX_POSITIONS:
            raise UserError(f"max_pieces = {self.max_pieces} is out of range")

    @property
    def prefixes(self) -> tuple[list[int], list[int]]:
        """The ids before a source's own, and before a translation's."""
        return self.prompts.prefixes(self.source, self.target) if self.prompts else ([], [])

    def for_languages(self, source: str | None, target: str | None) -> Self:
        """The model as it translates between these. None keeps its own."""
        known = self._languages
        source = matching(source or self.source, known.sources, "--source")
        return replace(self, source=source, target=matching(target or self.target, known.targets, "--target"))

    def require_languages(self, source: str | None, target: str | None) -> None:
        """Those that are given. The others may be chosen later."""
        if source:
            matching(source, self._languages.sources, "--source")
        if target:
            matching(target, self._languages.targets, "--target")

    @property
    def _languages(self) -> Prompts:
        return self.prompts or Prompts(sources={self.source: []}, targets={self.target: []})

    @staticmethod
    def read(folder: Path) -> "Manifest":
        with model_config(folder, TASK) as stored:
            config = migrations.upgraded_config(stored, folder)
            decoding = config["decoding"]
            return Manifest(
                spec=build(Spec, config["spec"]),
                source=config["source"],
                target=config["target"],
                max_pieces=config["max_pieces"],
                conventions=config["conventions"] and Conventions(**config["conventions"]),
                prompts=config.get("prompts") and Prompts(**config["prompts"]),
                origin=config.get("origin") and Origin(**config["origin"]),
                search=build(SearchOptions, {each.name: decoding[each.name] for each in fields(SearchOptions)}),
                verified=frozenset(precision for precision in PRECISIONS if decoding.get(precision) is True),
                parent=config["parent"],
            )

    def write(self, folder: Path, **record: Any) -> None:
        """Other keys of the file stay, and `record` adds to them."""
        path = folder / CONFIG
        own = {
            "task": TASK,
            "source": self.source,
            "target": self.target,
            "parent": self.parent,
            "spec": asdict(self.spec),
            "max_pieces": self.max_pieces,
            "conventions": self.conventions and asdict(self.conventions),
            "prompts": self.prompts and asdict(self.prompts),
            "origin": self.origin and asdict(self.origin),
            "decoding": asdict(self.search) | {precision: precision in self.verified for precision in PRECISIONS},
        }
        write_json(path, (read_json(path) if path.exists() else {}) | own | record)


@dataclass(frozen=True, kw_only=True)
class Package(Manifest):
    network: Network  # in float32
    tokenizer: Tokenizer
    shortlist: Shortlist | None = None
    sketch: Sketch | None = None  # for a model without a corpus to learn a shortlist from

    @classmethod
    def load(cls, folder: Path, device: torch.device | str = "cpu") -> Self:
        manifest = Manifest.read(folder)
        spec, origin = manifest.spec, manifest.origin
        if origin and origin.non_commercial:
            log.warning(f"{origin.name} is for non-commercial use only ({origin.terms}).")
        tokenizer = Tokenizer.load(folder, spec.specials)
        if (len(tokenizer.source), len(tokenizer.target)) != (spec.source_size, spec.target_size):
            raise damaged(folder / CONFIG, "it does not fit the subword models")
        network = with_weights(lambda: new_network(spec), folder).to(device)
        shortlist = None
        if (folder / SHORTLIST).exists():
            shortlist = Shortlist.load(member(folder, SHORTLIST), spec)
            if migrations.shortlist_forgets(shortlist, tokenizer, folder):
                shortlist = None
        sketch = Sketch.load(member(folder, SKETCH), spec) if (folder / SKETCH).exists() else None
        return cls(**vars(manifest), network=network, tokenizer=tokenizer, shortlist=shortlist, sketch=sketch)

    def write_decoding(self, folder: Path) -> None:
        """Store all but the weights and the tokenizer, which `folder` has already."""
        for name, part in ((SHORTLIST, self.shortlist), (SKETCH, self.sketch)):
            if part:
                part.save(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
        self.write(folder)
