import pytest

from nmt import Translator
from nmt.errors import UserError
from nmt.server.models import Models
from nmt.server.pairs import Pair, Pairs


def test_a_multilingual_model_serves_every_pair_from_one_copy(saved):
    folder, _ = saved("nllb")
    models = Models.load([folder], exact=True, device="cpu", beam=2)
    assert models.pairs[0] == ("en", "de") and ("en", "en") not in models.pairs
    first, other = models.translator(Pair("en", "de")), models.translator(Pair("de", "nb"))
    assert other.engine.backend is first.engine.backend
    alone = Translator.load(folder, exact=True, device="cpu", source="de", target="nb")
    assert other.engine.package.prefixes == alone.engine.package.prefixes != first.engine.package.prefixes
    assert other.translate(["Der Hund."]) == alone.translate(["Der Hund."], beam=2)


def test_languages_narrow_the_pairs_and_a_model_that_adds_none_is_refused(saved):
    folder, _ = saved("nllb")
    assert {target for _, target in Models.load([folder], exact=True, device="cpu", target="nb").pairs} == {"nb"}
    with pytest.raises(UserError, match="an earlier --model has its languages"):
        Models.load([folder, folder], exact=True, device="cpu")


@pytest.mark.parametrize(("given", "first"), [({"target": "en"}, ("de", "en")), ({"source": "de"}, ("de", "en"))])
def test_no_pair_is_of_one_language(saved, given, first):
    pairs = Models.load([saved("nllb")[0]], exact=True, device="cpu", **given).pairs
    assert pairs[0] == first and all(source != target for source, target in pairs)


@pytest.mark.parametrize(("asked", "served"), [("zh", "zh-Hans"), ("zh-TW", "zh-Hant"), ("zt", "zh-Hant")])
def test_chinese_means_the_script_that_it_means_on_the_command_line(asked, served):
    pairs = Pairs([Pair("zh", "en"), *(Pair("en", target) for target in ("zh", "zh-Hans", "zh-Hant"))])
    assert pairs.named("en", asked) == ("en", served) and pairs.named(asked, "en") == ("zh", "en")
