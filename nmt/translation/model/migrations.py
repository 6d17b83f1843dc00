"""Model folders of earlier formats, as today's. The files themselves are left as they are."""

from dataclasses import asdict, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nmt.folder import CONFIG, REQUEST, member, read_json
from nmt.text.subwords import Specials
from nmt.translation.model.conventions import Conventions
from nmt.translation.model.shortlist import Shortlist
from nmt.translation.model.spec import Shape
from nmt.translation.model.tokenizer import Tokenizer, all_pieces

PREPARED = "data/prepared.json"
MOST_UNSEEN_WORDS = 0.1


def upgraded_config(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Format 1 had no spec, only the run's settings. It gave a fine-tuned model its parent's conventions alone."""
    if config["format"] > 1:
        return config
    settings, tokenizer = config["settings"], Tokenizer.load(folder, Specials())
    spec = {field.name: settings[field.name] for field in fields(Shape) if field.name in settings} | {
        "source_size": len(tokenizer.source),
        "target_size": len(tokenizer.target),
        "shared_embeddings": settings["joint_vocab"] and settings["tie_embeddings"],
    }
    conventions, parent = Conventions(**config["data"]["conventions"]), _parent(folder)
    if parent and (folder / PREPARED).exists():
        own = read_json(member(folder, PREPARED))["summary"]["conventions"]
        conventions = conventions.followed_by(Conventions(**own))
    added = {"spec": spec, "max_pieces": settings["max_pieces"], "conventions": asdict(conventions), "parent": parent}
    return config | added


def shortlist_forgets(shortlist: Shortlist, tokenizer: Tokenizer, folder: Path) -> bool:
    """In format 1, a fine-tuned model's shortlist came from the new pairs alone, and shuts out the parent's words."""
    if read_json(folder / CONFIG)["format"] > 1:
        return False
    if (folder / REQUEST).exists():
        return _parent(folder) is not None
    return _unseen_words(shortlist, tokenizer) > MOST_UNSEEN_WORDS  # a model without its run has to show it


def _parent(folder: Path) -> str | None:
    return read_json(member(folder, REQUEST)).get("init") if (folder / REQUEST).exists() else None


def _unseen_words(shortlist: Shortlist, tokenizer: Tokenizer) -> float:
    """The share of the vocabulary's words that the shortlist's corpus cannot have had.

    A piece that starts a word, and starts no longer piece, occurs in the corpus that the vocabulary was learnt from.
    """
    source, target = (all_pieces(side) for side in (tokenizer.source, tokenizer.target))
    links = [(source[one], target[other]) for one, other in shortlist.links.tolist()]
    seen = {piece for link in links if link[0] != link[1] for piece in link}  # every piece is linked to itself
    seen.update(target[piece] for piece in shortlist.common)
    words = [piece for piece, after in pairwise(sorted(target)) if piece[0] == "▁" and not after.startswith(piece)]
    return float(np.mean([word not in seen for word in words])) if words else 0.0
