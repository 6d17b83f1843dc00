"""M2M100, and NLLB, which is the same network with another tokenizer."""

import re
from typing import Any

from nmt.translation.convert import bart
from nmt.translation.convert.checkpoint import Checkpoint, Family, Text
from nmt.translation.model.prompts import UNDETERMINED, Prompts
from nmt.translation.model.spec import Spec

UNK = 3  # in every fairseq dictionary
# M2M100's languages have the ids after vocab.json's, in this order. Its files need not list them.
LANGUAGES = {
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht "
        "hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl "
        "ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
    ),
    "wmt21": "en ha is ja cs ru zh de",
}

_NLLB_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")


def spec_fields(checkpoint: Checkpoint) -> dict[str, Any]:
    return bart.spec_fields(checkpoint.config) | {"pre_norm": True, "positions": "fairseq", "unk_id": UNK}


def text(checkpoint: Checkpoint, spec: Spec) -> Text:
    stated = checkpoint.json("tokenizer_config.json", optional=True)
    if stated.get("legacy_behaviour"):
        raise ValueError("its tokenizer's legacy_behaviour puts the language after the sentence")
    if checkpoint.has("vocab.json"):
        ids, codes = checkpoint.json("vocab.json"), LANGUAGES[stated.get("language_codes", "m2m100")].split()
        languages = {code: [id_] for id_, code in enumerate(codes, len(ids))}
        ids |= {f"__{code}__": id_ for code, (id_,) in languages.items()}
        side = checkpoint.mapped_side("sentencepiece.bpe.model", ids, spec.target_size)
    else:
        ids = checkpoint.tokenizer.get_vocab()
        languages = {code: [ids[code]] for code in sorted(filter(_NLLB_TOKEN.fullmatch, ids))}
        if not languages:
            raise ValueError("its tokenizer names no languages")
        side = checkpoint.json_side(spec.target_size)
    prompts = Prompts(sources=languages, targets=languages, in_decoder=True)
    return Text({"source": side, "target": side}, prompts, UNDETERMINED, UNDETERMINED)


M2M100 = Family(spec_fields, text, bart.layers, bart.TABLES)
