import json
import random
import re

import numpy as np
import pytest
import toy
from corpora import WORDS, make_pairs, prepared, write_split

from nmt.errors import UserError
from nmt.translation.data.alignment import find_shift
from nmt.translation.data.settings import DataSettings


def sentences(count):
    """Pairs whose lengths vary as those of real sentences do."""
    chance = random.Random(0)
    drawn = [chance.choices(list(WORDS), k=chance.randint(2, 20)) for _ in range(count)]
    return [(" ".join(words), " ".join(WORDS[word] for word in words)) for words in drawn]


PAIRS = sentences(2000)


def shifted(pairs, start, stop, offset):
    sources, targets = map(list, zip(*pairs, strict=True))
    targets[start:stop] = targets[start:stop][-offset:] + targets[start:stop][:-offset]
    return list(zip(sources, targets, strict=True))


def lengths(pairs):
    return np.array([(len(source), len(target)) for source, target in pairs])


@pytest.mark.parametrize("offset", [-30, -3, -1, 1, 2, 8])
@pytest.mark.parametrize(("start", "stop"), [(500, 1500), (0, 2000), (1700, 2000), (40, 190)])
def test_a_shift_is_found_where_it_is(start, stop, offset):
    shift = find_shift(lengths(shifted(PAIRS, start, stop, offset)))
    assert shift.offset == offset
    assert (shift.first, shift.last) == pytest.approx((start, stop), abs=15 + abs(offset))


def test_of_several_shifts_the_first_is_named():
    shift = find_shift(lengths(shifted(shifted(PAIRS, 300, 600, 1), 600, 2000, 2)))
    assert (shift.offset, shift.first) == (1, pytest.approx(300, abs=15))


@pytest.mark.parametrize(
    "pairs",
    [
        PAIRS,
        toy.pairs(2000),
        make_pairs(2000),
        sorted(PAIRS, key=lambda pair: len(pair[0])),
        PAIRS[:7] * 300,
        [("a", "b")] * 100,
        PAIRS[:1],
    ],
)
@pytest.mark.parametrize("wrong", [0, 0.05, 1])
def test_no_false_alarm_even_with_pairs_replaced_at_random(pairs, wrong):
    chance = random.Random(1)
    noisy = [(source, chance.choice(pairs)[1] if chance.random() < wrong else target) for source, target in pairs]
    assert find_shift(lengths(noisy)) is None
    assert find_shift(lengths(noisy)[:, ::-1]) is None


def test_preparing_stops_and_names_the_lines_unless_overruled(tmp_path):
    data = write_split(tmp_path / "data", shifted(PAIRS, 499, 1499, -1))
    with pytest.raises(UserError, match=r"train\.de: .* de lines stand 1 line too early") as refusal:
        prepared(data, tmp_path / "out")
    named = [int(line) for line in re.findall(r"about line (\d+)", str(refusal.value))]
    assert named == pytest.approx([500, 1499], abs=15)
    assert "--set check_alignment=false" in str(refusal.value)

    prepared(data, tmp_path / "out", check_alignment=False)
    assert "check_alignment" not in json.loads((tmp_path / "out" / "prepared.json").read_text())["recipe"]["settings"]
    assert prepared(data, tmp_path / "out").summary["pairs"] > 1700  # data that was prepared is reused unchecked


def test_a_short_stretch_of_a_large_corpus_is_only_named_and_hides_no_long_one(tmp_path, caplog):
    pairs = shifted(sentences(20_000), 1000, 1070, 1)
    prepared(write_split(tmp_path / "data", pairs), tmp_path / "out")
    assert "do little harm" in caplog.text
    assert find_shift(lengths(shifted(pairs, 5000, 6000, 2))).first == pytest.approx(5000, abs=15)


def test_a_validation_set_is_checked_too(tmp_path):
    data = write_split(tmp_path / "data", PAIRS[:100])
    write_split(data, shifted(PAIRS[100:500], 200, 400, 2), "valid")
    with pytest.raises(UserError, match=r"valid\.de: .* to the end, at line 400.* 2 lines too late"):
        prepared(data, tmp_path / "out")


def test_the_setting_is_no_part_of_the_name_of_a_studys_data():
    values = [30_000, False, None, 250, False, False, "utf-8"]
    assert list(DataSettings(check_alignment=False).recipe().values()) == values
