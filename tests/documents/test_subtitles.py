import pytest
from translators import each_string, segments, translated

from nmt import UserError
from nmt.documents import read
from nmt.text.marked import Role, Tag


def srt(*texts, pause=0):
    cues = (
        f"{n}\n00:00:{n * (2 + pause):02},000 --> 00:00:{n * (2 + pause) + 2:02},000\n{text}\n\n"
        for n, text in enumerate(texts, 1)
    )
    return "".join(cues)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["We went to see", "Mary on\nMonday.", "Fine."], ["We went to see |0Mary on Monday.", "Fine."]),
        (["{\\an8}<i>We went</i>", "<i>to <b>her</b> house.</i>"], ["We went |0to [1her1] house."]),
        (["- Who was it?\n- The man", "next door."], ["Who was it?", "The man |0next door."]),
        (["[door slams]", "a < b", "♪ la la ♪", "42"], ["[door slams]", "a < b", "♪ la la ♪"]),
        (["One line", "Another line", "and more"], ["One line", "Another line |0and more"]),
        (["The year is\n1984"], ["The year is 1984"]),
        (
            ["I was going...", "...to see Mr.", "Lee.", "Well...", "No."],
            ["I was going |0to see Mr. |1Lee.", "Well...", "No."],
        ),
        (["Room\n42\nis free."], ["Room 42 is free."]),
    ],
)
def test_sentences_are_translated_whole(texts, expected):
    assert segments(srt(*texts), "a.srt") == expected


def test_a_sentence_ends_at_a_long_pause_and_after_six_cues():
    assert segments(srt("we went", "home.", pause=3), "a.srt") == ["we went", "home."]
    assert len(segments(srt(*["and so on"] * 13), "a.srt")) == 3


def test_times_tags_and_lines_stay():
    texts = ["<i>- one two</i>\n- three four", "<font color=red>five six\nseven eight.</font>"]
    expected = ["<i>- ONE TWO</i>\n- THREE FOUR", "<font color=red>FIVE SIX\nSEVEN EIGHT.</font>"]
    assert translated(srt(*texts).replace("\n", "\r\n"), "a.srt") == srt(*expected).replace("\n", "\r\n")


def test_dots_between_cues_stay():
    assert translated(srt("We went...", "… to town."), "a.srt") == srt("WE WENT...", "… TO TOWN.")


def test_no_cue_is_left_empty_and_no_pair_open():
    opening, closing, cue = Tag(Role.OPEN, 0), Tag(Role.CLOSE, 0), Tag(Role.POINT, 1)
    source = srt("We <b>all</b> went", "to the house.")
    result = translated(source, "a.srt", lambda _: ["Wir ", opening, "gingen alle", closing, " zum Haus.", cue])
    assert result == srt("Wir <b>gingen</b>", "<b>alle</b> zum Haus.")
    assert translated(srt("We went", "home."), "a.srt", lambda _: [Tag(Role.POINT, 0), "Weg."]) == srt("Weg.", "…")
    assert translated(srt("We went", "at once."), "a.srt", lambda _: ["我们走了。", Tag(Role.POINT, 0)]) == srt(
        "我们", "走了。"
    )


def test_a_long_cue_gets_two_lines():
    result = translated(srt("Hi."), "a.srt", each_string(lambda _: "one two three four five " * 2))
    assert result == srt("one two three four five\none two three four five")


def test_what_the_model_writes_is_text():
    write = each_string(lambda _: "<i>a\n\n& --> {\\b1}")
    assert translated(srt("Hi."), "a.srt", write) == srt("‹i>a  & → ｛\\b1}")
    assert translated("WEBVTT\n\n00:01.000 --> 00:02.000\nHi.", "a.vtt", write).endswith(
        "\n&lt;i&gt;a  &amp; --&gt; {\\b1}"
    )


def test_webvtt_keeps_all_but_its_text():
    text = (
        "WEBVTT - a film\nLanguage: {}\n\nSTYLE\n::cue {{ color: red }}\n\nNOTE a note\n\n"
        "intro\n00:01.000 --> 00:02.000 align:start\n<v Ann Lee>{} &amp; <c.loud>{}</c>\n\nNOTE another\n\n"
        "00:02.000 --> 00:03.000\n<v Bob>{}<00:02.500> {}\n"
    )
    result = translated(text.format("en", *"abcd"), "a.vtt", target="de")
    assert result == text.format("de", *"ABCD")


def test_a_legacy_encoding_becomes_utf_8():
    assert translated(srt("café").encode("cp1252"), "a.srt", encoding="windows-1252") == srt("CAFÉ").encode()


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.srt", srt("a", "b").replace("04,000 -->", "04,000 ->"), "a.srt:6: these times cannot be read"),
        ("a.srt", srt("a", "b").replace("00:00:06,000", "soon"), "a.srt:6: these times"),
        ("a.srt", "\nJust text\n", "a.srt:2: a cue's times must come first"),
        ("a.vtt", srt("a"), "a.vtt:1: a WebVTT file begins with WEBVTT"),
    ],
)
def test_malformed_subtitles_are_an_error_with_their_line(name, text, fault):
    with pytest.raises(UserError, match=fault):
        read(text.encode(), name)
