"""Marian: the OPUS-MT models, the multilingual and big ones too."""

import re

from nmt.config import build
from nmt.text import languages
from nmt.translation.convert import bart
from nmt.translation.convert.checkpoint import Checkpoint, Family, Text, mapped_side
from nmt.translation.model.prompts import UNDETERMINED, Prompts
from nmt.translation.model.spec import Spec

_TARGET_TOKEN = re.compile(r">>([\w-]+)<<")


def spec(checkpoint: Checkpoint) -> Spec:
    config = checkpoint.config
    own = {"positions": "halves", "output_bias": True, "unk_id": checkpoint.json(_target_ids(checkpoint))["<unk>"]}
    if not config.get("share_encoder_decoder_embeddings", True):
        own |= {"shared_embeddings": False, "target_size": config.get("decoder_vocab_size") or config["vocab_size"]}
    return build(Spec, bart.spec_fields(config) | own)


def text(checkpoint: Checkpoint, spec: Spec) -> Text:
    source_ids = checkpoint.json("vocab.json")
    sides = {
        "source": mapped_side(checkpoint.file("source.spm").name, source_ids, spec.source_size),
        "target": mapped_side(
            checkpoint.file("target.spm").name, checkpoint.json(_target_ids(checkpoint)), spec.target_size
        ),
    }
    stated = checkpoint.json("tokenizer_config.json", optional=True)
    source, target = _language(stated.get("source_lang")), _language(stated.get("target_lang"))
    targets = {token[1]: [id_] for piece, id_ in source_ids.items() if (token := _TARGET_TOKEN.fullmatch(piece))}
    if not targets and target != UNDETERMINED:
        targets = {target: []}
    sources: dict[str, list[int]] = {} if source == UNDETERMINED else {source: []}
    return Text(sides, Prompts(sources=sources, targets=targets), source, target)


def _target_ids(checkpoint: Checkpoint) -> str:
    return "target_vocab.json" if checkpoint.has("target_vocab.json") else "vocab.json"


def _language(stated: str | None) -> str:
    """A multilingual model states a group, such as ROMANCE, gmw or fr+es."""
    code = languages.from_code(stated or "")
    return code if code and not languages.is_group(code) else UNDETERMINED


MARIAN = Family(spec, bart.keys, text)
