"""What holds for every format, and the command, the Python call and the training data on top of them."""

import gzip
import io
import json

import pytest
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from translators import each_string, segments, translated
from word import docx, packed, paragraph, parts, run

import nmt
from nmt import UserError
from nmt.documents import FORMATS, read
from nmt.translation.data.locate import locate

SAMPLES = {
    "text": "  A dog runs.\n\nThe café is open.",
    "html": "<p class=a>A <B>dog</B>\n runs.<p>The café is &#111;pen.",
    "markdown": "A __dog__\nruns.\n\n* The café is &#111;pen.\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nA <i>dog</i>\nruns.\n\n"
    "2\n00:00:02,000 --> 00:00:03,000\nThe café is open.\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\nA <i>dog</i>\nruns.\n\n00:02.000 --> 00:03.000\nThe café is &#111;pen.",
    "po": 'msgid "A dog runs."\nmsgstr ""\n\nmsgid ""\n"The café "\n"is open."\nmsgstr ""\n',
    "xliff": "<xliff><file source-language='en'><body>\n<trans-unit><source>A <g>dog</g> runs.</source></trans-unit>\n"
    "<trans-unit><source>The café is &#111;pen.</source></trans-unit></body></file></xliff>",
    "json": '{"a" : "A dog runs.",\n"b": "The café is \\u006fpen."}',
}
WORD = docx(paragraph(run("A "), run("dog", "<w:b/>"), run(" runs.")) + paragraph(run("The café is open.")))
SAVED = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


def name_of(format):
    return f"a{FORMATS[format].extensions[0]}"


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("format", FORMATS)
def test_however_it_was_saved_the_identity_gives_the_file_back(format, saved):
    data = WORD if format == "docx" else SAVED[saved](SAMPLES[format])
    assert segments(data, name_of(format))[1] == "The café is open."
    assert translated(data, name_of(format), list, target="de") == data


# The identity writes nothing anew. Here each segment has a dog, which is changed, and all else must come out as it was.
SPELT_AS_WE_DO = {
    "text": "  A dog runs. \n\n\tThe café dog",
    "html": "<!doctype html><title>A dog &amp; é</title>\n<p class=a>A <B>dog</B> &lt; <code>x  y</code>,<br>\n"
    'A dog<!-- c --> <a title=\'The "dog"\'>is <img alt="a dog"></a>\n<pre> x\n y</pre>',
    "markdown": '# A dog #\n\n> 1. A __dog__ a\\*b `x  y` [é](u "A dog") ![a dog](p)  \n>    A dog[^1] &lt;b\n\n'
    "| dog \\| | *a* dog |\n|-|-|\n\n[^1]: A <i>dog</i>\n\n```\nx\n```\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>A big dog\nand its café</i>\n\n"
    "2\n00:00:02,000 --> 00:00:03,000\n<i>are <b>here</b> with us.</i>\n- A dog?\n",
    "vtt": "WEBVTT\n\nid\n00:01.000 --> 00:02.000 align:start\n<v Ann>A <c.x>dog</c> &amp; <00:01.500>é\n",
    "json": '{"a" : "A \\"dog\\"\\n\\n  - é dog\\t\\\\", // c\n"b": ["_File dog", "$1 dog | a dog", 1.50]}',
}


def changing(old, new):
    def change(segment):
        result = each_string(lambda text: text.replace(old, new))(segment)
        assert result != segment
        return result

    return change


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("format", SPELT_AS_WE_DO)
def test_every_segment_is_written_anew_and_all_else_stays(format, saved):
    text, save = SPELT_AS_WE_DO[format], SAVED[saved]
    there = translated(save(text), name_of(format), changing("dog", "cat"))
    assert there == save(text.replace("dog", "cat"))
    assert translated(there, name_of(format), changing("cat", "dog")) == save(text)


@pytest.mark.parametrize("saved", SAVED)
def test_every_empty_translation_is_written_and_all_else_stays(saved):
    save, message = SAVED[saved], 'A <g id="1">dog</g> &amp; <x id="2"/> é'
    unit = "<xliff><file><body>\n<trans-unit>\n <source>{}</source>{}\n</trans-unit></body></file></xliff>"
    target = f'\n <target state="needs-review-translation" state-qualifier="mt-suggestion">{message}</target>'
    there = translated(save(unit.format(message, "")), "a.xlf", changing("dog", "cat"))
    assert there == save(unit.format(message, target.replace("dog", "cat")))

    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nPlural-Forms: nplurals=1; plural=0;\\n"\n\n'
    entry = header + '# c\n#,{} c-format\nmsgid "A \\"dog\\"\\t%s dog é\\n"\nmsgstr "{}"\n'
    there = translated(save(entry.format("", "")), "a.po", changing("dog", "cat"))
    expected = entry.format(" fuzzy,", 'A \\"cat\\"\\t%s cat é\\n')
    assert there == SAVED["clean" if saved == "utf-16" else saved](expected)


def test_every_run_is_written_anew_and_all_else_stays():
    def document(animal):
        link = f"<w:hyperlink>{run(f'{animal} &amp; é', '<w:i/>')}</w:hyperlink>"
        return docx(paragraph(run("A "), run("big", "<w:b/>"), run(" "), link, run(".")), header=paragraph(run(animal)))

    there = translated(document("dog"), "a.docx", changing("dog", "cat"))
    assert parts(there) == parts(document("cat"))
    assert parts(translated(there, "a.docx", changing("cat", "dog"))) == parts(document("dog"))


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"po", "xliff", "docx"}))
def test_a_segment_that_is_its_own_translation_keeps_its_bytes(format):
    data = SAVED["windows"](SAMPLES[format])
    document = read(data, name_of(format))
    there = document.write([document.segments[0], ["Other words."]])
    back = translated(there, name_of(format), each_string(lambda text: text.replace("Other words", "The café is open")))
    assert back == data.replace(b"&#111;", b"o").replace(b"\\u006f", b"o")
    assert segments(there, name_of(format)) == [segments(data, name_of(format))[0], "Other words."]


@pytest.mark.parametrize(
    ("name", "data", "fault"),
    [
        ("paper.txt", b"%PDF-1.7\n", "this is a PDF"),
        ("paper.html", b"{\\rtf1 text}", "this is an RTF file"),
        ("sheet", packed({"xl/workbook.xml": ""}), "this is a ZIP archive or an Office file"),
        ("text.en", packed({"mimetype": ""})[:38] + b"application/vnd.oasis", "this is an OpenDocument file"),
        ("locked.docx", b"\xd0\xcf\x11\xe0", "one with a password"),
        ("program", bytes(range(256)), "this is a binary file"),
        ("paper.tex", b"\\section{A}", "give --format text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_before_a_model_is_loaded(cli, tmp_path, name, data, fault):
    (tmp_path / name).write_bytes(data)
    result = cli("translate", tmp_path / name, "--model", tmp_path / "none", "--encoding", "windows-1252")
    assert (result.exit_code, result.stdout) == (2, "")
    assert fault in result.stderr


def test_a_file_over_the_limit_is_refused():
    with pytest.raises(UserError, match=r"a\.md: it is over the limit of 8 MB"):
        read(b" " * (FORMATS["markdown"].max_bytes + 1), "a.md")


@pytest.fixture(scope="module")
def translator(toy_model):
    return nmt.Translator.load(toy_model)


@pytest.fixture(scope="module")
def sentence(toy_data):
    return (toy_data / "train.en").read_text().split("\n")[0]


def test_the_command_translates_a_document(cli, toy_model, translator, sentence, tmp_path):
    page, output, flags = (tmp_path / name for name in ("page.HTML.gz", "out.html", "flags"))
    text = '<html lang="{}">\n<p>{}</p>\n<pre>{}</pre>\n<p>東京'
    page.write_bytes(gzip.compress(text.format("en", sentence, sentence).encode()))
    expected = text.format("de", translator.translate([sentence])[0], sentence)
    assert cli("translate", page, "--model", toy_model, "--output", output, "--flags", flags).stdout == ""
    assert (output.read_text(), flags.read_text()) == (expected, "4\tcopied\n")
    piped = cli("translate", "--model", toy_model, "--format", "html", stdin=gzip.decompress(page.read_bytes()))
    assert piped.stdout == expected


def test_python_translates_documents_and_text(translator, sentence, tmp_path):
    [translation] = translator.translate([sentence])
    (tmp_path / "a.json").write_text(json.dumps([sentence, sentence]))
    (tmp_path / "a.en").write_text(f"{sentence}\n東京")
    assert translator.translate_file(tmp_path / "a.json", tmp_path / "b.json") == {}
    assert translator.translate_file(str(tmp_path / "a.en"), str(tmp_path / "a.de")) == {2: {"copied"}}
    assert json.loads((tmp_path / "b.json").read_text()) == [translation] * 2
    assert (tmp_path / "a.de").read_text() == f"{translation}\n東京\n"
    with pytest.raises(UserError, match="would overwrite the input"):
        translator.translate_file(tmp_path / "a.json", tmp_path / "a.json")


def test_an_output_named_gz_is_gzipped(cli, toy_model, translator, sentence, tmp_path):
    (tmp_path / "a.en").write_text(sentence)
    cli("translate", tmp_path / "a.en", "--model", toy_model, "--output", tmp_path / "a.gz")
    translator.translate_file(tmp_path / "a.en", tmp_path / "b.gz")
    for name in ("a.gz", "b.gz"):
        assert gzip.decompress((tmp_path / name).read_bytes()).decode() == f"{translator.translate([sentence])[0]}\n"


def test_nothing_is_overwritten_by_mistake_or_in_part(cli, toy_model, tmp_path):
    text, link, output = tmp_path / "a.en", tmp_path / "link", tmp_path / "a.de"
    text.write_bytes(b"one\n\xff\n")
    link.symlink_to(text)
    output.write_text("earlier")
    for arguments, fault in [
        (["--output", link], "would overwrite the input"),
        (["--output", tmp_path / "new", "--flags", tmp_path / "new"], "--flags would overwrite"),
        (["--output", tmp_path / "no" / "a.de"], "a folder that exists"),
        (["--format", "pdf"], "There is no format 'pdf'"),
        (["--format", "md", "--n-best", 2], "take plain text, not markdown"),
        (["--output", output], "a.en:2: this is not utf-8"),
    ]:
        assert fault in cli("translate", text, "--model", toy_model, *arguments).stderr
    assert (text.read_bytes(), output.read_text()) == (b"one\n\xff\n", "earlier")
    assert sorted(tmp_path.iterdir()) == [output, text, link]


def test_a_pdf_on_standard_input_is_refused(cli, toy_model):
    assert "standard input: this is a PDF" in cli("translate", "--model", toy_model, stdin=b"%PDF-1.4\n").stderr


CATALOGUE = r"""msgid ""
msgstr "Language: fr\nContent-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=n>1;\n"

msgid "%d dog"
msgid_plural "%d dogs"
msgstr[0] "%d chien"
msgstr[1] "%d chiens"

msgid "_Two\n"
msgstr ""

msgctxt "menu"
msgid "_Write"
msgstr "É_crire"

#, fuzzy
msgid "cat"
msgstr "chapeau"
"""
PAIRS = [("%d dog", "%d chien"), ("%d dogs", "%d chiens"), ("Write", "Écrire")]


def pairs(path, source=None, target=None):
    corpus = locate([path], [], source, target, path)
    [part] = corpus.splits["train"]
    part.check("utf-8")
    return corpus.source, corpus.target, [row[1:] for row in part.rows("utf-8")]


def test_catalogues_are_training_data(tmp_path):
    (tmp_path / "fr.po").write_text(CATALOGUE)
    with (tmp_path / "fr.mo").open("wb") as file:
        write_mo(file, read_po(io.StringIO(CATALOGUE)))
    for path in (tmp_path / "fr.po", tmp_path / "fr.mo"):
        assert pairs(path) == ("en", "fr", PAIRS)
        assert pairs(path, "fr") == ("fr", "en", [pair[::-1] for pair in PAIRS])
        with pytest.raises(UserError, match="it translates from en to fr, not between en and de"):
            pairs(path, "en", "de")


def test_xliff_is_training_data(tmp_path):
    unit = "<trans-unit><source>{}</source><target state='{}'>{}</target></trans-unit>"
    units = unit.format("A <g>big</g><x/>dog", "final", "Ein Hund") + unit.format("b", "needs-review-translation", "c")
    text = f"<xliff><file source-language='en-US' target-language='de-DE'><body>{units}</body></file></xliff>"
    (tmp_path / "train.xlf").write_text(text)
    assert pairs(tmp_path) == ("en", "de", [("A big dog", "Ein Hund")])


def test_a_side_of_a_corpus_is_not_taken_for_a_catalogue(tmp_path):
    (tmp_path / "train.en").write_text("A dog\n")
    (tmp_path / "train.mo").write_text("Un câine\n")
    assert pairs(tmp_path) == ("en", "mo", [("A dog", "Un câine")])
