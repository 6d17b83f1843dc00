import pytest
from translators import backwards, each_string, segments, translated
from word import docx, packed, paragraph, parts, run

from nmt import UserError
from nmt.documents import read

BOLD, LARGE = "<w:b/>", '<w:sz w:val="40"/>'
TAB, BOOKMARK = "<w:r><w:tab/></w:r>", '<w:bookmarkStart w:id="0"/><w:bookmarkEnd w:id="0"/>'
DELETED = '<w:del w:id="1"><w:r><w:delText>old</w:delText></w:r></w:del>'


def mark(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def field(instruction, *shown, end=True):
    code = f"<w:r><w:instrText> {instruction} </w:instrText></w:r>"
    return mark("begin") + code + mark("separate") + "".join(shown) + (mark("end") if end else "")


def link(*content):
    return f'<w:hyperlink w:anchor="a">{"".join(content)}</w:hyperlink>'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([run("A spl"), "<w:proofErr/>", run("it wo", "<w:lang/>"), BOOKMARK, run("rd too")], ["A split word|0|1 too"]),
        ([run("A ", LARGE), run("very ", BOLD + LARGE), run("long part", BOLD + LARGE)], ["A [0very long part0]"]),
        (
            [run("See "), link(run("this")), run(" on page "), field("PAGEREF a", run("two"))],
            ["See [0this0] on page {1}"],
        ),
        ([run("A "), run("big", BOLD), run(" "), run("dog")], ["A [0big0] dog"]),
        ([run("See "), field('HYPERLINK "x"', run("this")), run(".")], ["See [0this0]."]),
        ([run("The "), DELETED, f"<w:ins>{run('new')}</w:ins>", run(" way")], ["The |0[1new1] way"]),
        ([field("TOC", link(run("1"), TAB, run("Start"), TAB, field("PAGEREF a", run("2"))), end=False)], ["Start"]),
        ([run("Run "), run("ls", '<w:rStyle w:val="VerbatimChar"/>'), run("hidden", "<w:vanish/>")], ["Run {0}"]),
        (['<w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>', run("ls")], []),
        ([f"<w:sdt><w:sdtPr/><w:sdtContent>{run('Name')}</w:sdtContent></w:sdt>"], ["Name"]),
        (["<w:r><w:t>One</w:t><w:br/><w:t>Two</w:t><w:noBreakHyphen/><w:t>way</w:t></w:r>"], ["One", "Two-way"]),
    ],
)
def test_runs_are_joined_into_sentences(content, expected):
    assert segments(docx(paragraph(*content)), "a.docx") == expected


def test_every_part_with_text_is_translated_and_the_others_are_copied():
    def document(change):
        box = f'<w:r><w:drawing><docPr descr="{change("pic")}"/>{paragraph(run(change("box")))}</w:drawing></w:r>'
        cell = f"<w:tbl><w:tr><w:tc>{paragraph(run(change('cell')))}</w:tc></w:tr></w:tbl>"
        others = {name: paragraph(run(change(name))) for name in ("header", "footer", "footnotes", "comments")}
        return docx(paragraph(run(change("see "), BOLD), box, TAB, run("1")) + paragraph(box) + cell, **others)

    assert parts(translated(document(str), "a.docx")) == parts(document(str.upper))


def test_formats_links_and_fields_follow_their_words():
    page, style = field("PAGE", run("1")), '<w:pPr><w:pStyle w:val="Title"/></w:pPr>'
    source = paragraph(style, run("one ", LARGE), link(run("two", BOLD + LARGE)), run(" three ", LARGE), page)
    expected = paragraph(style, page, run(" three ", LARGE), link(run("two", BOLD + LARGE)), run(" one", LARGE))
    assert parts(translated(docx(source), "a.docx", backwards)) == parts(docx(expected))


def test_new_runs_name_the_target_language_and_hold_text():
    source = paragraph(run("a", f'{BOLD}<w:lang w:val="en-GB"/><w:specVanish/>'))
    expected = paragraph(run("&lt;w:p&gt; &amp;", f'{BOLD}<w:lang w:val="de-DE"/><w:specVanish/>'))
    result = translated(docx(source), "a.docx", each_string(lambda _: "<w:p>\x01&"), target="de")
    assert parts(result) == parts(docx(expected))


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (docx("")[:-30], "a.docx: not a whole DOCX file"),
        (b"text", "a.docx: not a whole DOCX file"),
        (packed({"xl/workbook.xml": "<a/>"}), "a.docx: there is no Word document"),
        (docx("\n<w:p>"), "a.docx: word/document.xml:2: this is not well-formed XML"),
    ],
    ids=["cut", "text", "spreadsheet", "xml"],
)
def test_a_damaged_file_is_an_error(data, fault):
    with pytest.raises(UserError, match=fault):
        read(data, "a.docx")


@pytest.mark.parametrize(("limit", "what"), [("MAX_PACKED", "its unpacked size"), ("MAX_TEXT", "its text, unpacked,")])
def test_what_is_unpacked_has_limits(monkeypatch, limit, what):
    monkeypatch.setattr(f"nmt.documents.docx.{limit}", 1 << 20)
    with pytest.raises(UserError, match=f"{what} is over the limit of 1 MB"):
        read(docx(" " * (1 << 20)), "a.docx")


def test_a_forms_underlined_blank_stays():
    blank = run("      ", '<w:u w:val="single"/>')
    result = translated(docx(paragraph(run("sign "), blank, run(" here"))), "a.docx")
    assert parts(result) == parts(docx(paragraph(run("SIGN "), blank, run(" HERE"))))
