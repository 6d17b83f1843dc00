import pytest
from corpora import find, make_pairs, pairs_of, write_split

from nmt.errors import UserError


def folder_with(folder, names):
    for name in names.split():
        if name.endswith("/"):
            (folder / name).mkdir()
        else:
            (folder / name).write_text("one\teins\n")
    return folder


def names(corpus):
    return {split: " ".join(path.name for path in corpus.files(split)) for split in corpus.splits}


@pytest.mark.parametrize(
    "expected",
    [
        {
            "train": "train.en train.de",
            "public_test": "public_test.en public_test.de",
            "private_test": "private_test.en",
        },
        {"train": "train.en.gz train.de.gz", "valid": "val.en val.de", "public_test": "test_2016.en test_2016.de"},
        {"train": "Train.EN.txt Train.DE.txt", "valid": "dev_en.txt dev_de.txt"},
        {"train": "train.de-en.en train.de-en.de", "valid": "validation.de-en.en validation.de-en.de"},
        {"train": "train.src train.tgt"},
        {"train": "train.source train.target"},
        {"train": "train.en-US train.pt-BR"},
        {"train": "pairs.tsv", "valid": "valid.csv", "private_test": "private_test.en"},
    ],
    ids=lambda expected: expected["train"],
)
def test_the_usual_names_are_recognised(tmp_path, expected):
    clutter = " README.md LICENSE .DS_Store Thumbs.db private_test_translations.txt raw/"
    corpus = find(folder_with(tmp_path, " ".join(expected.values()) + clutter))
    assert names(corpus) == expected


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        ("train.en train.fr", {}, ("en", "fr")),
        ("train.en train.de", {"source": "DE"}, ("de", "en")),
        ("train.cs train.uk", {"target": "cs"}, ("uk", "cs")),
        ("train.en train.de train.fr", {"source": "fr", "target": "de"}, ("fr", "de")),
    ],
)
def test_any_language_pair(tmp_path, files, given, expected):
    corpus = find(folder_with(tmp_path, files), **given)
    assert (corpus.source, corpus.target) == expected
    assert names(corpus) == {"train": "train.{} train.{}".format(*expected)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("english.txt german.txt", r"cannot tell what these are: english\.txt, german\.txt"),
        ("train.en train.de train.xlsx", r"cannot tell what these are: train\.xlsx"),
        ("a.tsv b.tsv", r"cannot tell what these are: a\.tsv, b\.tsv"),
        ("corpus/", "cannot tell what these are: corpus/"),
        ("train.en", r"train\.en is in one language only"),
        ("train.cs train.uk", r"train\.cs, train\.uk: which .* --source cs --target uk"),
        ("train.en train.de train.fr", "which is to be translated into which"),
        ("train.en train.en.gz train.de", r"more than one train set: train\.de, train\.en, train\.en\.gz"),
        ("train.en train.de train.tsv", "more than one train set"),
        ("train.en train.de val.en val.de dev.en dev.de", "more than one valid set"),
        ("train.en train.de test.en", r"test\.en but no public_test\.de.*private_test\.en"),
        ("train.en train.de private_test.de", r"no private_test\.en"),
        ("private_test.en", "no training files"),
    ],
)
def test_unclear_files_are_listed_and_never_start_the_demonstration(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        find(default=folder_with(tmp_path, files))


def test_wrong_arguments_are_explained(tmp_path):
    with pytest.raises(UserError, match="no data here"):
        find(tmp_path)
    with pytest.raises(UserError, match="no such folder"):
        find(tmp_path / "typo")
    folder_with(tmp_path, "train.en train.de")
    with pytest.raises(UserError, match="one side of a corpus"):
        find(tmp_path / "train.en")
    with pytest.raises(UserError, match="none of these is in 'fr'"):
        find(tmp_path, source="fr")
    with pytest.raises(UserError, match="two different language codes"):
        find(tmp_path, source="en", target="en")


def test_sets_are_pooled_and_a_folder_without_training_files_supplies_validation(tmp_path):
    pairs = make_pairs(50)
    first, second = write_split(tmp_path / "a", pairs[:10]), write_split(tmp_path / "b", pairs[10:20])
    write_split(first, pairs[20:25], "valid")
    write_split(second, pairs[25:30], "dev")
    write_split(second, pairs[30:40], "test")
    pooled = find(first, second, first)
    assert (pooled.name, pairs_of(pooled), pairs_of(pooled, "valid")) == ("a + b", pairs[:20], pairs[20:30])
    chosen = find(write_split(tmp_path / "news", pairs[40:], "valid"), first, second)
    assert (pairs_of(chosen, "valid"), pairs_of(chosen, "public_test")) == (pairs[40:], pairs[30:40])


def test_the_fingerprint_follows_content_and_direction_but_not_place(tmp_path):
    pairs = make_pairs(5)
    here, there = write_split(tmp_path / "here", pairs), write_split(tmp_path / "there", pairs)
    assert find(here).fingerprint() == find(there).fingerprint() != find(here, source="de").fingerprint()
    write_split(there, pairs[::-1])
    assert find(here).fingerprint() != find(there).fingerprint()


@pytest.mark.parametrize(
    ("files", "given", "direction"),
    [
        ("train.eng_Latn train.deu_Latn", {}, ("eng_latn", "deu_latn")),
        ("train.eng train.deu", {}, ("eng", "deu")),
        ("train.deu train.eng", {"source": "de"}, ("de", "eng")),
        ("train.de train.en", {"source": "deu_Latn", "target": "en-US"}, ("deu_latn", "en-us")),
        ("train.en train.es-419.gz", {}, ("en", "es-419")),
        ("train.en train.zh-Hant-TW", {}, ("en", "zh-hant-tw")),
        ("train_en-US.txt train_pt-BR.txt", {}, ("en-us", "pt-br")),
        ("train_new_EN.txt train_new_DE.txt", {}, ("en", "de")),
        ("train_en.txt train_de_DE.txt", {}, ("en", "de")),
        ("train.english train.german", {}, ("en", "de")),
        ("train.en train.en-GB", {}, ("en", "en-gb")),
        ("train.en train.zh-Hant train.zh-Hans", {"source": "en", "target": "zh-TW"}, ("en", "zh-tw")),
    ],
)
def test_names_may_spell_a_language_in_any_way(tmp_path, files, given, direction):
    corpus = find(folder_with(tmp_path, files), **given)
    assert (corpus.source, corpus.target) == direction
    assert names(corpus) == {"train": " ".join(files.split()[:2])}


@pytest.mark.parametrize(
    ("files", "target", "message"),
    [
        ("train.en train.pt-BR train.pt-PT", "pt", "more than one train set"),
        ("train.en train.pt-BR", "pt-PT", r"no train\.pt-pt"),
        ("train.en train.de", "eng", r"no train\.eng"),
    ],
)
def test_no_file_is_taken_for_another_variety_or_for_both_sides(tmp_path, files, target, message):
    with pytest.raises(UserError, match=message):
        find(folder_with(tmp_path, files), source="en", target=target)


def test_a_private_test_set_for_the_other_direction_is_left_out(tmp_path, caplog):
    corpus = find(folder_with(tmp_path, "train.en train.de private_test.en"), source="de", target="en")
    assert names(corpus) == {"train": "train.de train.en"}
    assert "left out private_test.en" in caplog.text
