import subprocess
import sys

import pytest

from nmt.text import languages


@pytest.mark.parametrize(
    ("tag", "spellings"),
    [
        ("de", ["de", "DE", "deu", "ger", "deu_Latn", "German", "Deutsch", "allemand"]),
        ("en", ["eng", "eng_Latn", "English", "Englisch", "английский"]),
        ("sv", ["Swedish", "svenska"]),
        ("pt-BR", ["pt-br", "pt_BR", "Brazilian Portuguese", "Portuguese (Brazil)"]),
        ("zh-Hans", ["zh-hans", "zho_Hans", "cmn_Hans", "Simplified Chinese", "Chinese (Simplified)"]),
        ("hi", ["Hindi", "हिन्दी"]),
        ("es-419", ["es-419"]),
        (None, ["", "xx", "src", "tgt", "und", "source", "label", "de-en", "English is hard", "x-foo", "1", "ü"]),
    ],
)
def test_codes_and_names_have_one_standard_tag(tag, spellings):
    assert [languages.canonical(spelling) for spelling in spellings] == [tag] * len(spellings)


def test_one_language_in_many_spellings():
    assert all(languages.same_language("en", tag) for tag in ["EN", "eng", "en-US", "eng_Latn", "English"])
    assert languages.same_language("iw", "he")
    assert languages.same_language("src", "SRC")
    assert not languages.same_language("en", "de")
    assert not languages.same_language("xx", "yy")


@pytest.mark.parametrize(
    ("wanted", "tags", "matches"),
    [
        ("de", ["eng", "deu"], ["deu"]),
        ("pt_br", ["pt-BR", "pt-PT"], ["pt-BR"]),
        ("pt", ["pt-BR", "pt-PT"], ["pt-BR", "pt-PT"]),
        ("por", ["pt-BR", "pt"], ["pt"]),
        ("pt-PT", ["pt-BR"], []),
        ("zh-TW", ["zh-Hans", "zh-Hant"], ["zh-Hant"]),
        ("en-US", ["en"], ["en"]),
        ("src", ["src", "tgt"], ["src"]),
    ],
)
def test_varieties_are_told_apart(wanted, tags, matches):
    assert languages.best_matches(wanted, tags) == matches


@pytest.mark.parametrize(
    ("tag", "bare", "script", "name"),
    [
        ("deu", "de", "Latn", "German"),
        ("zh-tw", "zh", "Hant", "Chinese (Taiwan)"),
        ("tha_Thai", "th", "Thai", "Thai"),
        ("yue", "yue", "Hant", "Cantonese"),
        ("src", "src", None, "src"),
    ],
)
def test_what_a_tag_says(tag, bare, script, name):
    assert languages.bare_language(tag) == bare
    assert languages.likely_script(tag) == script
    assert languages.english_name(tag) == name


def test_a_two_letter_code_needs_no_library():
    program = "import sys, nmt.text.languages as l; print(l.bare_language('DE'), 'langcodes' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["de", "False"]


def test_the_script_tells_the_direction():
    tags = ["ar", "he", "fa", "arz_Arab", "pbt_Arab", "arb_Latn", "en", "src"]
    assert list(filter(languages.is_right_to_left, tags)) == tags[:5]
