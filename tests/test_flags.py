"""Saying when translating failed, and leaving alone what needs no translating."""

import math
from itertools import product

import pytest
from scripted import ScriptedEngine

from nmt.translation.inference.translator import Translator

GERMAN = "Meine Nachbarin gießt jeden Abend „ihre“ Blumen."
LONG = "A man sees a very big house on the hill near the sea, while the dog quickly finds a ball in the house."


def trace(line, reply=str.upper, **options):
    return Translator(ScriptedEngine(reply, **options)).trace([line])[0]


@pytest.mark.parametrize(
    ("line", "reply", "flags", "score"),
    [
        ("A man sees it.", str.upper, set(), -1),
        ("", str.upper, set(), 0),
        ("www.example.org", str.upper, set(), 0),
        ("• A man sees it.", str.upper, set(), -1),
        ("東京", str.upper, {"copied"}, -math.inf),
        ("A man sees it.", lambda _: "...", {"copied"}, -math.inf),
        ("A man sees the dog.", str, {"copied"}, -math.inf),
        ("A man sees it. 東京", str.upper, {"copied"}, -math.inf),
        (LONG, str.upper, {"cut"}, -1),
        ("I see 25 boxes.", lambda text: text.replace("⚀", "").upper(), {"cut"}, -1),
        ("A man sees a very big house on the hill near the sea.", lambda _: "Ein Mann.", {"short"}, -1),
        (GERMAN, str.upper, {"target-language"}, -math.inf),
    ],
)
def test_flags_and_scores(line, reply, flags, score):
    translation = trace(line, reply)
    assert (translation.flags, translation.score) == (flags, score)


def test_a_translation_of_the_right_length_beats_a_short_one():
    line = "A man sees a very big house on the hill near the sea."
    assert Translator(ScriptedEngine(lambda text: ["Ein Mann.", text.upper()])).translate([line], 2) == [line.upper()]


def test_a_run_on_line_keeps_its_end_though_the_model_stops_early():
    words = ["".join(letters) for letters in product("abcdefghik", repeat=4)][:1600]

    def tires(text):
        return text.upper() if len(text) < 100 else text[:30].upper()

    translation = trace(" ".join(words), tires, pretrained=True)
    assert (translation.text.lower().split(), translation.flags) == (words, {"cut"})


@pytest.fixture
def run(cli, monkeypatch):
    monkeypatch.setattr(Translator, "load", lambda *_, **__: Translator(ScriptedEngine(str.upper)))
    return lambda lines, *options: cli("translate", "--model", "scripted", *options, stdin="\n".join(lines) + "\n")


@pytest.mark.parametrize("options", [(), ("--n-best", "2")])
def test_flagged_lines_are_counted_and_listed(run, tmp_path, options):
    result = run(["A man sees it."] * 20 + ["東京", LONG, f"{LONG} 東京"], "--flags", tmp_path / "flags", *options)
    assert (tmp_path / "flags").read_text() == "21\tcopied\n22\tcut\n23\tcopied,cut\n"
    assert "3 of 23 (2 copied in whole or in part, 2 cut into parts)" in result.stderr


def test_a_good_file_gets_no_remark(run):
    assert run(["A man sees it.", "", "42"]).stderr == ""


def test_a_file_in_another_language_gets_a_warning(run):
    french = ["Ma voisine arrose ses fleurs tous les soirs.", "Nous avons mangé une pomme dans le jardin."]
    assert "mostly French, but the model translates from English" in run([*french, "A man sees it."]).stderr
    assert "mostly" not in run([*french, LONG, LONG]).stderr


@pytest.mark.parametrize(
    "german", ["Wann möchtest du beginnen?", "Tom bat Mary, ihren Mantel abzulegen.", "Ich fliege morgen nach Boston."]
)
def test_a_sentence_of_which_the_detector_is_unsure_is_translated(german):
    assert "target-language" not in trace(german, source="de", target="en").flags


def test_only_a_sentence_that_is_plainly_in_the_target_language_stays():
    assert trace(GERMAN).text == GERMAN
    assert trace("A man sees it. Das weiß ich leider nicht.").text == "A MAN SEES IT. Das weiß ich leider nicht."
    for english in ("She works at Deutsche Gesellschaft Zusammenarbeit.", 'He said "Ich habe heute keine Zeit".'):
        assert trace(english).text == english.upper()
    assert not trace("ICH HABE HEUTE LEIDER KEINE ZEIT FÜR DICH.", source="de-CH").flags  # one language on both sides
    assert not trace("Ich habe heute keine Zeit.", source="gsw").flags  # a relative that the detector lacks
