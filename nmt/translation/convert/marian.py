"""Marian: the OPUS-MT models, the multilingual and big ones too."""

import re
from typing import Any

from nmt.text import languages
from nmt.translation.convert import bart
from nmt.translation.convert.checkpoint import Checkpoint, Family, Text
from nmt.translation.model.prompts import UNDETERMINED, Prompts
from nmt.translation.model.spec import Spec

_TARGET_TOKEN = re.compile(r">>([\w-]+)<<")
_BETWEEN_CODES = re.compile(r"[+, ]+|_(?=[a-z]{2,3}(?:_|$))")  # fr+es and fr_es are lists, but not pt_BR or cmn_Hans


def spec_fields(checkpoint: Checkpoint) -> dict[str, Any]:
    config = checkpoint.config
    own = {"positions": "halves", "output_bias": True, "unk_id": _target_ids(checkpoint)["<unk>"]}
    if not config.get("share_encoder_decoder_embeddings", True):
        own |= {"shared_embeddings": False, "target_size": config.get("decoder_vocab_size") or config["vocab_size"]}
    return bart.spec_fields(config) | own


def text(checkpoint: Checkpoint, spec: Spec) -> Text:
    source_ids = checkpoint.json("vocab.json")
    sides = {
        "source": checkpoint.mapped_side("source.spm", source_ids, spec.source_size),
        "target": checkpoint.mapped_side("target.spm", _target_ids(checkpoint), spec.target_size),
    }
    stated = checkpoint.json("tokenizer_config.json", optional=True)
    sources, targets = _languages(stated.get("source_lang")), _languages(stated.get("target_lang"))
    source, target = (codes[0] if len(codes) == 1 else UNDETERMINED for codes in (sources, targets))

    tokens = {token[1]: [id_] for piece, id_ in source_ids.items() if (token := _TARGET_TOKEN.fullmatch(piece))}
    if tokens and not languages.best_matches(target, tokens):
        target = UNDETERMINED
    prompts = Prompts(sources={code: [] for code in sources}, targets=tokens or {code: [] for code in targets})
    return Text(sides, prompts, source, target)


def _target_ids(checkpoint: Checkpoint) -> dict[str, int]:
    separate = checkpoint.json("tokenizer_config.json", optional=True).get("separate_vocabs")
    return checkpoint.json("target_vocab.json" if separate else "vocab.json")


def _languages(stated: str | list[str] | None) -> list[str]:
    """None for a group such as ROMANCE or gmw, whose members the model does not list."""
    names = stated if isinstance(stated, list) else _BETWEEN_CODES.split(stated or "")
    codes = [code for code in map(languages.from_code, names) if code and not languages.is_group(code)]
    return codes if len(codes) == len(names) else []


# Some OPUS-MT files hold an untrained lm_head.weight beside the table that it is tied to.
MARIAN = Family(spec_fields, text, bart.layers, bart.TABLES, has_stale_output=True)
