import csv
import io

import pytest
from corpora import find, make_pairs, pairs_of, prepared, write_split

from nmt.errors import UserError

PAIRS = [
    ('"Stop," she said.', '"Halt", sagte sie.'),
    ("One; two, three.", "Eins; zwei, drei."),
    ('A 5" nail.', "Ein Fünf-Zoll-Nagel."),
    ('"Yes."', '"Ja."'),
    ('He said "no", twice.', 'Er sagte zweimal "nein".'),
    *make_pairs(30),
]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def joined(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


TABLES = {
    "plain tabs": joined(PAIRS),
    "spreadsheet tabs": saved(PAIRS, delimiter="\t"),
    "commas": saved(PAIRS),
    "semicolons": saved(PAIRS, delimiter=";"),
    "all quoted": saved(PAIRS, delimiter=";", quoting=csv.QUOTE_ALL),
    "header": saved([("English", "German"), *PAIRS]),
    "header with roles": joined([("source", "target"), *PAIRS]),
    "header in the other order": saved([("de-DE", "en-US"), *(pair[::-1] for pair in PAIRS)]),
    "title and header": saved([("Phrases, 2024", ""), (), ("Englisch", "Deutsch"), *PAIRS], delimiter=";"),
    "title alone": "My phrases\n\n" + joined(PAIRS),
    "separator hint": "sep=;\r\n" + saved(PAIRS, delimiter=";"),
    "empty rows": saved([*PAIRS[:3], (), ("", ""), *PAIRS[3:], ("", "")]),
    "empty columns": saved([("", *pair, "", "") for pair in PAIRS]),
    "attribution": joined((*pair, "CC-BY 2.0 (France) Attribution: example.org #1") for pair in PAIRS),
    "numbers": joined((str(n), source, str(n + 99), target) for n, (source, target) in enumerate(PAIRS)),
    "notes": saved([("", "en", "note", "de"), *((n, s, "seen" * (n % 2), t) for n, (s, t) in enumerate(PAIRS))]),
}


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_holds_the_same_pairs_however_it_is_saved(tmp_path, form, encoding):
    (tmp_path / "pairs.csv").write_bytes(TABLES[form].encode(encoding))
    assert pairs_of(find(tmp_path)) == PAIRS


def test_a_table_prepares_to_the_same_bytes_as_two_files(tmp_path):
    (tmp_path / "phrases.txt").write_text(TABLES["title and header"], encoding="utf-8-sig", newline="")
    from_table = prepared(tmp_path / "phrases.txt", tmp_path / "a")
    from_files = prepared(write_split(tmp_path / "files", PAIRS), tmp_path / "b")
    for name in ("source.spm", "target.spm", "train.source.ids", "train.target.ids", "valid.en", "valid.de"):
        assert (from_table.folder / name).read_bytes() == (from_files.folder / name).read_bytes()


def test_quotes_that_no_spreadsheet_would_have_written_are_text(tmp_path):
    (tmp_path / "train.tsv").write_text(joined([PAIRS[3], *PAIRS[5:]]), encoding="utf-16-le")
    assert pairs_of(find(tmp_path), encoding="utf-16le") == [PAIRS[3], *PAIRS[5:]]


def test_a_table_with_the_target_first_and_no_known_header_is_refused(tmp_path):
    rows = [("Mein Bruder repariert heute sein Fahrrad.", "My brother is mending his bicycle today.")] * 3
    (tmp_path / "train.tsv").write_text(joined([("Unsere Fassung", "Vom Kunden"), *rows]))
    with pytest.raises(UserError, match="is in de, not en"):
        prepared(tmp_path, tmp_path / "out")


def test_the_header_gives_the_languages(tmp_path):
    (tmp_path / "train.csv").write_text("French,English\nun chien,a dog\n")
    forwards, backwards = find(tmp_path), find(tmp_path, source="fr")
    assert (forwards.source, forwards.target, pairs_of(forwards)) == ("en", "fr", [("a dog", "un chien")])
    assert (backwards.source, backwards.target, pairs_of(backwards)) == ("fr", "en", [("un chien", "a dog")])


def test_without_a_header_the_first_column_is_the_source_and_a_note_says_so(tmp_path, caplog):
    caplog.set_level("INFO", "nmt")
    (tmp_path / "train.tsv").write_text(joined(PAIRS), encoding="utf-8")
    prepared(tmp_path / "train.tsv", tmp_path / "out")
    assert f"first column, with {PAIRS[0][0]!r}, is taken as en" in caplog.text


def test_a_cell_of_two_lines_is_one_sentence_and_line_numbers_stay_true(tmp_path):
    (tmp_path / "tabs.tsv").write_text('"A\nB."\tC.\nD.\tE.\nF.\tG.\n')
    assert pairs_of(find(tmp_path / "tabs.tsv")) == [("A\nB.", "C."), ("D.", "E."), ("F.", "G.")]
    (tmp_path / "train.csv").write_text(saved([("en", "de"), ("A\nB.", "C\nD."), ("Alone.", ""), *PAIRS]), newline="")
    result = prepared(tmp_path / "train.csv", tmp_path / "out")
    assert result.summary["pairs"] + result.summary["valid_pairs"] == len(PAIRS) + 1
    assert (result.folder / "dropped.tsv").read_text().endswith("train.csv\t5\tempty\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (joined((*pair, "a remark") for pair in PAIRS), "3 of its 3 columns hold text.*Add a header"),
        (saved(PAIRS) + "Well, yes.,Nun ja.\n", r"train\.csv:36: 3 columns, where the table has 2"),
        (saved(PAIRS) + '"Open,Offen\nShut,Zu\n', r"train\.csv:36: broken quoting"),
        ("A dog.\nA cat.\n", "no tab, semicolon or comma"),
        ("a,b\rc,d\re,f\r", "carriage returns alone"),
        ("a,b;c\nd,e;f\n", "both semicolons and commas"),
        ("en,fr,es\na,b,c\n", r"train\.csv:1: the header names en, fr, es"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_an_unclear_table_says_what_is_unclear(tmp_path, text, message):
    (tmp_path / "train.csv").write_text(text, encoding="utf-8", newline="")
    with pytest.raises(UserError, match=message):
        pairs_of(find(tmp_path))


def table_headed(folder, header, rows=PAIRS):
    (folder / "train.csv").write_text(f"{header}\n{saved(rows)}", encoding="utf-8", newline="")
    return folder


@pytest.mark.parametrize("given", [{}, {"source": "en"}])
@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("Swedish,English", "sv"),
        ("Svenska,Engelska", "sv"),
        ("zh-Hans,en", "zh"),
        ("es-419,en", "es"),
        ("deu_Latn,eng_Latn", "de"),
        ("ja,en", "ja"),
        ("id,en", "id"),
        ("is,en-GB", "is"),
        ("sentence_fi,sentence_en", "fi"),
        ("de_sent,en_sent", "de"),
        ("lang_de,lang_en", "de"),
        ("germanText,englishText", "de"),
        ("Source (de),Target (en)", "de"),
        ("German original,English translation", "de"),
        ("Portuguese (Brazil),English (formal)", "pt"),
    ],
)
def test_no_table_is_read_backwards(tmp_path, header, target, given):
    corpus = find(table_headed(tmp_path, header, [pair[::-1] for pair in PAIRS]), **given)
    assert (corpus.source, corpus.target, pairs_of(corpus)) == ("en", target, PAIRS)


@pytest.mark.parametrize(
    ("header", "given", "direction"),
    [
        ("en,pt-BR", {"target": "pt-br"}, ("en", "pt-br")),
        ("English,German", {"source": "eng", "target": "deu"}, ("eng", "deu")),
        ("pt-BR,pt-PT", {}, ("pt-br", "pt-pt")),
        ("en,en-GB", {}, ("en", "en-gb")),
        ("Chinese (Simplified),Chinese (Traditional)", {"target": "zh-TW"}, ("zh-hans", "zh-tw")),
        ("fra,spa", {}, ("fr", "es")),
        ("no,is", {"source": "no"}, ("no", "is")),
        ("en,xx", {"target": "xx"}, ("en", "xx")),
        ("Source text,Translation (MT)", {"source": "cs", "target": "uk"}, ("cs", "uk")),
    ],
)
def test_languages_are_kept_as_given_and_varieties_are_told_apart(tmp_path, header, given, direction):
    corpus = find(table_headed(tmp_path, header), **given)
    assert ((corpus.source, corpus.target), pairs_of(corpus)) == (direction, PAIRS)


@pytest.mark.parametrize("heading", ["id", "No", "cat", "mt"])
def test_a_column_of_keys_is_no_language(tmp_path, heading):
    corpus = find(table_headed(tmp_path, f"{heading},fr,en", [("k1", target, source) for source, target in PAIRS]))
    assert (corpus.target, pairs_of(corpus)) == ("fr", PAIRS)


def test_columns_may_say_which_language_the_source_is(tmp_path):
    rows = [("de", "en", target, source) for source, target in PAIRS]
    assert pairs_of(find(table_headed(tmp_path, "source_lang,target_lang,source,target", rows))) == PAIRS


@pytest.mark.parametrize("header", ["en,xx", "xx,en", "Elvish,English", "sv,other", "no,is", "to,zu", "foo,target"])
def test_an_unclear_header_is_refused(tmp_path, header):
    with pytest.raises(UserError, match=r"train\.csv:1: is .* a header or a pair"):
        pairs_of(find(table_headed(tmp_path, header)))


@pytest.mark.parametrize("first", [("Yes", "Ja"), ("no", "nein"), ("Hi", "Hallo"), ("German", "Deutsch")])
def test_words_that_are_codes_too_stay_pairs(tmp_path, first):
    words = [("to", "zu"), ("it", "es"), ("cat", "Katze"), ("dog", "Hund")]
    corpus = find(table_headed(tmp_path, ",".join(first), words))
    assert (corpus.source, corpus.target, pairs_of(corpus)) == ("en", "de", [first, *words])


def test_a_long_cell_is_read_and_the_limit_of_csv_is_left_alone(tmp_path):
    limit = csv.field_size_limit()
    rows = [*PAIRS, ("a" * (limit + 1), "b")]
    assert pairs_of(find(table_headed(tmp_path, "en,de", rows))) == rows
    assert csv.field_size_limit() == limit < 200_000
