import pytest
from corpora import make_pairs
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt.errors import UserError
from nmt.text.subwords import BOS, EOS, PAD, UNK, Subwords

TEXT = [target for _, target in make_pairs(300)]


@pytest.fixture(scope="module")
def subwords():
    return Subwords.learn(TEXT, 400, ["⚀"])


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(line=st.text(st.characters(codec="utf-8", exclude_characters="\ufdd0")))
@example("„Groß“ … 3 m² ½ ﬁ")
@example("  two  spaces\tand a\u00a0gap ")
@example("<unk> <s> </s> <pad> <0x41> ⁇ ▁ \ufffd")
@example("gru\u0308n Łukasz 東京 🙂 &apos;s")
def test_any_text_round_trips_without_special_pieces(subwords, line):
    [ids] = subwords.encode([line])
    assert not {PAD, UNK, BOS, EOS} & set(ids)
    assert subwords.decode([ids]) == [line]
    lines = [line, f"Der {line} Hund ⚀ {line}", *TEXT[:3]] * 40  # few lines are encoded whole
    assert subwords.encode_by_word(lines) == subwords.encode(lines)


def test_learning_is_quiet_and_repeatable(subwords, capfd):
    assert Subwords.learn(TEXT, 400, ["⚀"]).model == subwords.model
    assert capfd.readouterr() == ("", "")


def test_pieces_are_words_symbols_and_digits(subwords):
    assert subwords.pieces([PAD, UNK, BOS, EOS]) == ["<pad>", "<unk>", "<s>", "</s>"]
    assert subwords.pieces(subwords.encode(["Hund⚀"])[0]) == ["▁Hund", "⚀"]
    numbers = Subwords.learn(["in 2024"] * 50, 400)
    assert numbers.pieces(numbers.encode(["in 2024"])[0]) == ["▁in", "▁", "2", "0", "2", "4"]


def test_many_lines_encode_as_they_do_alone(subwords):
    assert subwords.encode(TEXT * 10) == [subwords.encode([line])[0] for line in TEXT] * 10
    assert subwords.encode([]) == subwords.decode([]) == []


def test_a_size_that_the_text_cannot_fill_or_that_cannot_hold_it():
    assert 300 < len(Subwords.learn(TEXT, 30_000)) < 1000
    with pytest.raises(UserError, match="vocab_size=265 is too small"):
        Subwords.learn(TEXT, 265)


@pytest.mark.parametrize("keep", [0, 100])
def test_saved_models_load_and_damaged_ones_do_not(subwords, tmp_path, keep):
    path = tmp_path / "target.spm"
    subwords.save(path)
    assert Subwords.load(path).encode(TEXT) == subwords.encode(TEXT)
    path.write_bytes(subwords.model[:keep])
    with pytest.raises(UserError, match=r"target\.spm: .*damaged"):
        Subwords.load(path)
