"""Corpora as JSON Lines and as TMX."""

import gzip
import json
from xml.sax.saxutils import escape

import pytest
from corpora import find, make_pairs, pairs_of, prepared

from nmt.errors import UserError

PAIRS = [('Salt & "pepper".', "Salz & <Pfeffer>."), *make_pairs(40)]


def json_lines(record):
    return "".join(json.dumps(record(*pair)) + "\n" for pair in PAIRS)


def unit(**texts):
    variants = [f'<tuv xml:lang="{tag.replace("_", "-")}"><seg>{text}</seg></tuv>' for tag, text in texts.items()]
    return f"<tu><note>A note.</note>{''.join(variants)}</tu>\n"


def tmx(units, doctype='<!DOCTYPE tmx SYSTEM "tmx14.dtd">', original="de-DE"):
    head = f'<?xml version="1.0"?>\n{doctype}\n<tmx version="1.4"><header srclang="{original}"/><body>\n'
    return f"{head}{''.join(units)}</body></tmx>\n"


FILES = {
    "flat.jsonl": json_lines(lambda en, de: {"id": "a1", "de": de, "en": en, "score": 0.5}),
    "nested.jsonl": json_lines(lambda en, de: {"id": "7", "translation": {"de": de, "en": en}}),
    "roles.json": json_lines(lambda en, de: {"target": de, "source": en}) + "\n",
    "languages.ndjson": json_lines(lambda en, de: {"src": de, "tgt": en, "src_lang": "deu", "tgt_lang": "eng"}),
    "memory.tmx": tmx(unit(de_DE=escape(de), EN_US=escape(en)) for en, de in PAIRS),
    "one_line.tmx": tmx(unit(en=escape(en), fr="Non.", de=escape(de)) for en, de in PAIRS).replace("\n", ""),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_format_holds_the_same_pairs(tmp_path, name, encoding):
    (tmp_path / name).write_text(FILES[name], encoding=encoding)
    corpus = find(tmp_path / name)
    assert (corpus.source, corpus.target, pairs_of(corpus)) == ("en", "de", PAIRS)
    if name != "roles.json":
        assert pairs_of(find(tmp_path, source="deu")) == [pair[::-1] for pair in PAIRS]


def test_gzipped_sets_in_a_folder_are_prepared(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "train.tmx.gz").write_bytes(gzip.compress(FILES["memory.tmx"].encode()))
    (tmp_path / "data" / "valid.jsonl.gz").write_bytes(gzip.compress(FILES["nested.jsonl"].encode()))
    result = prepared(tmp_path / "data", tmp_path / "out")
    assert result.summary["pairs"] == len(PAIRS)
    assert result.lines("valid", "target") == [target for _, target in PAIRS]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('Press <bpt i="1">&lt;b&gt;</bpt>green<ept i="1">&lt;/b&gt;</ept>.', "Press green."),
        ("One<ph>&lt;br/&gt;</ph>two<ph/>.", "One two."),
        ('<it pos="begin">{\\i </it>A <hi>big</hi> <ut>\\b0</ut>dog', "A big dog"),
        ("See <ph>&lt;img alt=<sub>a <bpt>x</bpt>map</sub>&gt;</ph>here", "See here"),
        ("\n   Two\n   lines <![CDATA[<3]]>\n", "Two lines <3"),
    ],
)
def test_native_code_in_tmx_is_not_text(tmp_path, segment, text):
    (tmp_path / "memory.tmx").write_text(tmx([unit(en=segment, de="Ja.")]))
    assert pairs_of(find(tmp_path)) == [(text, "Ja.")]


def test_the_languages_of_a_memory(tmp_path):
    units = [unit(cs="pes", uk_UA="пес"), unit(uk_UA="кіт"), unit(uk="дім", cs_CZ="dům")]
    (tmp_path / "memory.tmx").write_text(tmx(units, original="uk-UA"), encoding="utf-8")
    corpus = find(tmp_path)
    assert (corpus.source, corpus.target) == ("uk", "cs")
    assert list(corpus.splits["train"][0].rows("utf-8")) == [(4, "пес", "pes"), (5, "кіт", ""), (6, "дім", "dům")]


GOOD_LINE, GOOD_UNIT = '{"en": "A dog.", "de": "Ein Hund."}\n', unit(en="A dog.", de="Ein Hund.")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", GOOD_LINE * 300 + '{"en": "A', ":301: this is not JSON"),
        ("a.jsonl", GOOD_LINE + '["a", "b"]', ":2: this is not a JSON object"),
        ("a.jsonl", GOOD_LINE + '{"en": "A cat."}', ":2: there is no 'de'"),
        ("a.jsonl", GOOD_LINE + '{"en": ["A"], "de": "B"}', ":2: 'en' is .* no text"),
        ("a.jsonl", GOOD_LINE + '{"en": "\\ud83d", "de": "B"}', ":2 .1 of 2 pairs"),
        ("a.jsonl", '{"left": "A", "right": "B"}', ":1: the header names no language"),
        ("a.jsonl", "\n", ": there is no text"),
        ("a.tmx", tmx([GOOD_UNIT, unit(en="a & b", de="c")]), ":5: this is not well-formed XML"),
        ("a.tmx", tmx([GOOD_UNIT])[:-20], ":4: this is not well-formed XML"),
        ("a.tmx", tmx([unit(en="a&nbsp;b", de="c")]), ":4: TMX allows no entity such as &nbsp;"),
        ("a.tmx", tmx([unit(en="&x;", de="c")], '<!DOCTYPE tmx [<!ENTITY x SYSTEM "x.txt">]>'), ":2: .* no entity"),
        ("a.tmx", tmx([unit(fr="a", es="b", it="c")]), ": no unit has both en and de.*es, fr, it"),
        ("a.tmx", tmx([unit(en="a", pt_BR="b", pt_PT="c")]), ":4: it has pt-BR and pt-PT"),
    ],
    ids=lambda value: value if value.startswith(":") else "",
)
def test_malformed_input_names_its_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=name + message):
        prepared(tmp_path / name, tmp_path / "out")
