"""The line contract for a pretrained model, which knows no placeholders and cannot spell everything."""

import re

import pytest
from scripted import ScriptedEngine, subwords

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


def test_stand_ins_side_by_side_are_not_taken_for_a_lost_number():
    translation, read = translate("I see 1990 25 here.", lambda text: text.replace("1990", "1909"))
    assert (translation.text, read[1:]) == ("I see 1990 25 here.", ["I see 731 744 here."])


def test_if_it_loses_the_stand_in_too_the_sentence_is_cut():
    translation, _ = translate("A man sees 東京 near 25 dogs.", lambda text: re.sub(r"X?\d+", "", text).upper())
    assert (translation.text, translation.flags) == ("A MAN SEES 東京 NEAR 25 DOGS.", {"cut"})


def translate_between(source, target, line, reply):
    """With a tokenizer that spells everything."""
    engine = ScriptedEngine(reply, pretrained=True, source=source, target=target)
    engine.source = engine.target = subwords("raw")
    return Translator(engine).translate([line])[0], engine.read


@pytest.mark.parametrize(
    ("source", "target", "line", "reply"),
    [
        ("zh", "en", "会议将于3月5日下午3点举行。", "The meeting will be held at 3 p.m. on March 5."),
        ("en", "ko", "We meet on March 3.", "우리는 3월 3일에 만납니다."),
        ("vi", "en", "Tôi đến ngày 5 tháng 3.", "I come on March 5."),
        ("ja", "en", "人口は1400万人です。", "The population is 14 million."),
        ("ja", "en", "人口は1億2500万人です。", "The population is 125 million."),
        ("ko", "en", "인구는 5만 2천 명입니다.", "The population is 52,000."),
        ("en", "zh", "It has 1.5 million people in 20 towns.", "它有20个城镇，150万人。"),
        ("en", "hi", "It has 5 million people.", "इसमें 50 लाख लोग हैं।"),
        ("en", "hi", "It has 5 million people.", "इसमें 5 मिलियन लोग हैं।"),
        ("hi", "en", "इसमें 5 लाख लोग हैं।", "It has 5 lakh people."),
        ("en", "ja", "We meet on 3/5/2020.", "2020年3月5日に会います。"),
        ("en", "bn", "He was born in 1990.", "তিনি ১৯৯০ সালে জন্মগ্রহণ করেন।"),
        ("en", "fa", "He was born in 1990.", "او در سال ۱۹۹۰ متولد شد."),
        ("de", "en", "Wir sind von 15 bis 17:30 Uhr da.", "We are there from 3 to 5:30 p.m."),
        ("az", "en", "Mən bu gün məktəbə getmək istəyirəm.", "I want to go to school today."),
        ("ha", "en", "Ɗalibai ɗari sun karɓi kuɗi.", "A hundred students got money."),
        ("uz", "en", "Oʻzbekiston goʻzal mamlakat.", "Uzbekistan is a beautiful country."),
    ],
)
def test_a_right_translation_stands_however_its_languages_write(source, target, line, reply):
    assert translate_between(source, target, line, lambda _: reply) == (reply, [line])


@pytest.mark.parametrize(
    ("source", "target", "line", "wrong"),
    [
        ("zh", "en", "会议将于3月15日举行。", "The meeting will be held on March 5."),
        ("ja", "en", "人口は1億500万人です。", "The population is 150 million."),
        ("ja", "en", "人口は1400万人です。", "The population is 1400 million."),
        ("ja", "en", "人口は1400万人です。", "The population is 14 billion."),
        ("en", "bn", "He was born in 1990.", "তিনি ১৯৯১ সালে জন্মগ্রহণ করেন।"),
        ("de", "en", "Wir sind um 15 Uhr da.", "We are there at 3 a.m."),
        ("en", "de", "It has 150 people.", "Es hat 15 Leute."),
    ],
)
def test_a_wrong_number_does_not(source, target, line, wrong):
    assert translate_between(source, target, line, lambda text: wrong if text == line else text)[0] != wrong


def test_chinese_gets_back_the_wide_marks_that_a_tokenizer_has_lost():
    assert translate_between("en", "zh", "Hi, is 1,500 enough?", lambda _: "你好, 1,500够吗?")[0] == "你好，1,500够吗？"


def test_a_stand_in_is_found_in_any_digits():
    def reply(text):
        return "তিনি ৭৩১ সালে জন্মগ্রহণ করেন।" if "731" in text else "তিনি জন্মগ্রহণ করেন।"

    assert translate_between("en", "bn", "He was born in 1990.", reply)[0] == "তিনি 1990 সালে জন্মগ্রহণ করেন।"


@pytest.mark.parametrize("source", ["ru", "und"])
def test_a_model_that_needs_no_source_language_reads_every_script_that_it_can_spell(source):
    engine = ScriptedEngine(lambda _: "Der Hund sieht X1.", pretrained=True, source=source)
    subwords = Subwords.learn(["Собака видит кошку.", "Der Hund sieht X1."], 1000, [])
    engine.source = engine.target = SpellsNoChinese(subwords.model)
    assert Translator(engine).translate(["Собака видит 東京."]) == ["Der Hund sieht 東京."]
    assert engine.read == ["Собака видит X1."]
