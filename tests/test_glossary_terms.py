"""Reading a glossary, and finding its terms."""

import pickle

import pytest

from nmt import Glossary, UserError
from nmt.translation.inference.glossary.plurals import plural

TERMS = {"dog": ("Köter",), "work permit": ("Arbeitserlaubnis",), "Acme": (None,)}


def load(tmp_path, text, name="terms.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Glossary.load(tmp_path / name, "en", "de")


def found(terms, text, language="en"):
    return {text[match.start : match.end]: match.targets[0] for match in Glossary(terms).find(text, language)}


@pytest.mark.parametrize(
    "text",
    [
        "dog\tKöter\nwork permit\tArbeitserlaubnis\nAcme\n",
        "Acme\ndog,Köter\n\n work permit , Arbeitserlaubnis \n",
        "# ours\ndog;Köter;\nwork permit;Arbeitserlaubnis;\nAcme;;\n;;\n",
        '"dog","Köter"\r\n"work permit","Arbeitserlaubnis"\r\n"Acme",""\r\n'.encode("utf-16"),
        "Our terms\nGerman|English|note\nKöter|dog|rude\nArbeitserlaubnis|work permit\n|Acme\n",
        "Term,Translation\ndog,Köter\nwork permit,Arbeitserlaubnis\nAcme,\n",
        "```\ndog,Köter\nwork\tpermit,Arbeitserlaubnis\nAcme,\n```\n",
        "1,dog,Köter\n2,work permit,Arbeitserlaubnis\n3,Acme,\n",
        "en,fr,de\ndog,chien,Köter\nwork permit,,Arbeitserlaubnis\ncat,chat,\nAcme,,\n",
        "source,target,Do not translate\ndog,Köter,no\nwork permit,Arbeitserlaubnis,\nAcme,Akme,x\n",
        "dog,Köter,EN,DE\ndog,chien,EN,FR\nwork permit,Arbeitserlaubnis,en,de\nAcme,,EN,DE\n",
        "sep=;\r\ndog;Köter\r\nwork permit;Arbeitserlaubnis\r\nAcme;(do not translate)\r\n",
        "| English | German |\n|:--- | ---|\n| dog | Köter |\n| work permit | Arbeitserlaubnis |\n| Acme | DNT |\n",
        "#\tde\ten\n1\tKöter\tdog\n2\tArbeitserlaubnis\twork permit\n3\t\tAcme\n",
        "English,German\ndog (noun),Köter (m)\n,\nEnglish,German\nwork permit,Arbeitserlaubnis (f.)\nAcme,\n",
        "en,de,Status\ndog,Hund,Forbidden\ndog,Köter,preferred\nwork permit,Arbeitserlaubnis,\nAcme,,\n",
        "en,de,DNT\ndog,Köter,n/a\nwork permit,Arbeitserlaubnis,\nAcme,Akme,✓\n",
        "source,target,DNT\ndog,Köter,Acme\nwork permit,Arbeitserlaubnis,\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert load(tmp_path, text).terms == TERMS


@pytest.mark.parametrize("heading", ["", "en\n", "Term\n", "Never translate\n"])
def test_one_column_is_never_translated(tmp_path, heading):
    glossary = load(tmp_path, f'{heading}Windows\n"Acme, Inc."\nApple Music\n')
    assert glossary.terms == dict.fromkeys(["Windows", "Acme, Inc.", "Apple Music"], (None,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "it has no terms"),
        ("en,de\n", "it has no terms"),
        ("en,fr\ndog,chien\n", ":1: the header names en, fr"),
        ("dog,Köter,chien\ncat,Katze,chat\n", "3 of its 3 columns hold text"),
        ("dog,Köter\ncat,Katze\nmouse,Maus,Ratte\n", ":3: 3 columns"),
        ("dog,Köter\n,Katze\nmouse,Maus\n", ":2: 'Katze' translates nothing"),
        ("en,de\ndog,Köter\ncat,-\n", ":3: '-' is no translation of 'cat'"),
        ("en,de\ndog,#N/A\n", ":2: '#N/A' is no translation of 'dog'"),
        ("dog,chien,EN,FR\n", "none of its rows ends in en and de"),
        ("dog = Köter\ncat = Katze\n", ":1: 'dog = Köter' is one column"),
        ("Windows\nAcme, Inc.\nLinux\n", ":2: is 'Acme, Inc.' one term"),
        ("die Rechnung,invoice\nnicht bezahlt,unpaid\nÜberweisung,transfer\nwährend,while\n", "is in de, not en"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


def test_a_spreadsheet_is_refused(tmp_path):
    with pytest.raises(UserError, match="Save it as CSV"):
        load(tmp_path, b"PK\x03\x04", "terms.xlsx")


def test_a_term_may_have_several_translations(tmp_path, caplog):
    assert load(tmp_path, "dog,Köter\ndog,Töle\ndog,Köter\n").terms == {"dog": ("Köter", "Töle")}
    assert "'dog' has several translations" in caplog.text


def test_a_cell_may_list_translations(tmp_path):
    assert load(tmp_path, 'en,de\ndog,Köter (m) / Töle (f)\ncat,"Katze; Kater"\n').terms == {
        "dog": ("Köter", "Töle"),
        "cat": ("Katze", "Kater"),
    }


@pytest.mark.parametrize(
    ("term", "translation"),
    [("on / off", "ein / aus"), ("point (f)", "Buchstabe (f)"), ("banned", "verboten"), ("n/a", "-"), ("hold", "keep")],
)
def test_what_only_looks_like_a_note_stays(tmp_path, term, translation):
    assert load(tmp_path, f"en,de\n{term},{translation}\n").terms == {term: (translation,)}


def test_the_longest_match_wins():
    terms = {"work": "1", "work permit": "2", "permit office door": "3", "door": "4"}
    assert found(terms, "A work permit, and work.") == {"work permit": "2", "work": "1"}
    assert found(terms, "The work permit office door") == {"work": "1", "permit office door": "3"}


@pytest.mark.parametrize(
    ("term", "form"),
    [
        *[("dog", form) for form in ("Dog", "dogs", "DOGS")],
        *[("city", "cities"), ("box", "boxes"), ("knife", "knives"), ("child", "Children"), ("analysis", "analyses")],
        *[("point of view", "points of view"), ("machine learning", "machine-learning"), ("PC", "PCs"), ("C++", "C++")],
    ],
)
def test_capitalised_and_plural_forms_match(term, form):
    assert found({term: "x"}, f"See ({form}) there.") == {form: "x"}


def test_other_words_do_not_match():
    terms = {"cat": "1", "universe": "2", "new": "3", "can": "4", "Turkey": "5", "IT": "6", "who": "7", "Apple": None}
    assert found(terms, "It can't scatter a university's news, a turkey, the WHO or an apple.") == {}
    assert found(terms, "Apple's cat") == {"Apple": "Apple", "cat": "1"}


def test_a_form_with_its_own_entry_takes_that():
    assert found({"arm": "Arm", "arms": "Waffen"}, "An arm, and Arms.") == {"arm": "Arm", "Arms": "Waffen"}


def test_capitals_mean_nothing_in_a_list_that_gives_all_terms_one():
    assert found({"Invoice": "Rechnung", "Dog": "Köter", "Word": None}, "an invoice, a word") == {"invoice": "Rechnung"}


def test_other_languages():
    assert found({"Haus": "house"}, "In den Häusern, nicht im Haushalt.", "de") == {"Häusern": "house"}
    assert found({"книга": "book"}, "Я читаю книгу.", "ru") == {"книгу": "book"}
    assert found({"猫": "cat", "黑猫": "black cat"}, "黑猫看见了猫。", "zh") == {"黑猫": "black cat", "猫": "cat"}


@pytest.mark.parametrize(
    ("language", "term", "text", "matches"),
    [
        ("hi", "किताब", "यह रही किताब।", ["किताब"]),
        ("ar", "ملف", "هل لديك ملف؟", ["ملف"]),
        ("es", "casa", "En este caso, dos casas.", ["casas"]),
        ("es", "interés", "Los intereses suben.", ["intereses"]),
        ("it", "problema", "Ho due problemi.", ["problemi"]),
        ("fr", "marche", "Les marchés.", []),
        ("it", "casa", "In due casi.", []),
        ("pt", "mão", "As mãos.", ["mãos"]),
        ("fr", "porte", "Le port a une porte.", ["porte"]),
        ("ja", "ファイル", "プロファイルを開く。", []),
        ("ja", "ファイル", "このファイルを開く。", ["ファイル"]),
    ],
)
def test_a_term_is_found_as_a_word_of_its_language(language, term, text, matches):
    assert list(found({term: "x"}, text, language)) == matches


def test_a_worker_indexes_a_glossary_once():
    sent = pickle.dumps(Glossary({"dog": "Köter", "Acme": None}))
    assert pickle.loads(sent) is pickle.loads(sent)
    assert pickle.loads(sent).terms == {"dog": ("Köter",), "Acme": (None,)}


@pytest.mark.parametrize(
    ("language", "pairs"),
    [
        ("de", "Rathaus/Rathäuser Vertrag/Verträge Beleg/Belege Firma/Firmen Rechnung/Rechnungen Köter/Köter"),
        ("de", "Mandant/Mandanten Dokument/Dokumente Antwort/Antworten Karre/Karren löschen/löscht senden/sendet"),
        ("en", "city/cities child/children box/boxes day/days"),
        ("fr", "journal/journaux prix/prix facture/factures"),
    ],
)
def test_plurals(language, pairs):
    expected = dict(pair.split("/") for pair in pairs.split())
    assert {word: plural(word, language) for word in expected} == expected
