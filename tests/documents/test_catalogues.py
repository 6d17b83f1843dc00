"""PO files and JSON string tables, and the messages in both."""

import io
import json

import pytest
from babel.messages.pofile import read_po
from translators import HOSTILE, each_string, segments, translated

from nmt import UserError
from nmt.documents import read

TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.c:1
#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, no-wrap
#~ msgid "old"
#~ msgstr "alt"

#. a note
#| msgid "earlier"
msgctxt "menu"
msgid ""
"\033[1mopen \"it\"\a\n"
"now\n"
msgstr ""
"""
shout = each_string(lambda text: text.upper().replace("%D", "%d"))


def header(language, charset="UTF-8"):
    return f'msgid ""\nmsgstr "Language: {language}\\nContent-Type: text/plain; charset={charset}\\n"\n\n'


def catalogue(text):
    return read_po(io.BytesIO(text.encode() if isinstance(text, str) else text), abort_invalid=True)


def test_a_template_is_filled_and_marked_for_review():
    expected = (
        TEMPLATE.replace("Language: ", "Language: de")
        .replace("CHARSET", "UTF-8")
        .replace("INTEGER; plural=EXPRESSION", "2; plural=(n != 1)")
        .replace("#, c-format", "#, fuzzy, c-format")
        .replace('[0] ""', '[0] "ONE FILE"')
        .replace('[1] ""', '[1] "%d FILES"')
        .replace("#| msgid", "#, fuzzy\n#| msgid")
    )
    expected += '"\\033[1mOPEN \\"IT\\"\\a\\n"\n"NOW\\n"\n'
    assert translated(TEMPLATE, "a.pot", shout, target="de") == expected
    assert translated(TEMPLATE.replace("\n", "\r\n"), "a.pot", shout, target="de") == expected.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("target", "forms"), [("ja", ["%d FILES"]), ("de-CH", ["ONE FILE", "%d FILES"]), ("ru", ["%d FILES"] * 3)]
)
def test_plurals_are_the_targets(target, forms):
    """Russian's first form serves 21 too, so it needs the number."""
    result = catalogue(translated(TEMPLATE, "a.pot", shout, target=target))
    assert (result.locale_identifier, list(result["one file"].string)) == (target.replace("-", "_"), forms)


def test_translations_that_are_there_stay():
    entries = 'msgid "a"\nmsgstr "ä"\n\nmsgid "b"\nmsgid_plural "bs"\nmsgstr[0] "ö"\nmsgstr[1] ""\n'
    result = catalogue(translated((header("de_AT", "ISO-8859-1") + entries).encode("latin-1"), "a.po", target="de"))
    assert (result.locale_identifier, result.charset) == ("de_AT", "utf-8")
    assert [(each.string, each.fuzzy) for each in result if each.id] == [("ä", False), (("ö", "BS"), True)]
    with pytest.raises(UserError, match=r"a\.po:1: its translations are in fr"):
        read((header("fr") + entries).encode(), "a.po", target="de")


def test_a_catalogue_without_a_header_gets_one():
    result = catalogue(translated('msgid "café"\nmsgstr ""', "a.po", target="de"))
    assert (result.locale_identifier, result["café"].string, result["café"].fuzzy) == ("de", "CAFÉ", True)


@pytest.mark.parametrize(
    ("had", "target", "named"),
    [
        ("zh_TW", "zho_Hans", "zh_CN"),
        ("zh_TW", "zh", "zh_TW"),
        ("en", "kor_Hang", "ko"),
        ("de_AT", "deu_Latn", "de_AT"),
    ],
)
def test_the_header_names_the_targets_variety_as_gettext_does(had, target, named):
    text = f'msgid ""\nmsgstr "Language: {had}\\n"\n\nmsgid "one"\nmsgstr ""'
    assert f"Language: {named}\\n" in translated(text, "a.po", target=target)


def test_a_directive_that_the_model_adds_never_reaches_the_program(caplog):
    text = '#, c-format\nmsgid "all of %s"\nmsgstr ""'
    assert (
        catalogue(translated(text, "a.po", each_string(lambda _: "100% sicher %s")))["all of %s"].string == "all of %s"
    )
    assert "a.po:2: copied" in caplog.text


def test_what_the_model_writes_is_text():
    write = each_string(lambda _: HOSTILE)
    assert catalogue(translated('msgid "a"\nmsgstr ""', "a.po", write))["a"].string == HOSTILE
    assert json.loads(translated('["a"]', "a.json", write)) == [HOSTILE]


HELP = """Usage: tool [OPTION]...
Copy each of the files to the standard output, with a line
between them.  Nothing is changed.

  -a, --all        also copy the files whose names begin with
                     a full stop
  brief\tbe brief

    tool list --all
tool copy [<file>]
"""


def test_a_message_keeps_its_lines_and_columns():
    table = json.dumps([HELP])
    assert segments(table, "a.json") == [
        "Usage: tool [OPTION]...",
        "Copy each of the files to the standard output, with a line between them. Nothing is changed.",
        "also copy the files whose names begin with a full stop",
        "be brief",
    ]
    assert json.loads(translated(table, "a.json"))[0].lower() == HELP.lower().replace(".  ", ". ")


@pytest.mark.parametrize(
    ("label", "segment", "result"),
    [("_File", "File", "_Datei"), ("E&xit", "Exit", "&Datei"), ("Save ~as...", "Save as...", "D~atei")]
    + [(text, text, "Datei") for text in ("Tom & Ann", "AT&T", "Bad work_tree", "Call _exit")],
)
def test_an_accelerator_is_given_to_the_translation(label, segment, result):
    assert segments(json.dumps([label]), "a.json") == [segment]
    assert translated(json.dumps([label]), "a.json", each_string(lambda _: "Datei")) == json.dumps([result])


def test_only_the_messages_of_a_json_table_are_translated():
    text = """{ // a "comment"
      "@@locale": "LANGUAGE", "key": "one", "@key": {"description": "kept"}, "n": 1.50, "url": "\\/\\/",
      "key" : ["two", {"description": "three", "on": true}],
      "chrome": {"message": "four", "description": "kept", "placeholders": {"a": {"content": "kept"}}},
    }"""
    expected = text.replace("LANGUAGE", "pt_BR")
    for word in ("one", "two", "three", "four"):
        expected = expected.replace(f'"{word}"', f'"{word.upper()}"')
    assert translated(text.replace("LANGUAGE", "en"), "a.arb", target="pt-br") == expected


def test_settings_among_the_messages_stay():
    table = json.dumps(["img/a.png", "en-US", "menu.file.open", "YYYY-MM-DD", "MMM d, yyyy", "and/or", "My day"])
    assert segments(table, "a.json") == ["and/or", "My day"]


@pytest.mark.parametrize(
    "text",
    ["{n, plural,\n  one {A\n\ndog}\n\tother {a | b}\n}", 'See <a href="x"\n  id="y">it</a>.', "Run `a  b | c` now."],
)
def test_markup_in_a_message_stays_whole_with_its_spaces(text):
    assert segments(json.dumps([text]), "a.json") == [text]
    assert json.loads(translated(json.dumps([text]), "a.json")) == [text.upper()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no dog | one dog | {n} dogs", ["no dog", "one dog", "{n} dogs"]),
        ("One dog|Many dogs|[9,*] A pack", ["One dog", "Many dogs", "[9,*] A pack"]),
        ("Say (yes | no)", ["Say (yes | no)"]),
        ("Say yes|no", ["Say yes|no"]),
        ("$1 has $2 dogs for $10 or $2.50", ["{0} has {1} dogs for $10 or $2.50"]),
        ("translator-credits", []),
    ],
)
def test_a_messages_forms_and_numbered_arguments(text, expected):
    assert segments(json.dumps([text]), "a.json") == expected


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.po", '\nmsgid "open\nmsgstr ""', "a.po:2: this is not PO"),
        ("a.po", 'msgid "a"\nmsgid "b"\nmsgstr ""', "a.po:2: msgid cannot follow msgid"),
        ("a.po", 'msgid "a"\nmsgstr[0] ""', r"a.po:2: msgstr\[0\] cannot follow msgid"),
        ("a.po", '\nmsgid "a"\n', "a.po:2: this entry has no msgstr"),
        ("a.po", '\nmsgid "a\\q"\nmsgstr ""', "a.po:2: PO has no escape"),
        ("a.json", '{"a": "b"\n "c": "d"}', "a.json:2: this is not JSON"),
        ("a.json", "\n" + "[" * 201, "a.json:2: this is nested over the limit"),
    ],
)
def test_a_malformed_catalogue_is_an_error_with_its_line(name, text, fault):
    with pytest.raises(UserError, match=fault):
        read(text.encode(), name)
