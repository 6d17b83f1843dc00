"""M2M100, and NLLB, which is the same network with another tokenizer."""

import re

from nmt.config import build
from nmt.translation.convert import bart
from nmt.translation.convert.checkpoint import Checkpoint, Family, Text, mapped_side
from nmt.translation.model.prompts import UNDETERMINED, Prompts
from nmt.translation.model.spec import Spec

UNK = 3  # in every fairseq dictionary

_M2M100_TOKEN = re.compile(r"__([a-z]{2,3})__")
_NLLB_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")


def spec(checkpoint: Checkpoint) -> Spec:
    return build(Spec, bart.spec_fields(checkpoint.config) | {"pre_norm": True, "positions": "fairseq", "unk_id": UNK})


def text(checkpoint: Checkpoint, spec: Spec) -> Text:
    if checkpoint.has("vocab.json"):
        ids, codes = checkpoint.json("vocab.json"), _m2m100_languages(checkpoint)
        languages = {code: [id_] for id_, code in enumerate(codes, len(ids))}
        ids |= {f"__{code}__": id_ for code, (id_,) in languages.items()}
        side = mapped_side(checkpoint.file("sentencepiece.bpe.model").name, ids, spec.target_size)
    else:
        added = checkpoint.json("tokenizer.json")["added_tokens"]
        languages = {token["content"]: [token["id"]] for token in added if _NLLB_TOKEN.fullmatch(token["content"])}
        side = {"file": "tokenizer.json", "size": spec.target_size}
    prompts = Prompts(sources=languages, targets=languages, in_decoder=True)
    return Text({"source": side, "target": side}, prompts, UNDETERMINED, UNDETERMINED)


def _m2m100_languages(checkpoint: Checkpoint) -> list[str]:
    """Their ids follow vocab.json's, in the order in which the tokenizer's files list them."""
    listed = [checkpoint.json(name, optional=True) for name in ("special_tokens_map.json", "tokenizer_config.json")]
    return list(dict.fromkeys(_M2M100_TOKEN.findall(str(listed))))


M2M100 = Family(spec, bart.keys, text)
