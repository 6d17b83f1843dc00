import logging
import os
import unicodedata

import pytest
from corpora import find, make_pairs, prepared, trained_on, write_split

from nmt.errors import UserError
from nmt.translation.data import prepare as preparing
from nmt.translation.data.settings import DataSettings
from nmt.translation.data.survey import Status, Survey
from nmt.translation.model.tokenizer import all_pieces

PAIRS, VALID = make_pairs(1220)[:1200], make_pairs(1220)[1200:]


@pytest.fixture
def data(tmp_path):
    return write_split(tmp_path / "data", VALID, "valid")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def held_out(result, split="valid"):
    return list(zip(result.lines(split, "source"), result.lines(split, "target"), strict=True))


def dropped(result):
    return [tuple(line.split("\t")[1:]) for line in (result.folder / "dropped.tsv").read_text().splitlines()[1:]]


def test_every_pair_is_encoded_in_order_and_targets_keep_their_characters(data, out, monkeypatch):
    monkeypatch.setattr(preparing, "CHUNK_PAIRS", 70)
    special = [
        ("It is 2 m² … half.", "„Es ist 2 m² … ½ 5\u00a0%.“"),
        ("it &apos;s here .", "es ist &quot; da &quot; ."),
    ]
    write_split(data, [*PAIRS, *special])
    write_split(data, [("“Raw”  text",), ("",)], "private_test", ["en"])
    result = prepared(data, out)
    assert trained_on(result) == [*PAIRS, ("It is 2 m² ... half.", special[0][1]), special[1]]
    assert len(result.train[0]) == result.summary["pairs"] + result.summary["copying_pairs"] > len(PAIRS) + 2
    assert result.target.decode([result.valid[1][row] for row in range(20)]) == [target for _, target in VALID]
    assert held_out(result) == VALID
    assert result.lines("private_test", "source") == ["“Raw”  text", ""]
    assert result.lines("private_test", "target") is result.lines("public_test", "source") is None


def test_files_saved_in_other_ways_prepare_the_same(data, out):
    untidy = [
        (unicodedata.normalize("NFD", s).replace(" ", "\u00a0") + " \r", t.replace(" ", "\t") + "\r") for s, t in PAIRS
    ]
    assert trained_on(prepared(write_split(data, untidy, encoding="utf-16"), out)) == PAIRS


def test_dropped_pairs_are_listed_by_line(data, out, caplog):
    bad = [("", "Leer."), ("Blank.", " "), ("Bad \udcff.", "Kaputt."), ("dog " * 251, "Hund"), ("Long.", "x" * 5000)]
    write_split(data, [*PAIRS[:10], *bad, ("dog " * 250, "Hund " * 250), *PAIRS[10:]])
    result = prepared(data, out)
    assert dropped(result) == [
        ("11", "empty"),
        ("12", "empty"),
        ("13", "undecodable"),
        ("14", "too long"),
        ("15", "too long"),
    ]
    assert result.summary["pairs"] == len(trained_on(result)) == len(PAIRS) + 1
    assert max(side.lengths.max() for side in result.train) == 250
    assert "Dropped pairs: 2 empty, 1 undecodable, 2 too long" in caplog.text


def test_many_undecodable_pairs_are_the_wrong_encoding(data, out):
    write_split(data, [("Plain.", "Schlicht."), ("Green.", "Grün."), *PAIRS], encoding="cp1252")
    write_split(data, [("A dog.", "Ein Hund.")], "valid")
    with pytest.raises(UserError, match=r"train\.de:2 .*--encoding"):
        prepared(data, out)
    assert trained_on(prepared(data, out, encoding="windows-1252"))[1:] == [("Green.", "Grün."), *PAIRS]


def test_duplicates_and_unequal_pairs_are_reported_and_dropped_only_on_request(data, out, caplog):
    caplog.set_level(logging.INFO, "nmt")
    write_split(
        data, [*PAIRS, PAIRS[0], PAIRS[0], (PAIRS[0][0], PAIRS[1][1]), ("A long sentence, and more of it.", "@@")]
    )
    kept = prepared(data, out)
    assert (kept.summary["duplicates"], kept.summary["unequal"], kept.summary["pairs"]) == (2, 1, 1204)
    assert "Kept duplicate pairs: 2" in caplog.text
    assert "Kept unequal pairs: 1" in caplog.text
    filtered = prepared(data, out, drop_duplicates=True, drop_unequal=True)
    assert dropped(filtered) == [("1201", "duplicate"), ("1202", "duplicate"), ("1204", "unequal")]


def test_a_language_that_is_always_shorter_is_not_unequal(data, out):
    write_split(data, [(source * 3, "犬と猫の家" * 2) for source, _ in PAIRS])
    assert prepared(data, out).summary["unequal"] == 0


def test_test_sentences_in_training_are_counted(data, out, caplog):
    write_split(data, PAIRS)
    write_split(data, [PAIRS[3], (PAIRS[4][0].upper(), "Anders."), ("New.", "Neu.")], "test")
    assert prepared(data, out).summary["overlap"] == {"valid": 0, "public_test": 2}
    assert "2 of the public_test sentences also occur in training" in caplog.text


def test_validation_is_drawn_without_sharing_a_source_or_losing_a_pair(tmp_path):
    pairs = [*PAIRS[:500], *((source, "Anders.") for source, _ in PAIRS[:300]), *[("Yes.", "Ja.")] * 50]
    data = write_split(tmp_path / "data", pairs)
    result = prepared(data, tmp_path / "a")
    valid, train = held_out(result), trained_on(result)
    assert len(valid) == 85
    assert sorted(valid + train) == sorted(pairs)
    assert not {source for source, _ in valid} & {"Yes.", *(source for source, _ in train)}
    assert held_out(prepared(data, tmp_path / "b", vocab_size=350)) == valid


@pytest.mark.parametrize(("pairs", "size"), [(24_999, 2499), (25_000, 5000)])
def test_the_size_of_a_drawn_validation_set(tmp_path, pairs, size):
    corpus = find(write_split(tmp_path, [(f"s{n}", f"t{n}") for n in range(pairs)]))
    survey = Survey.take(corpus.splits["train"], DataSettings())
    survey.hold_out(None)
    assert len(survey.rows(Status.VALID)) == size
    assert survey.rows(Status.VALID).mean() == pytest.approx(pairs / 2, rel=0.05)


def test_valid_size_replaces_the_files_and_subwords_never_see_validation(data, out):
    pairs = [(f"{source} {chr(0x4E00 + n)}", target) for n, (source, target) in enumerate(PAIRS[:100])]
    result = prepared(write_split(data, pairs), out, valid_size=30, vocab_size=800)
    known = "".join(all_pieces(result.source))
    assert len(held_out(result)) == 30
    assert [pair for pair in pairs if pair[0][-1] not in known] == held_out(result)


def test_subwords_come_from_a_sample_of_a_large_corpus(data, out, monkeypatch):
    monkeypatch.setattr(preparing, "SAMPLE_CHARACTERS", 4000)
    pairs = [(f"{source} {chr(0x4E00 + n)}", target) for n, (source, target) in enumerate(PAIRS)]
    result = prepared(write_split(data, pairs), out, vocab_size=2000)
    known = "".join(all_pieces(result.source))
    sampled = [n for n, (source, _) in enumerate(pairs) if source[-1] in known]
    assert 30 < len(sampled) < 70
    assert max(sampled) > 1000
    assert trained_on(result) == pairs


def test_joint_and_given_vocabularies(data, out, caplog):
    caplog.set_level(logging.INFO, "nmt")
    joint = prepared(write_split(data, PAIRS), out, joint_vocab=True, vocab_size=30_000)
    assert joint.source.model == joint.target.model
    assert f"fills only {len(joint.source)} of 30,000" in caplog.text
    separate = prepared(data, out)
    given = preparing.prepare(find(data), DataSettings(vocab_size=400), out, joint.tokenizer)
    assert given.source.model == joint.source.model != separate.source.model
    assert trained_on(given) == PAIRS


def test_unchanged_data_is_not_encoded_again(data, out, monkeypatch):
    first = prepared(write_split(data, PAIRS), out)
    monkeypatch.setattr(preparing, "_build", lambda *_: pytest.fail("encoded again"))
    assert prepared(data, out).summary == first.summary


def test_no_cache_outlives_its_data(data, out):
    write_split(data, VALID, "test")
    prepared(write_split(data, PAIRS), out)
    (out / "notes.txt").write_text("mine")
    before = (data / "train.de").stat()
    edited = [(source, target.replace("Hund", "Mund")) for source, target in PAIRS]
    write_split(data, edited)
    os.utime(data / "train.de", ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and the same date
    assert trained_on(prepared(data, out)) == edited

    for path in data.glob("test.*"):
        path.unlink()
    assert prepared(data, out).lines("public_test", "source") is None
    assert not (out / "public_test.en").exists()
    (out / "train.target.ids").write_bytes(b"")
    assert trained_on(prepared(data, out)) == edited
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("pairs", "settings", "message"),
    [
        ([], {}, "no pair is left"),
        ([("", "")] * 5, {}, "no pair is left"),
        (PAIRS[:50], {"max_pieces": 4}, "no pair is left.*max_pieces=4"),
        (PAIRS[:50], {"valid_size": 50}, "50 usable pairs are too few to hold out 50"),
        (PAIRS[:1] * 50, {"valid_size": 5}, "every source sentence occurs more than 5 times"),
    ],
    ids=["no lines", "blank lines", "all too long", "all held out", "one sentence"],
)
def test_a_corpus_with_nothing_to_train_on_is_refused(data, out, pairs, settings, message):
    with pytest.raises(UserError, match=message):
        prepared(write_split(data, pairs), out, **settings)


def test_a_held_out_file_without_text_is_refused(data, out):
    write_split(write_split(data, PAIRS), [("A dog.", "")], "valid")
    with pytest.raises(UserError, match=r"valid\.de: there is no text"):
        prepared(data, out)


def test_the_corpus_folder_is_never_written_to(data):
    with pytest.raises(UserError, match="holds the corpus itself"):
        prepared(write_split(data, PAIRS), data)
