"""The line contract for a pretrained model, which knows no placeholders and cannot spell everything."""

import re

import pytest
from scripted import ScriptedEngine

from nmt.text.subwords import Subwords
from nmt.translation.inference.translator import Translator


class SpellsNoChinese(Subwords):
    def encode(self, lines):
        return super().encode([re.sub("[^ -я]", "", line) for line in lines])


def translate(line, reply):
    engine = ScriptedEngine(reply, pretrained=True)
    return Translator(engine).trace([line])[0], engine.read


@pytest.mark.parametrize(
    ("line", "reply", "expected"),
    [
        ("It is 3.5 here.", "Es ist hier 3,5.", None),
        ("It costs $1,500.", "Es kostet 1.500 Dollar.", None),
        ("It costs $1,500.", "Es kostet 1 500 Dollar.", "Es kostet 1.500 Dollar."),
        ("It costs $1,500.50.", "Es kostet $1,500,50.", "Es kostet $1.500,50."),
        ("I see 1,500 dogs.", "Ich sehe 1,500 Hunde.", "Ich sehe 1.500 Hunde."),
        ("See section 4.2.", "Siehe Abschnitt 4,2.", "Siehe Abschnitt 4.2."),
        ("Come at 9 p.m.", "Komm um 21 Uhr.", None),
        ("Come on 03/25/2024.", "Komm am 25.3.2024.", None),
        ("I see twelve.", "Ich sehe 12.", None),
        ("ASK ann@example.org OF THE A380.", "Frag ann@example.org nach dem A380.", None),
        ("1 or 22 or 33 or 44 or 55 or 66.", "1, 22, 33, 44, 55 oder 66.", None),
    ],
)
def test_a_good_model_reads_the_real_text_once(line, reply, expected):
    translation, read = translate(line, lambda _: reply)
    assert (translation.text, translation.flags, read) == (expected or reply, set(), [line])


@pytest.mark.parametrize(
    "span", ["Łukasz", "São Tomé", "東京", "<", "😀", "👩\u200d🔧", "75 m²", "2½", "example.org/~ann"]
)
def test_what_it_cannot_spell_has_a_stand_in_at_once(span):
    translation, read = translate(f"A man sees {span} near X1 or 731.", str.upper)
    assert (translation.text, len(read)) == (f"A MAN SEES {span} NEAR X1 OR 731.", 1)


@pytest.mark.parametrize(
    ("span", "wrong", "written"),
    [
        ("1,500", "150", "1.500"),
        ("3.5 kg", "35 kg", "3,5 kg"),
        ("9:20 p.m.", "9:20 Uhr", "21:20"),
        ("12:30 a.m.", "12.30 Uhr", "0:30"),
        ("example.org/help", "example.org/hilfe", "example.org/help"),
        ("example.org", "example.org.de", "example.org"),
        ("A380", "A380 A380", "A380"),
    ],
)
def test_what_it_changes_gets_one_on_a_second_try(span, wrong, written):
    translation, read = translate(f"I see {span} here.", lambda text: text.replace(span, wrong))
    assert (translation.text, len(read)) == (f"I see {written} here.", 2)


def test_if_it_loses_the_stand_in_too_the_sentence_is_cut():
    translation, _ = translate("A man sees 東京 near 25 dogs.", lambda text: re.sub(r"X?\d+", "", text).upper())
    assert (translation.text, translation.flags) == ("A MAN SEES 東京 NEAR 25 DOGS.", {"cut"})


@pytest.mark.parametrize("source", ["ru", "und"])
def test_a_model_that_needs_no_source_language_reads_every_script_that_it_can_spell(source):
    engine = ScriptedEngine(lambda _: "Der Hund sieht X1.", pretrained=True, source=source)
    subwords = Subwords.learn(["Собака видит кошку.", "Der Hund sieht X1."], 1000, [])
    engine.source = engine.target = SpellsNoChinese(subwords.model)
    assert Translator(engine).translate(["Собака видит 東京."]) == ["Der Hund sieht 東京."]
    assert engine.read == ["Собака видит X1."]
