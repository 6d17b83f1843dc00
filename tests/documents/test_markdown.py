import random

import pytest
from markdown_it import MarkdownIt
from translators import HOSTILE, backwards, each_string, segments, translated

from nmt.text.marked import Role, Tag

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])  # another than the reader's


def structure(text):
    """Its blocks, each with its inline parts but for text, in any order."""
    kinds = {"text", "text_special", "softbreak"}
    blocks = []
    for block in PARSER.parse(text):
        parts = [(part.tag, part.attrs.get("href")) for part in block.children or () if part.type not in kinds]
        blocks.append((block.type, sorted(parts, key=str)))
    return blocks


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("> A *wrapped*\n> paragraph with `code`.", ["A [0wrapped0] paragraph with {1}."]),
        ("---\ntitle: Kept\n---\n# Title {#key}\n\n---\nNo matter\n---\n", ["Title", "No matter"]),
        ("+++\r\ntitle = 'Kept'\r\n+++\r\nText\r\n", ["Text"]),
        ("---\rtitle: Kept\r---\r```\rcode\r```\rText\r", ["Text"]),
        ("    code\n\n```\ncode\n```\n\n$$x + y$$\n", []),
        ("| One \\| two | `x` |\n|---|---|\n| Three | 4 |", ["One | two", "Three"]),
        ("- [x] Done\n  - Café &amp; \\*bar\\*\n\n1. More", ["Done", "Café & *bar*", "More"]),
        ("See [it](x 'Title') ![a *dog*](y) <http://a.b>.", ["See [0it0] {1} {2}.", "Title", "a [0dog0]"]),
        ("A note.[^1] More\n\n[^1]: The note.", ["A note.|0 More", "The note."]),
        ("Press <kbd>Esc</kbd> or <b>this</b>, <code>open\n\nNext", ["Press {0} or [1this1], {2}", "Next"]),
        ("<div translate=no>\n\nKept\n\n</div>\n\nText", ["Text"]),
        ("> <p title=Hi>\n> Some *stars*\n> here\n> </p>", ["Hi", "Some *stars* here"]),
        ("> [!NOTE]\n> At https://a.b/c_d_, see [1] :smile: {{< x a_b >}}", ["At {0}_, see {1} {2} {3}"]),
        (
            "!!! note\n    One\n    two\n:::tip\nThree\n:::\n{% end %}\nTerm\n: Four",
            ["One two", "Three", "Term", "Four"],
        ),
        ("One  \nTwo\\\nand three", ["One", "Two|0and three"]),
        ("Add <style> or <!-- here\n\n<div\n\nText", ["Add", "Text"]),
    ],
)
def test_what_a_reader_sees_is_translated(text, expected):
    assert segments(text, "a.md") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff# a #\r\n\r\n> * b\r\n>   c  \r\n>   d\r\n", "\ufeff# A #\r\n\r\n> * B C  \r\n>   D\r\n"),
        ("[a], [b][] and [c][a]\n\n[a]: x\n[b]: y", "[A][a], [B][b] AND [C][a]\n\n[a]: x\n[b]: y"),
        ("[![a](x)](y 'b') snake_case 2 * 3 < 7 C:\\dir", '[![A](x)](y "B") SNAKE_CASE 2 * 3 < 7 C:\\DIR'),
        ("> <p>\n> a\n> </p>", "> <p>\n> A\n> </p>"),
        ("\\# a\n\n1\\. b\n\n## 1. c", "\\# A\n\n1\\. B\n\n## 1. C"),
    ],
)
def test_all_else_stays(text, expected):
    assert translated(text, "a.md") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# a b\n# c d\n[x](#a-b) [y](#a-b)", '# <a id="a-b"></a>b a\n# d c\n[y](#a-b) [x](#a-b)'),
        ("---\nk: v\n---\r\n> é b\r\n> ==\r\n\r\n[1]\n\n[1]: #%C3%A9-b", '\r\n> <a id="é-b"></a>b é\r\n> ==\r\n'),
        ("# a b\n# a b\n<a href='#a-b-1'>x</a>", '# b a\n# <a id="a-b-1"></a>b a\n'),
        ("# a `b()`\n[x](#a-b)", '# <a id="a-b"></a>`b()` a\n'),
        ("# ü & b\n[x](#u-b) [x](#ü--b)", '# <a id="u-b"></a><a id="ü--b"></a>b & ü\n'),
        ("# a \\*b\n[x](#a-b)", '# <a id="a-b"></a>\\*b a\n'),
    ],
)
def test_a_linked_heading_keeps_its_name(text, expected):
    assert expected in translated(text, "a.md", backwards)


@pytest.mark.parametrize(
    "text",
    [
        "# a\n\nb c [x](#a)",
        "# a b {#a-b}\n[x](#a-b)",
        "<a name=a-b></a>\n\n# a b\n[x](#a-b)",
        "# a b\n`[x](#a-b)` [x](other.md#a-b) [x](#) [x](#c)",
    ],
)
def test_no_anchor_is_added_that_no_link_needs(text):
    assert "<a id" not in translated(text, "a.md", backwards)


def test_emphasis_that_delimiters_cannot_mark_becomes_html():
    pair = [Tag(Role.OPEN, 0), "Hinweis:", Tag(Role.CLOSE, 0), "Text"]
    assert translated("**Note:** text", "a.md", lambda _: pair) == "<strong>Hinweis:</strong>Text"


SAMPLE = """# A [title](x) here

Some *text* with **bold _and_ more**, a [link](u), `code`, ![pic](p) and ~~this~~ too\\
on two lines.

> - An item

| A cell | b |
|---|---|

Underlined
---
"""


@pytest.mark.parametrize("seed", range(10))
def test_what_the_model_writes_is_text(seed):
    rng = random.Random(seed)
    words = [*HOSTILE.split(), "1.", "-", "+", ">", "===", "---", "~~~", "```", "!", "(x)", "{#a}", "\\", "*", ":", "<"]
    written = []

    def scripted(text):
        written.append(" ".join(rng.sample(words, 3)))
        return f"{' ' if text[0] == ' ' else ''}{written[-1]}{' ' if text[-1] == ' ' else ''}"

    result = translated(SAMPLE, "a.md", each_string(scripted))
    assert [(kind, len(parts)) for kind, parts in structure(result)] == [
        (kind, len(parts)) for kind, parts in structure(SAMPLE)
    ]
    inline = [part for block in PARSER.parse(result) for part in block.children or ()]
    seen = "".join(each.content for part in inline for each in part.children or [part])
    assert all(text in seen for text in written)


def test_tags_follow_their_words():
    result = translated(SAMPLE, "a.md", backwards)
    assert result.startswith("# here [title](x) A\n")
    assert structure(result) == structure(SAMPLE)
