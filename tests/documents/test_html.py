import pytest
from translators import backwards, each_string, segments, translated

from nmt import UserError
from nmt.documents import read


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<p>Press the\n  <b>green</b> button.</p>", ["Press the [0green0] button."]),
        ("Fish &amp; chips &lt; 5&nbsp;kg & more", ["Fish & chips < 5\xa0kg & more"]),
        ("<li><a href=x><b> All of it </b></a></li>", ["All of it"]),
        ("<p>Run <code>ls <b>now</b></code> or <img alt='A dog' src=x>.", ["Run {0} or {1}.", "A dog"]),
        ("<pre>ls</pre><script>if (a<b) x('<p>no')</script><style>p {}</style><!-- no -->", []),
        ("<p translate=no>Kept <i title=Kept>too</i><p>Not kept", ["Not kept"]),
        ("<ul><li class='a notranslate'>Kept<ul><li>Kept</ul><li>Not kept</ul>", ["Not kept"]),
        ("<div translate=no>Kept <span translate=yes>but this</span> kept</div>", ["but this"]),
        ("<p>Ask <span translate=no><span>Big</span> Blue</span> now", ["Ask {0} now"]),
        ("<html lang=en><p>She said <q lang=fr>bonjour</q> twice", ["She said {0} twice"]),
        ("<p>An <b>open tag<p>And <i>crossed <u>tags</i> too</u>.", ["An |0open tag", "And [0crossed |1tags0] too|2."]),
        ("Type <textarea><div>this</textarea> here", ["Type {0} here"]),
        ("<p>Open <code>code<p>Next", ["Open {0}", "Next"]),
        ("<nav><a href=a>Home</a> | <a href=b>About us</a></nav>", ["[0Home0] |", "About us"]),
        ("<div><span>Price</span>\n<span>Free <b>ride</b></span></div>", ["Price", "Free [0ride0]"]),
        ("<p><span>We see </span><span>Mary</span>", ["[0We see 0][1Mary1]"]),
        ("<p><span>Visit</span> <span>Rome</span> now", ["[0Visit0] [1Rome1] now"]),
        ("<p>Hi <?= $a->b ?>, a<% if a > b %> dog<?php f('>') ?>", ["Hi {0}, a|1 dog"]),
        ("<p>Main Street<br>Old Town, which is<br>far away", ["Main Street", "Old Town, which is|0far away"]),
        ("<p>See <a id=x></a>this <a id='y'/>one", ["See |0this |1one"]),
        ("<table><tr><td>One<td>2<td>2.5<tr><th>Two</table>", ["One", "2.5", "Two"]),
        ("<input type=submit value=Send><input value=Key placeholder=Name>", ["Send", "Name"]),
        (
            "<meta name=description content='A page'><meta name=viewport content=wide><title>Hi</title>",
            ["A page", "Hi"],
        ),
        ("<p>Pick <select><option>One<option>Two</select> now", ["Pick {0} now", "One", "Two"]),
    ],
)
def test_what_a_reader_sees_is_translated(page, expected):
    assert segments(page, "a.html") == expected


def test_all_else_stays_as_it_was_typed():
    page = "<!doctype html><P Class=a>\r\n  see <A HREF=x.html title=more>the <img alt='a dog'></A>\r\n<p>1 &#43; 1"
    assert translated(page, "a.html") == (
        "<!doctype html><P Class=a>\r\n  SEE <A HREF=x.html title=\"MORE\">THE <img alt='A DOG'></A>\r\n<p>1 &#43; 1"
    )


def test_tags_follow_their_words():
    page = "<p>one <a title='a b'>two <code>x y</code></a> three</p>"
    assert translated(page, "a.html", backwards) == "<p>three <a title='b a'><code>x y</code> two</a> one</p>"


def test_what_the_model_writes_is_text():
    result = translated("<p title='a'>b", "a.html", each_string(lambda _: "<i>'&\x00\""))
    assert result == "<p title='&lt;i&gt;&#39;&amp; \"'>&lt;i&gt;'&amp; \""


def test_template_code_is_not_escaped():
    result = translated("<p>a {% if b > 1 %} &lt;", "a.html", each_string(lambda text: f"{text} {{{{ <i> }}}}"))
    assert result == "<p>a {% if b > 1 %} &lt; {{ &lt;i&gt; }}"


def test_a_servers_code_stays():
    page = """<p>{0} <?php echo $a->b; ?> {0} <img alt="a <?= $b["c"] ?>" title='{0}'> <% if a >\n b %>{0}"""
    assert translated(page.format("x"), "a.html") == page.format("X")


def test_languages_follow_the_target():
    page = "<html lang=en-GB xml:lang='en'><p lang=en>a <i lang=fr>b</i> <a hreflang=en>c</a>"
    assert translated(page, "a.html", source="en", target="ara") == (
        '<html lang="ar" xml:lang=\'ar\' dir="rtl"><p lang="ar">A <i lang=fr>b</i> <a hreflang=en>C</a>'
    )


@pytest.mark.parametrize(
    ("head", "encoding", "expected"),
    [
        ("<!-- <meta charset=koi8-r> --><meta charset=ISO-8859-1>", "cp1252", "é€&#380;"),
        ("<meta http-equiv=Content-Type content='text/html; charset=iso-8859-2'>", "iso-8859-2", "é&#8364;ż"),
        ("\ufeff<meta charset=iso-8859-1>", "utf-16-be", "é€ż"),
        ("<html>", "ascii", "&#233;&#8364;&#380;"),
        ("", "utf-8", "é€ż"),
    ],
)
def test_a_page_keeps_its_encoding(head, encoding, expected):
    result = translated(f"{head}<p>cafe".encode(encoding), "a.html", each_string(lambda _: "é€ż"))
    assert result.decode(encoding) == f"{head}<p>{expected}"


@pytest.mark.parametrize(
    ("page", "fault"),
    [
        (b"<p>a\n<!-- open\n\n", "a.html:2: this tag, comment or script never ends"),
        (b"<p>a\n<a href='x\n\n", "a.html:2: this tag"),
        (b"<p>a\n<a href\n\n", "a.html:2: this tag"),
        (b"<p>a\n<script>\nx\n", "a.html:2: this tag"),
        (b"<p>a\n\ncaf\xe9", "a.html:3: this is not utf-8 text"),
        (b"\n" + b"<div>" * 201, "a.html:2: this is nested over the limit of 200"),
    ],
)
def test_a_malformed_page_is_an_error_with_its_line(page, fault):
    with pytest.raises(UserError, match=fault):
        read(page, "a.html")


def test_the_deepest_page_is_written():
    page = "<p>" + "a <button>" * 199
    assert translated(page, "a.html") == page.replace("a ", "A ")


def test_a_translation_that_lost_or_crossed_tags_is_refused():
    document = read(b"a <b>b</b> c", "a.html")
    _, opening, _, closing, _ = document.segments[0]
    for translation in (["x"], [closing, "x", opening]):
        with pytest.raises(ValueError, match="once, properly nested"):
            document.write([translation])
