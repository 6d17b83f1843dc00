"""What training observes and teaches for the guards."""

import pytest
from scripted import CORPORA, RAW

from nmt.translation.data.copying import teach
from nmt.translation.data.observing import observe
from nmt.translation.model.conventions import SYMBOLS


def test_observing_tells_corpora_apart():
    flags = ("cased", "tokenised", "escaped", "swaps_separators")
    found = {name: {flag for flag in flags if observe(pairs)[flag]} for name, pairs in CORPORA.items()}
    assert found == {
        "raw": {"cased"},
        "moses": {"cased", "tokenised", "escaped"},
        "letters": {"cased"},
        "lower": set(),
        "separators": {"cased", "swaps_separators"},
        "chinese": set(),
    }
    assert observe(RAW)["digit_words"] == {"2": "zwei"}


@pytest.mark.parametrize("pair", [RAW[2], RAW[5], CORPORA["moses"][3], CORPORA["chinese"][0]])
def test_teaching_puts_each_placeholder_once_on_both_sides(pair):
    lessons = [lesson for number in range(1600) if (lesson := teach(*pair, number))]
    assert len(lessons) == 100
    assert lessons[0] == teach(*pair, 0)
    for source, target in lessons:
        placeholders = [character for character in source if character in SYMBOLS]
        assert placeholders == list(SYMBOLS[: len(placeholders)]) != []
        assert sorted(character for character in target if character in SYMBOLS) == placeholders


def test_teaching_finds_a_number_in_a_script_without_spaces():
    assert teach("I was born in 1990.", "我于1990年出生。", 4) == ("I was born in ⚀.", "我于⚀年出生。")


def test_teaching_replaces_a_shared_number_first():
    lessons = {teach("Paris has 1,500.", "1.500 hat Paris.", number) for number in range(0, 100, 4)}
    assert {("Paris has ⚀.", "⚀ hat Paris."), ("⚀ has ⚁.", "⚁ hat ⚀.")} <= lessons
