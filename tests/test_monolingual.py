"""A monolingual file's language is told by its name or its text, and never guessed."""

import gzip

import pytest

from nmt.errors import UserError
from nmt.translation.data.monolingual import Monolingual

ENGLISH = "The children are playing with their dog in the garden.\nWe would like to know when the next train leaves.\n"
GERMAN = "Die Kinder spielen mit ihrem Hund im Garten.\nWir möchten wissen, wann der nächste Zug fährt.\n"
FRENCH = "Les enfants jouent avec leur chien dans le jardin.\nNous voudrions savoir quand part le prochain train.\n"
NEITHER = "Xq zzv.\n"


def find(path, text, languages=("en", "de"), encoding="utf-8"):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode(encoding))
    return Monolingual.find(path, *languages, encoding)


@pytest.mark.parametrize(
    "name",
    ["news.de", "NEWS.DE.txt", "europarl.en-de.de", "news.2020.de.shuffled.gz", "deu_wiki.txt", "German.txt", "de"],
)
def test_the_name_tells(tmp_path, name):
    assert find(tmp_path / name, NEITHER).is_target
    assert not find(tmp_path / name, NEITHER, ("de", "en")).is_target


@pytest.mark.parametrize("name", ["text.txt", "en-de.more.txt", "part.aa"])
def test_the_text_tells(tmp_path, name):
    assert find(tmp_path / name, GERMAN).is_target
    assert not find(tmp_path / name, ENGLISH).is_target


def test_sides_that_are_no_languages_go_by_the_name(tmp_path):
    assert find(tmp_path / "more.tgt", GERMAN, ("src", "tgt")).is_target
    with pytest.raises(UserError, match=r"end its name in \.src or \.tgt"):
        find(tmp_path / "more.txt", GERMAN, ("src", "tgt"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("text.txt", NEITHER, "cannot tell that this is all English or all German"),
        ("text.txt", ENGLISH + GERMAN, "cannot tell"),
        ("news.de", ENGLISH, "its name says German, but the text seems to be English"),
        ("news.de", FRENCH, "seems to be French"),
        ("news.de", "\n \n", "there is no text"),
        ("news.de", "1\tEin Hund.\n2\tEine Katze.\n", "columns or markup"),
        ("news.de", '{"text": "Ein Hund."}\n', "columns or markup"),
        ("news.de.csv", "1,Ein Hund.\n", "columns or markup"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        find(tmp_path / name, text)


def test_lines_keep_their_numbers_in_any_encoding(tmp_path):
    found = find(tmp_path / "text.txt", "\n" + GERMAN.replace("\n", "\r\n"), encoding="windows-1252")
    assert [line[1:] for line in found.lines("windows-1252")] == list(enumerate(GERMAN.splitlines(), 2))
