"""Amounts, ranges and times of day, around a model that repeats what it reads."""

import pytest
from scripted import ScriptedEngine

from nmt.translation.inference.translator import Translator


def translate(line, **options):
    engine = ScriptedEngine(str, "letters", **options)
    return Translator(engine).translate([line])[0], engine.read


@pytest.mark.parametrize("pretrained", [False, True], ids=["own", "pretrained"])
@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("1,500 € or 1,500-2,000 dollars", "1.500 € or 1.500-2.000 dollars"),
        ("$1,500–$2,000/month", "$1.500–$2.000/month"),
        ("12,345,678.9 and 1,00,000", "12.345.678,9 and 1.00.000"),
        ("USD1,500 and EUR 3.20 and 3.20 CHF", "USD1.500 and EUR 3,20 and 3,20 CHF"),
        ("US$9.99, £5.5m and -2.5%", "US$9,99, £5,5m and -2,5%"),
        ("2.5 mg, 3.5GB and .5 l", "2,5 mg, 3,5GB and 0,5 l"),
        ("37.5 °C at 1.5 km/h", "37,5 °C at 1,5 km/h"),
        ("1.5 to 2.5 million", "1,5 to 2,5 million"),
        ("a 2.5-hour trip with 4.5 stars", "a 2,5-hour trip with 4,5 stars"),
        ("a score of 7.5 and I paid 3.50 for", "a score of 7,5 and I paid 3,50 for"),
        ("paid at 10.30 for", None),
        ("0.75 or 1.125", "0,75 or 1,125"),
        ("9:20 p.m. on", "21:20 on"),
        ("12 a.m., 12:30 PM or 7.15am", "0:00, 12:30 or 7:15"),
        ("from 7 to 9 p.m. and 11-1pm", "from 19:00 to 21:00 and 11:00-13:00"),
        ("open 8-8 p.m. or 9 to 9 am on", "open 8:00-20:00 or 21:00 to 9:00 on"),
        ("May 5 and 6 p.m. on", "May 5 and 18:00 on"),
        ("hours:7-9pm on", "hours:19:00-21:00 on"),
        ("$5 until 9 pm or € 7 till 11 pm on", "$5 until 21:00 or € 7 till 23:00 on"),
        ("5/6 - 7 pm for #4 - 5 pm on", "5/6 - 19:00 for #4 - 17:00 on"),
        ("Room 4 - 3 pm or table 2 until 9 pm on", "Room 4 - 15:00 or table 2 until 21:00 on"),
        ("the hall 7:30-9 pm on", "the hall 19:30-21:00 on"),
        ("under 12 until 8 pm on", "under 12 until 20:00 on"),
        ("version 1.125 and sections 2.1 and 2.3 apply", None),
        ("Python 3.11 runs 0.85.x and v2.5", None),
        ("12.03.2024 at 10.30 in 3.11", None),
        ("192.168.100.200 or 1,2,3 or 00:01:07,100", None),
        ("example.org/1,500/2.5mg", None),
    ],
)
def test_english_numbers_for_a_german_reader(given, written, pretrained):
    assert translate(f"It is {given} now.", pretrained=pretrained)[0] == f"It is {written or given} now."


@pytest.mark.parametrize(
    ("source", "target", "given", "written"),
    [
        (
            "de",
            "en",
            "1.500,5 und 2,5 und 3.11 und 5 am 192.168.100.200",
            "1,500.5 und 2.5 und 3.11 und 5 am 192.168.100.200",
        ),
        ("eng", "fra_Latn", "1,500.5", "1\u202f500,5"),
        ("en", "de-CH", "1,500.5", "1'500.5"),
        ("en", "ja", "1,500.5", "1,500.5"),
        ("es", "en", "1.500 o 9 pm", "1,500 o 9 pm"),
    ],
)
def test_other_languages(source, target, given, written):
    assert translate(f"A man {given} b", source=source, target=target)[0] == f"A man {written} b"


@pytest.mark.parametrize("quantity", ["2.5 mg", "$328.40 USD", "EUR 5", "120 km/h", "9:20 p.m."])
def test_the_model_cannot_part_a_number_from_its_unit(quantity):
    assert translate(f"I see {quantity} here.")[1] == ["I see ⚀ here."]


def test_nor_can_a_cut():
    clauses = "A man sees a very big house on the hill at 9 p.m., while the dog quickly finds a ball in the house."
    assert "at 21:00, " in translate(clauses)[0]
    line = " ".join(["a man sees 2.5 mg at 9 p.m. and"] * 9)
    for start in range(0, 30, 2):
        assert translate("a " * start + line)[0].lower().count("2,5 mg at 21:00") == 9


@pytest.mark.parametrize(
    ("line", "written"), [("$328.40 USD", "$328,40 USD"), (" 1,500\u00a0€ ", " 1.500 € "), ("9 p.m.", "21:00.")]
)
def test_a_quantity_alone_needs_no_model(line, written):
    assert translate(line) == (written, [])


@pytest.mark.parametrize(
    ("source", "target", "given", "written"),
    [
        ("ja", "en", "1400万", "14 million"),
        ("ja", "de", "1億2500万", "125.000.000"),
        ("ja", "en", "1万2000", "12,000"),
        ("ja", "en", "1兆2,000億", "1.2 trillion"),
        ("zh", "en", "1.5万亿", "1.5 trillion"),
        ("zh", "en", "3~5万", "30,000~50,000"),
        ("ko", "en", "3천5백만", "35 million"),
        ("ko", "en", "5만 2천", "52,000"),
        ("hi", "en", "2.5 लाख", "250,000"),
        ("en", "zh", "$1.5 billion", "$15亿"),
        ("en", "ja", "5 to 10 million", "500万 to 1000万"),
        ("en", "ja", "500,000 to 1 million", "500,000 to 100万"),
        ("de", "ko", "2,5 Milliarden", "25억"),
        ("es", "zh", "3 mil millones", "30亿"),
        ("zh", "en", "100万千瓦", "1 million千瓦"),
        ("zh", "en", "2万一个月", "20,000一个月"),
        ("ko", "en", "100 만", "1 million"),
        ("en", "zh", "between 3 and 5 million", "between 300万 and 500万"),
        ("en", "zh", "May 5 and 20 million", "May 5 and 2000万"),
        ("fr", "zh", "1 500 millions", "15亿"),
        ("de", "zh", "3 bis 5 Millionen", "300万 bis 500万"),
        *(("ja", "en", "2025万博", None), ("ko", "en", "100 만큼", None), ("ja", "en", "999999999万億円", None)),
        ("ja", "en", "1234万5678", "12,345,678"),
        *(("zh", "ja", "1400万", None), ("ko", "en", "제5조 2항", None), ("zh", "en", "100兆", None)),
        *(("en", "de", "14 million", None), ("en", "zh", "14 thousand", None), ("en", "zh", "2 millionaires", None)),
    ],
)
def test_a_large_number_is_restated_for_a_language_that_counts_otherwise(source, target, given, written):
    text = f"A man sees {given} now."
    assert translate(text, source=source, target=target)[0] == text.replace(given, written or given)
