"""Markup in a line, around a scripted engine whose words attend to the same words. It translates into capitals."""

import re
import time
import timeit

import pytest
from scripted import ScriptedEngine

from nmt.text.marked import Role, Tag
from nmt.translation.inference.translator import Translator

BOTH = pytest.mark.parametrize("pretrained", [False, True], ids=["own", "pretrained"])


def translator(reply=str.upper, **options):
    return Translator(ScriptedEngine(reply, "letters", **options))


def translate(line, reply=str.upper, **options):
    return translator(reply, **options).translate([line])[0]


def backwards(text):
    body = text.rstrip(".")
    return " ".join(reversed(body.upper().split())) + text[len(body) :]


PLACEHOLDERS = [
    *[
        "%s",
        "%1$s",
        "%-10.3f",
        "%.*s",
        "%lu",
        "% d",
        "%<PRIuMAX>",
        "%(name)s",
        "%{name}",
        "%@",
        "%1",
        "%PRODUCTNAME",
        "%d%%",
    ],
    *["%Y-%m-%d", "refs/%s/head", "%s:%d", "%s.txt", "mode=%o", "{station}", "{}", "{0}", "{size:>8.2f}", "{{user}}"],
    *["{{ user.name }}", "{n, number}", "${dir}", "${a:-${b}}", "$HOME", "$(pwd)", "#{total}", "<%= name %>"],
    *["--options", "--depth=<n>", "--[no-]color", "--color[=WHEN]", "-rf", "`config file`", "``a ` b``", "&copy;"],
    *[
        "&lt;",
        "R&amp;D",
        "<code>the <b>dog</b></code>",
        '<i translate="no">the dog</i>',
        "<path>",
        "<kbd>caf&eacute; &amp; tea</kbd>",
        '<x id="1"/>',
    ],
    *[
        "$t(a.b)",
        "{{ url({'a': 1}) }}",
        ":name",
        "@:menu.open",
        ":smile:",
        r"\(name)",
        "[[name]]",
        "&&",
        "%dms",
        "{n}px",
    ],
    *["align:start", "__init__", r"C:\new\table", "https://example.org/{id}/a_b_", "\ue000"],
]


@BOTH
def test_a_placeholder_comes_out_exactly_and_goes_where_its_word_goes(pretrained):
    model = translator(backwards, pretrained=pretrained)
    assert model.translate([f"A man {each} sees it now." for each in PLACEHOLDERS]) == [
        f"NOW IT SEES {each} MAN A." for each in PLACEHOLDERS
    ]
    assert len(model.engine.read) == len(PLACEHOLDERS)  # each whole, and once


@pytest.mark.parametrize(
    "line",
    [
        *["It is 60%-of-GDP.", "It is 25 % d'entre eux."],
        *["It is a < b and c > d.", "I am 50% sure.", "It is 50%off.", "If a <b and c> d.", "I love <3 it."],
        *["It is 2 * 3 * 4 now.", "A man - a dog.", "A man -- a dog.", "It costs US$ or $5.", "Tom & the dog; a cat."],
        *["A set {a, b} of it.", "See [the dog] (a cat).", "The *.c and a.* of it.", "It is #1."],
        *["A 10%-share of it.", "It is 5%a year.", "A man -a big one- sees.", "A man --and a dog-- see it."],
    ],
)
def test_what_only_looks_like_markup_is_translated(line):
    assert translate(line) == line.upper()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A <b>man</b> sees it.", "IT SEES <b>MAN</b> A."),
        ('<a href="x>y">A <i>man</i></a> sees it.', 'IT SEES <a href="x>y"><i>MAN</i> A</a>.'),
        ("<b>A man</b> <i>sees it</i>.", "<i>IT SEES</i> <b>MAN A</b>."),
        ("<p><b>A man sees it.</b></p>", "<p><b>IT SEES MAN A.</b></p>"),
        ("A <b>man sees. The dog</b> runs.", "<b>SEES MAN A. RUNS DOG THE</b>."),
        ("<li>A man</li><li>The dog</li>", "<li>MAN A</li><li>DOG THE</li>"),
        ("A man<sup>1</sup> sees.", "SEES<sup>1</sup> MAN A."),
        ("A man sees H<sub>2</sub>O now.", "NOW H<sub>2</sub>O SEES MAN A."),
        ("A <b>%s</b> sees {it} now.", "NOW {it} SEES <b>%s</b> A."),
        ("A **man** [sees](a_(b).html) _it_ now.", "NOW _IT_ [SEES](a_(b).html) **MAN** A."),
        ("A [b]man[/b] <0>sees</0> it.", "IT <0>SEES</0> [b]MAN[/b] A."),
        ("A <color=#f00>man</color> sees <big dog> now.", "NOW <DOG BIG> SEES <color=#f00>MAN</color> A."),
        ("A <b hidden>man</b> sees it.", "IT SEES <b hidden>MAN</b> A."),
        ("A &quot;man&quot; sees it.", "IT SEES &quot;MAN&quot; A."),
        ('<bx id="1"/> A man sees.<ex id="1"/>', '<bx id="1"/> SEES MAN A.<ex id="1"/>'),
    ],
)
def test_a_pair_goes_around_the_words_that_translate_its_own(line, expected):
    assert translate(line, backwards) == expected


@pytest.mark.parametrize(
    "line",
    [
        *["A man<br>sees it.", "A man <br/> sees it.", "A<b> man </b>sees.", "A man</b> sees <i>it.", "A <b></b>man."],
        *["<b>A <i>man</b> sees</i> it.", "A man<!-- it --> sees.", r"A man\n sees.", "A 10&nbsp;dog<x/>."],
        *["  2. Open it.", "\t- [x] Open it.", "> > Open it. ", "## Open it", "(a) Open it", "-Open it.", "– Open it."],
        *[
            "- Open it? - Yes.",
            "-Open it? -Yes.",
            "-A  open it",
            "Name: ",
            "  -a, --all   open it",
            "<b>1. Open</b> it.",
            "A man%s sees %sit.",
        ],
    ],
)
@BOTH
def test_points_markers_and_spaces_stay_where_they_are(line, pretrained):
    expected = re.sub(r"\b(man|sees|open|it|dog|yes|name)\b(?! -->)", lambda word: word[0].upper(), line, flags=re.I)
    assert translate(line, pretrained=pretrained) == expected.replace("%sit", "%sIT")


def test_a_footnote_stays_inside_its_brackets():
    assert translate("It sees (a man<x/>), now.", lambda _: "It (a man) sees, now.") == "It (a man<x/>) sees, now."


def test_the_model_reads_the_bare_sentence():
    model = translator()
    model.translate(["> 1. A <b>man</b><br>sees <a>the d<i>og</i></a>. ", "<p>A man.</p><p>A girl&#39;s cat.</p>"])
    assert sorted(model.engine.read) == ["A girl's cat.", "A man sees the dog.", "A man."]


def test_a_subtitle_timing_is_no_text():
    line = "00:01:07,100 --> 00:01:09,480 align:start position:10%"
    assert translate(line) == line


@pytest.mark.parametrize(
    ("line", "reply", "expected"),
    [
        ("Tom &amp; Mary see it.", "Tom und Mary sehen es.", "Tom &amp; Mary sehen es."),
        ("Tom &#38; Mary see it.", "Tom & Mary & sehen es.", "Tom &#38; Mary &amp; sehen es."),
    ],
)
def test_an_ampersand_is_read_as_and_and_comes_back(line, reply, expected):
    assert translate(line, lambda _: reply, pretrained=True) == expected


def test_a_letter_that_was_an_entity_is_one_again():
    assert translate("A man sees the caf&eacute;.", str) == "A man sees the caf&eacute;."


@BOTH
def test_only_numbered_placeholders_may_change_places(pretrained):
    assert translate("A %1$s sees %2$d now.", backwards, pretrained=pretrained) == "NOW %2$d SEES %1$s A."
    assert translate("A %s sees %d now.", backwards, pretrained=pretrained) == "A %s SEES %d NOW."
    assert translate("A {} sees {:d} now.", backwards, pretrained=pretrained) == "A {} SEES {:d} NOW."


def test_a_placeholder_inside_a_tag_keeps_its_turn_too():
    assert translate('A <a href="%s">big man</a> sees it.', backwards) == 'IT SEES <a href="%s">MAN BIG</a> A.'
    assert translate('A <a href="%s">big man</a> sees %d', backwards) == 'A <a href="%s">MAN BIG</a> %d SEES'


def test_a_placeholder_that_the_model_loses_keeps_its_place_and_its_quotes():
    assert (
        translate("A man sees '--all' now.", lambda text: re.sub("[⚀']", "", text).upper()) == "A MAN SEES '--all' NOW."
    )


def test_the_beam_is_searched_for_the_right_order():
    model = translator(lambda _: ["⚁ sieht ⚀.", "⚀ wird von ⚁ gesehen."])
    assert model.translate(["Now %s sees %d."], beam=2) == ["%s wird von %d gesehen."]


@pytest.mark.parametrize("added", ["%s", "%1$d", "{name}", "${dir}", "$HOME", "<b>", "</g>", "%%"])
def test_no_markup_is_added(added):
    assert translate("A man sees it.", lambda _: f"Ein Mann {added} sieht es.") == "Ein Mann sieht es."
    assert translate("A man sees it.", lambda _: [f"Er {added} sieht.", "Er sieht es."]) == "Er sieht es."


@pytest.mark.parametrize(
    "reply",
    [
        "Yüzde %50 görür.",
        "Er sieht 5 %ige Lösung.",
        "Il voit 5 $US.",
        "Il voit 5 % d'eux.",
        "Hän näkee 5 %:iin.",
        "Il voit 5\xa0% d'eux.",
    ],
)
def test_a_targets_own_notation_is_no_added_markup(reply):
    assert translate("A man sees it.", lambda _: reply) == reply


@pytest.mark.parametrize(
    ("line", "reply", "expected"),
    [
        ("A man sees it.", "Er sieht --und `hört` es.", "Er sieht und hört es."),
        ("It is %d percent of it.", "Es ist ⚀ % davon.", "Es ist %d %% davon."),
        ("<b>It is less than it.</b>", "Es ist < als & es.", "<b>Es ist &lt; als &amp; es.</b>"),
        ("file not found here", "- Datei fehlt", "Datei fehlt"),
        ("Open %s", "Öffne ⚀.", "Öffne %s"),
        ("Use the --all option.", "Nimm die ⚀-Option.", "Nimm die --all Option."),
        ("Use the %s file.", "Nimm die ⚀-Datei.", "Nimm die %s-Datei."),
        ("Use the $HOME folder.", "Nimm den ⚀ordner.", "Nimm den $HOME ordner."),
    ],
)
def test_what_the_model_writes_does_not_change_the_markup(line, reply, expected):
    assert translate(line, lambda _: reply) == expected


def test_each_branch_of_an_icu_choice_is_translated_and_its_syntax_is_not():
    line = "Now {who, select, male {he has {n, plural, offset:1 =0 {no dog} one {# dog} other {<b>all</b> # dogs}}} "
    expected = (
        "NOW {who, select, male {HE HAS {n, plural, offset:1 =0 {NO DOG} one {# DOG} other {<b>ALL</b> # DOGS}}} "
    )
    assert translate(line + "other {{name} has it}} here.") == expected + "other {{name} HAS IT}} HERE."


def test_an_icu_choice_keeps_its_syntax_around_a_documents_tags():
    word = Tag(Role.WORD, 0)
    segment = ["{n, plural, =0 {no dog} one {{g, select, other {# big ", word, "}}} other {{a} sees it}} and {b} now"]
    [(result, _)] = translator(backwards).translate_marked([segment])
    assert result == [
        "{n, plural, =0 {DOG NO} one {{g, select, other {",
        word,
        " BIG #}}} other {IT SEES {a}}} NOW {b} AND",
    ]


def test_quotes_as_tex_has_them_are_no_code_span():
    assert re.findall(r"\w+", translate("``A man,'' it says, ``sees.''")) == ["A", "MAN", "IT", "SAYS", "SEES"]


def test_an_escaped_line_end_after_a_sentence_takes_no_word_with_it():
    assert translate(r"A man sees.\nthe dog") == r"A MAN SEES.\nTHE DOG"


def test_a_segment_keeps_its_tags_its_line_ends_and_the_markup_in_its_strings():
    opening, closing, word = Tag(Role.OPEN, 0), Tag(Role.CLOSE, 0), Tag(Role.WORD, 1)
    segments = [["A ", opening, "man <i>sees</i>", closing, " ", word, " or %s now."], ["A man.\n\n  - The dog.\n"], []]
    assert [marked for marked, _ in translator(backwards).translate_marked(segments)] == [
        ["NOW %s OR ", word, " ", opening, "<i>SEES</i> MAN", closing, " A."],
        ["MAN A.\n\n  - DOG THE.\n"],
        [],
    ]


def test_translations_carry_their_alignment():
    lines = ["A man sees. The dog runs.", '- A <a href="x">man</a> sees %s.', "", "12 %"]
    assert [one.alignment for one in translator(backwards).trace(lines)] == [
        [(0, 2), (1, 1), (2, 0), (3, 5), (4, 4), (5, 3)],
        [(0, 0), (1, 5), (3, 4), (4, 2), (5, 1)],
        [],
        [(0, 0), (1, 1)],
    ]
    second = translator(lambda text: [text.upper(), backwards(text)]).n_best(["A <b>man</b> sees it."], 2)[0][1]
    assert (second.text, second.alignment) == ("IT SEES <b>MAN</b> A.", [(0, 3), (1, 2), (2, 1), (3, 0)])


@pytest.mark.parametrize(
    "line",
    [
        lambda n: "A <b>man</b> sees %s<br>now. " * n,
        lambda n: "<b>A man. " * n + "The dog.</b> " * n,
        lambda n: "A" + '<!--{{ <a b=" ${ $( [a](b {n,plural,a{' * n,
    ],
    ids=["side by side", "nested", "never closed"],
)
def test_time_is_linear_in_a_lines_markup(line):
    def seconds(size):
        # timeit keeps the garbage collector off, whose sweep of torch would take longer than the line
        return min(timeit.repeat(lambda: model.translate([line(size)]), timer=time.process_time, number=1, repeat=2))

    model = translator()
    assert seconds(400) < 30 * seconds(40)
