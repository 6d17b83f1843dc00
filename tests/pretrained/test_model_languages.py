"""From --source and --target to a model's own tokens, however it states its languages."""

import json

import pytest
from tiny import edit_json

from nmt.errors import UserError
from nmt.translation.convert import m2m100
from nmt.translation.convert.checkpoint import Checkpoint
from nmt.translation.convert.importing import describe

CHINESE = ["cmn", "yue", "cmn_Hant", "cmn_Hans", "yue_Hans"]
ROMANCE = ["fr", "es", "pt", "pt_BR", "pt_br", "pt_PT"]


@pytest.fixture
def opus(copy_of, tmp_path):
    """The manifest of a Marian model that states these languages and has these tokens."""

    def manifest(source, target, tokens):
        folder = copy_of("marian")
        edit_json(folder / "tokenizer_config.json", source_lang=source, target_lang=target)
        pieces = list(json.loads((folder / "vocab.json").read_text()))
        pieces[2 : 2 + len(tokens)] = [f">>{token}<<" for token in tokens]
        (folder / "vocab.json").write_text(json.dumps({piece: id_ for id_, piece in enumerate(pieces)}))
        return describe(Checkpoint(folder), "opus", tmp_path)

    return manifest


@pytest.mark.parametrize(
    ("stated", "tokens", "given", "chosen"),
    [
        (("en", "de"), [], (None, None), ("en", "de")),
        (("eng", "deu"), [], ("English", "de-AT"), ("en", "de")),
        ((None, None), [], (None, None), ("und", "und")),
        ((None, None), [], ("French", "pt_br"), ("fr", "pt-BR")),
        (("en", "jap"), [], ("en", "ja"), ("en", "ja")),
        (("eng", "zho"), CHINESE, (None, None), ("en", "cmn_Hans")),
        (("eng", "zho"), CHINESE, ("en", "zh"), ("en", "cmn_Hans")),
        (("eng", "zho"), CHINESE, ("en", "zh-CN"), ("en", "cmn_Hans")),
        (("eng", "zho"), CHINESE, ("en", "zh-TW"), ("en", "cmn_Hant")),
        (("eng", "zho"), CHINESE, ("en", "cmn"), ("en", "cmn")),
        (("en", "ar"), ["ara", "arb", "ara_Latn", "arz"], (None, None), ("en", "ara")),
        (("en", "ROMANCE"), ROMANCE, (None, "pt-BR"), ("en", "pt_BR")),
        (("en", "ROMANCE"), ROMANCE, (None, "Portuguese"), ("en", "pt")),
        (("en", "pt"), ["pob", "por"], (None, "pt-BR"), ("en", "pob")),
        (("en", "pt"), ["pob", "por"], (None, "pt"), ("en", "por")),
        (("eng", "ron"), ["mol", "ron"], (None, "ro"), ("en", "ron")),
        (("eng", "zls"), ["hrv", "slv", "srp_Cyrl", "srp_Latn"], ("en", "sr"), ("en", "srp_Cyrl")),
        (("eng", "zls"), ["hrv", "slv", "srp_Cyrl", "srp_Latn"], ("en", "hr"), ("en", "hrv")),
        (("eng", "gmq"), ["dan", "nno", "nob", "nob_Hebr"], ("en", "nb"), ("en", "nob")),
        (("en", "tl"), [], ("en", "Tagalog"), ("en", "fil")),
        (("ROMANCE", "en"), [], (None, None), ("und", "en")),
        (("gmw", "gmw"), ["deu", "nld"], ("af", "nl"), ("af", "nld")),
        (("mul", "eng"), ["eng"], (None, None), ("und", "eng")),
        (("cat+oci+spa", "en"), [], ("es", None), ("es", "en")),
        (("cat_oci_spa", "en"), [], ("es", None), ("es", "en")),
        ((["fr", "es"], ["en"]), [], (None, None), ("und", "en")),
    ],
)
def test_opus_mt_takes_the_language_that_is_meant(opus, stated, tokens, given, chosen):
    manifest = opus(*stated, tokens).for_languages(*given)
    assert (manifest.source, manifest.target) == chosen
    assert manifest.prefixes == ([2 + tokens.index(chosen[1])] if tokens else [], [])


@pytest.mark.parametrize(
    ("stated", "tokens", "given", "message"),
    [
        (("en", "de"), [], ("de", "en"), "--source de: .* Choose among: en."),
        (("fr+es", "en"), [], ("it", None), "--source it: .* Choose among: es, fr."),
        (("en", "ROMANCE"), ROMANCE, (None, None), "give --target: es, fr, pt"),
        (("en", "ms"), ["ind", "min"], (None, None), "give --target: ind, min"),
        (("en", "ROMANCE"), ["pt_BR", "pt_PT", "fr"], (None, "pt"), "more than one .* pt_BR, pt_PT.$"),
        (("en", "ROMANCE"), ROMANCE, (None, "no such"), "--target no such: .* Choose among: es"),
    ],
)
def test_a_language_that_it_lacks_or_must_be_told_is_an_error(opus, stated, tokens, given, message):
    with pytest.raises(UserError, match=message):
        opus(*stated, tokens).for_languages(*given)


def test_nllb_takes_a_language_in_its_usual_script_and_suggests_near_ones(saved, tmp_path):
    nllb = describe(Checkpoint(saved("nllb")[0]), "nllb", tmp_path)
    chosen = [nllb.for_languages("en", code).target for code in ("ar", "zh", "zh-TW", "nb", "arb_Latn")]
    assert chosen == ["arb_Arab", "zho_Hans", "zho_Hant", "nob_Latn", "arb_Latn"]
    with pytest.raises(UserError, match=r"Choose among: nno_Latn, nob_Latn\.$"):
        nllb.for_languages("en", "no")
    with pytest.raises(UserError, match="give --source"):
        nllb.for_languages(None, "de")


def test_m2m100_has_the_languages_of_its_tokenizer_in_their_order():
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

    assert {name: codes.split() for name, codes in m2m100.LANGUAGES.items()} == FAIRSEQ_LANGUAGE_CODES
