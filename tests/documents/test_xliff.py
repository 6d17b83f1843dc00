from xml.etree import ElementTree

import pytest
from translators import HOSTILE, backwards, each_string, segments, translated

from nmt import UserError
from nmt.documents import read

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def version_1(units, target=""):
    return f'<xliff version="1.2"><file source-language="en"{target}><body>{units}</body></file></xliff>'


def version_2(units, target=""):
    return f'<xliff version="2.0" srcLang="en"{target}><file id="f">{units}</file></xliff>'


def unit(source, rest=""):
    return f"<trans-unit><source>{source}</source>{rest}</trans-unit>"


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        (unit('A <g id="1">big</g> <x id="2"/> &amp; <ph>{b}</ph>é'), ["A [0big0] {1} & {2}é"]),
        (unit('A <bpt id="1">&lt;b></bpt>big<ept id="1">&lt;/b></ept> <bx id="2"/>one'), ["A [0big0] |1one"]),
        (unit("<![CDATA[a <b>]]> c<!-- d -->") + unit('A <mrk mtype="protected">Name</mrk>'), ["a <b> c", "A {0}"]),
        (unit("\n  Wrapped\n  Text\n") + unit("Two\nLines"), ["Wrapped Text", "Two", "Lines"]),
        (f'<group translate="no">{unit("a")}</group>{unit("b", "<target>B</target>")}', []),
        (unit('A <x id="START_LINK_1"/>big<x id="CLOSE_LINK"/> <x id="INTERPOLATION"/>'), ["A [0big0] {1}"]),
        (unit("a", "<target/><alt-trans><target>A</target></alt-trans>"), ["a"]),
        (unit("a", '<target state="new">a</target>') + unit("b", '<target state="new">B</target>'), ["a"]),
        (unit("A. B.", '<seg-source><mrk mtype="seg">A.</mrk> <mrk mtype="seg">B.</mrk></seg-source>'), ["A.", "B."]),
    ],
)
def test_units_without_a_translation_are_the_segments(units, expected):
    assert segments(version_1(units), "a.xlf") == expected


def test_version_1_gets_targets_marked_for_review():
    source = '\r\n <trans-unit>\r\n  <source>é <g id="1">b</g></source>{}<note>n</note></trans-unit>'
    result = translated(
        version_1(source.format("") + unit("c d", "<target state='new'/>")), "a.xlf", backwards, target="de"
    )
    target = f'\r\n  <target {REVIEW}><g id="1">b</g> é</target>'
    assert result == version_1(
        source.format(target) + unit("c d", f"<target {REVIEW}>d c</target>"), ' target-language="de"'
    )


def test_segments_that_a_translator_left_empty_are_filled():
    marks = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2"{}'
    rest = f"<seg-source>{marks.format('a', '>b</mrk>')}</seg-source><target{{}}>{marks.format('done', '{}')}</target>"
    codes = unit("<x/>", '<target state="final"><x/></target>')
    result = translated(version_1(unit("a b", rest.format("", "/>")) + codes), "a.xlf")
    assert result == version_1(unit("a b", rest.format(f" {REVIEW}", ">B</mrk>")) + codes)


def test_version_2_gets_targets_marked_for_review():
    text = '<unit id="u"><segment{}><source>a <pc id="1">b</pc> <ph id="2"/></source>{}</segment></unit>'
    kept = '<unit id="k" translate="no"><segment><source>c</source></segment></unit>'
    result = translated(version_2(text.format(' state="initial"', "") + kept), "a.xliff", target="de")
    filled = text.format(
        ' state="translated" subState="nmt:needs-review"', '<target>A <pc id="1">B</pc> <ph id="2"/></target>'
    )
    assert result == version_2(filled + kept, ' trgLang="de"')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_what_the_model_writes_is_text_in_the_files_encoding(encoding):
    data = f'<?xml version="1.0" encoding="{encoding}"?>{version_1(unit("café"))}'.encode(encoding)
    root = ElementTree.fromstring(translated(data, "a.xlf", each_string(lambda _: f"ż {HOSTILE}")))
    assert (root.findtext(".//source"), root.findtext(".//target")) == ("café", f"ż {HOSTILE}")


def test_no_entity_is_resolved(tmp_path):
    (tmp_path / "outside").write_text("<!ENTITY e 'text'>")
    address = (tmp_path / "outside").as_uri()
    for doctype in (f'[<!ENTITY e SYSTEM "{address}">]', f'SYSTEM "{address}"', '[<!ENTITY e "text">]'):
        with pytest.raises(UserError, match="entities such as &e; are not read"):
            read(f"<!DOCTYPE xliff {doctype}>{version_1(unit('&e;'))}".encode(), "a.xlf")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (version_1("\né" + unit("a <b>")), "a.xlf:2: this is not well-formed XML"),
        (version_1("\n<trans-unit/>"), "a.xlf:2: this <trans-unit> has no <source>"),
        ("\n<tmx/>", "a.xlf:2: this is <tmx>, not <xliff>"),
        ("\n" + "<g>" * 201, "a.xlf:2: this is nested over the limit"),
        (version_1(unit("a", "<target>b</target>"), ' target-language="fr"'), "a.xlf:1: its translations are in fr"),
    ],
)
def test_a_malformed_file_is_an_error_with_its_line(text, fault):
    with pytest.raises(UserError, match=fault):
        read(text.encode(), "a.xlf", target="de")
