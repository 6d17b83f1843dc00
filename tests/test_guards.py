"""The guards, through the command line, around a scripted engine: by default it "translates" into capitals, so that
a result shows what went through the model and what was copied."""

import re
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scripted import RAW, ScriptedEngine, subwords

from nmt.text.cleaning import clean_source
from nmt.translation.data.observing import observe
from nmt.translation.inference.guards.known import learnt_alphabet
from nmt.translation.inference.guards.splitting import sentences
from nmt.translation.inference.translator import Translator
from nmt.translation.model.conventions import SYMBOLS, Conventions


@pytest.fixture
def translate(cli, monkeypatch):
    def run(text, *options, reply=str.upper, corpus="raw", max_pieces=250, **languages):
        engine = ScriptedEngine(reply, corpus, max_pieces, **languages)
        monkeypatch.setattr(Translator, "load", lambda *_, **__: Translator(engine))
        result = cli("translate", "--model", "scripted", *options, stdin=text + "\n")
        assert result.exit_code == 0, result.stderr
        run.read = engine.read
        return result.stdout.removesuffix("\n")

    return run


def forgetful(text):
    """Loses every placeholder and digit, and makes a whole sentence of anything."""
    return " ".join(re.sub(rf"[{''.join(SYMBOLS)}\d.]", "", text).upper().split()) + "."


@pytest.mark.parametrize("line", ["", "---", "42", "😀", "  35 % ", "“…”", "⚀"])
def test_a_line_without_letters_comes_back_as_it_is(translate, line):
    assert translate(line) == line
    assert translate.read == []


def test_a_line_of_spaces_is_blank(translate):
    assert translate(" \t\u00a0") == ""


@pytest.mark.parametrize("reply", ["", ".", "A <unk> B", "A ⁇ B", "A \ufffd", "A ⚁"])
def test_the_source_is_better_than_nothing_or_debris(translate, reply):
    assert translate("A man sees it.", reply=lambda _: reply) == "A man sees it."
    assert translate("A man sees it.", "--beam", "2", reply=lambda _: [reply, "Er sieht es."]) == "Er sieht es."


@pytest.mark.parametrize("stray", "\r\f\v\x1c\x85\u2028\u2029")
def test_nothing_adds_a_line(translate, stray):
    assert translate(f"A man{stray}sees.\n1{stray}2") == "A MAN SEES.\n1 2"
    assert translate("A man.", reply=lambda _: f"Ein{stray}Mann.") == "Ein Mann."


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Smith sees 3.5 dogs.", "A man runs!", "He is here."],
        ['He said "Stop.', 'Go home."', '"Go!" she said.', "(A man.", "A dog.)", "The end."],
        ["Get 0.85.x.", "See example.org/a.", "Then stop."],
        ["a man runs.", "a dog barks."],
    ],
)
def test_every_sentence_is_translated_on_its_own(translate, sentences):
    apart = [translate(sentence, reply=lambda text: f"[{text}]") for sentence in sentences]
    assert all(one.count("[") == 1 for one in apart)
    assert translate(" ".join(sentences), reply=lambda text: f"[{text}]") == " ".join(apart)


def test_a_long_sentence_is_cut_at_a_clause(translate):
    line = "A man sees a very big house on the hill near the sea, while the dog quickly finds a ball in the house."
    assert translate(line, reply=forgetful) == line.upper()
    assert translate.read[0] == "A man sees a very big house on the hill near the sea"


@pytest.mark.parametrize("max_pieces", [250, 5])
def test_ten_thousand_words_lose_none(translate, max_pieces):
    words = ["".join(letters) for letters in product("abcdefghik", repeat=4)][: 40 * max_pieces]
    assert translate(" ".join(words), max_pieces=max_pieces).lower().split() == words
    assert max(map(len, translate.read)) <= observe(RAW)["longest"]
    assert max(map(len, subwords("raw").encode(translate.read))) <= max_pieces


def test_a_script_without_spaces_is_cut_and_only_its_new_characters_are_copied(translate):
    assert translate("狗看见了東京。猫看见了3只狗。", corpus="chinese", reply=lambda t: f"It saw {SYMBOLS[0]}.") == (
        "It saw 東京. It saw 3."
    )
    translate("狗看见了一只猫" * 40, corpus="chinese")
    assert "".join(translate.read) == "狗看见了一只猫" * 40
    assert max(map(len, translate.read)) <= 60


SPANS = [
    "Łukasz",
    "São Tomé",
    "東京",
    "https://example.org/a_(b)?c=1&amp;d=%20#e",
    "www.example.org/Path",
    "example.org",
    "ann.o'neil+news@mail-box.example.org",
    "notes.txt",
    "0.85.x",
    "v1.2.3-rc1",
    "2.13.0+cpu",
    "mp3",
    "1500",
    "-17",
    "$30",
    "33%",
    "10:30",
    "2024-01-02",
    "😀",
    "⚁",
    "abcdefghij" * 30,
]


@pytest.mark.parametrize("reply", [str.upper, forgetful], ids=["copying", "forgetful"])
def test_spans_keep_their_characters_and_their_place(translate, reply):
    lines = "\n".join(f"A man sees {span} near it.\nA man sees {span}, too." for span in SPANS)
    expected = [line for span in SPANS for line in (f"A MAN SEES {span} NEAR IT.", f"A MAN SEES {span}, TOO.")]
    assert translate(lines, reply=reply).split("\n") == expected


def test_spans_go_where_the_model_puts_them(translate):
    assert translate("In 2008 Łukasz saw www.example.org.", reply=lambda _: "⚁ sah ⚀.") == (
        "www.example.org sah 2008 Łukasz."
    )


def test_more_spans_than_placeholders(translate):
    line = " and ".join(str(number) for number in range(10, 40))
    assert translate(line) == line.upper()


def test_symbols_stay_as_close_to_their_words_as_they_were(translate):
    assert translate("• A man and/or dog—here\nA man sees it?", reply=forgetful) == (
        "• A MAN AND/OR DOG—HERE.\nA MAN SEES IT?"
    )
    assert translate("A man and/or dog — here") == "A MAN AND/OR DOG — HERE"


@pytest.mark.parametrize(
    ("line", "replies", "expected"),
    [
        ("I see 2 boxes.", ["Ich sehe zwei Kisten."], "Ich sehe zwei Kisten."),
        ("I see 3 boxes.", ["Ich sehe zwei Kisten.", "Ich sehe ⚀ Kisten."], "Ich sehe 3 Kisten."),
        ("I see 3 boxes.", ["Ich sehe 33 Kisten.", "Ich sehe ⚀ Kisten."], "Ich sehe 3 Kisten."),
        ("I see 3 boxes.", ["Ich sehe 3 mal 3 Kisten."] * 3 + ["Ich sehe  ⚀ Kisten."], "Ich sehe 3 Kisten."),
        ("I see 25 boxes.", ["Ich sehe ⚀0 Kisten.", "⚀ mal ⚀.", "Ich sehe ⚀ Kisten."], "Ich sehe 25 Kisten."),
        ("I see 10 of 25.", ["Ich sehe ⚀,⚁.", "Ich sehe ⚀ von ⚁."], "Ich sehe 10 von 25."),
        ("I see .5 boxes.", ["Ich sehe 5 Kisten.", "Ich sehe ⚀ Kisten."], "Ich sehe .5 Kisten."),
        ("I see 10 000 boxes.", ["Ich sehe ⚁ Kisten, ⚀.", "Ich sehe ⚀ Kisten."], "Ich sehe 10 000 Kisten."),
        ("I see 2½ boxes.", ["Ich sehe ⚀ Kisten."], "Ich sehe 2½ Kisten."),
        ("I see twelve.", ["Ich sehe 2.", "Ich sehe zwölf."], "Ich sehe zwölf."),
        ("I see twelve.", ["Ich sehe 12."], "Ich sehe 12."),
        ("See example.org now.", ["Die⚀-Seite."], "Die example.org -Seite."),
    ],
)
def test_a_number_or_address_never_changes(translate, line, replies, expected):
    assert translate(line, "--beam", "4", reply=lambda _: replies) == expected


def test_greedy_search_gets_a_wider_beam_for_an_invented_number_and_a_cut_for_a_lost_one(translate):
    assert translate("I see twelve.", reply=lambda _: ["Ich sehe 2.", "Ich sehe zwölf."]) == "Ich sehe zwölf."
    assert translate("I see 25 boxes.", reply=forgetful) == "I SEE 25 BOXES."
    assert translate.read == ["I see ⚀ boxes.", "I see", "boxes."]


def test_separators_follow_the_languages_or_else_the_corpus(translate):
    line = "It is 1,500.25 or 3.5% in 3.11 at 192.168.100.200"
    swapped = "IT IS 1.500,25 OR 3,5% IN 3.11 AT 192.168.100.200"
    assert translate(line) == swapped
    assert translate(line, corpus="separators", source="src", target="tgt") == swapped
    assert translate(line, source="src", target="tgt") == line.upper()


@pytest.mark.parametrize(
    ("corpus", "read"),
    [
        ("raw", 'A girl\'s cat sees a "ball", too.'),
        ("lower", 'a girl\'s cat sees a "ball", too.'),
        ("moses", "A girl &apos;s cat sees a &quot; ball &quot; , too ."),
    ],
)
def test_the_model_reads_every_spelling_as_its_corpus_had_it(translate, corpus, read):
    plain = 'A girl\'s cat sees a "ball", too.'
    spellings = [plain, "A girl’s\u00a0cat\tsees a “ball”, too.", "\x1b[1;32m A girl´s cat  se\u00ades a „ball“, too. "]
    translate("\n".join([*spellings, plain.upper(), plain.lower(), read, read.lower()]), corpus=corpus)
    assert translate.read == [read] * 7


def test_names_get_their_capitals_back(translate):
    assert (
        translate("NOW I SEE PARIS BY TV AT WWW.EXAMPLE.ORG", reply=str) == "Now I see Paris by TV at WWW.EXAMPLE.ORG"
    )


def test_escapes_are_neither_numbers_nor_clause_ends(translate):
    line = "&quot; A man sees &#91; a very big house &#93; on the hill &quot; and the dog finds a girl &apos;s cat ."
    assert translate(line, corpus="moses", reply=str).lower() == line.lower()
    assert all(read.count("&") == read.count(";") for read in translate.read)


def test_decomposed_accents_are_composed(translate):
    assert translate("A man sees Sa\u0303o Tome\u0301.") == "A MAN SEES São Tomé."


@pytest.mark.parametrize(
    ("line", "reply", "expected"),
    [
        ("A man sees it.", "Ein Mann und ein Mann und ein Mann und sieht.", "Ein Mann und sieht."),
        ("A man sees it.", "Er sieht Ball, Ball, Ball, Ball.", "Er sieht Ball."),
        ("A man sees it.", "Männer, die die Frau sehen, die die Katze sieht.", None),
        ("A man sees it.", "Die, die die Regeln brechen, müssen zahlen.", None),
        ("A man sees it.", "Er sieht die, die die, die die Regeln brechen, sehen.", None),
        ("It is very, very, very big.", "Es ist sehr, sehr, sehr groß.", None),
        ("I see 10, or 11, or 12, or it.", "Ich sehe ⚀ oder ⚁ oder ⚂ oder es.", "Ich sehe 10 oder 11 oder 12 oder es."),
    ],
)
def test_loops_go_and_other_repeats_stay(translate, line, reply, expected):
    assert translate(line, reply=lambda _: reply) == (expected or reply)


def test_parts_that_all_come_out_alike_are_no_loop_either(translate):
    words = " ".join("".join(letters) for letters in product("abcd", repeat=3))
    assert translate(words, reply=lambda _: "Ein Mann.").lower() == "ein mann."


def test_n_best_numbers_its_rows_and_leaves_out_wrong_ones(translate):
    rows = translate("I see 25.\n\nA man. A dog.", "--n-best", "3", reply=lambda t: [t.upper(), "Nichts.", t.lower()])
    assert rows.split("\n") == [
        "1\t-1.0000\tI SEE 25.",
        "1\t-3.0000\ti see 25.",
        "2\t0.0000\t",
        "3\t-1.0000\tA MAN. A DOG.",
        "3\t-2.0000\tNichts. Nichts.",
        "3\t-3.0000\ta man. a dog.",
    ]


BITS = [
    *SPANS,
    *"\r\f\x85\u2028\t\u00a0.,;:!?()-\"'“。",
    " ",
    " ",
    ". ",
    ", ",
    "&quot;",
    "A man",
    "dog",
    "DOG",
    "2",
    "th",
]
LINES = st.lists(st.sampled_from(BITS) | st.text(st.characters(codec="utf-8", exclude_characters="\n\0"), max_size=3))


@pytest.mark.parametrize("reply", [str, forgetful], ids=["copying", "forgetful"])
@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(lines=st.lists(LINES.map("".join), min_size=1, max_size=4), corpus=st.sampled_from(["raw", "lower"]))
def test_line_i_translates_line_i(translate, reply, lines, corpus):
    def letters_and_digits(text):
        return "".join(filter(str.isalnum, clean_source(text).upper().casefold()))

    output = translate("\n".join(["A man.", *lines]), reply=reply, corpus=corpus) + "\n"
    assert output.splitlines() == output.split("\n")[:-1]
    assert list(map(letters_and_digits, output.splitlines()[1:])) == list(map(letters_and_digits, lines))
    assert output.splitlines()[-1] == translate("A dog.\n" + lines[-1], reply=reply, corpus=corpus).split("\n")[1]


def test_a_hopeless_model_is_given_up_on_soon(translate):
    assert translate("A man sees a very big house on the hill.", reply=lambda _: "...") == (
        "A man sees a very big house on the hill."
    )
    assert len(translate.read) == 3  # the whole, and each half once


def test_without_retries_the_first_result_stands():
    engine = ScriptedEngine(lambda _: "⚀ und ⚂ nichts", "raw", 250)
    assert Translator(engine, retry=False).translate(["I see 10 of 25."]) == ["10 und nichts"]
    assert len(engine.read) == 1


def test_stray_letters_of_the_corpus_do_not_unmask_a_script():
    latin = Conventions(**observe(RAW))
    for strays in ("有佐", "".join(map(chr, range(0x6700, 0x6800)))):
        assert "有" not in learnt_alphabet(replace(latin, alphabet=latin.alphabet + strays), "en")
    chinese = learnt_alphabet(replace(latin, alphabet=latin.alphabet + strays + "한"), "zh")
    assert "有" in chinese and "한" not in chinese


@pytest.mark.parametrize(
    ("line", "reply", "expected"),
    [
        ("Marisol Quenby", "Marisol Koruenby", "Marisol Quenby"),
        ("I see Ms. Ibbotson.", "Ich sehe Frau Ibotson.", "Ich sehe Frau Ibbotson."),
        ("Annabeth Przybyl", "Anabeth Pryl", "Annabeth Przybyl"),
        ("I see Mr. Hawkins.", "Ich sehe Herrn Hawkin.", "Ich sehe Herrn Hawkins."),
        ("I see Wolverton.", "Ich sehe Wolton.", "Ich sehe Wolverton."),
        ("I see Italy and Sicily.", "Ich sehe Italien und Sizilien.", None),
        ("I see Mexico City.", "Ich sehe Mexiko City.", None),
        ("I see Princess Imelda.", "Ich sehe Prinzessin Imelda.", None),
        ("I see the Balfour Declaration.", "Ich sehe die Balfour-Deklaration.", None),
        ("Elephants see it.", "Elefanten sehen es.", None),
    ],
)
def test_a_misspelt_name_is_put_right_and_a_translated_one_is_not(translate, line, reply, expected):
    assert translate(line, corpus="letters", reply=lambda _: reply) == (expected or reply)


@pytest.mark.parametrize(
    ("line", "replies", "expected"),
    [
        ("house", ["Haus."], "Haus"),
        ("house", ["Ein Haus.", "Haus!"], "Haus"),
        ("Big house", ["großes Haus."], "Großes Haus"),
        ("house", ["Es gab das Haus im Haus."], "house"),
        ("House.", ["Das ist ein Haus."], "Das ist ein Haus."),
    ],
)
def test_a_word_stays_a_word(translate, line, replies, expected):
    assert translate(line, reply=lambda _: replies) == expected


def test_sentences_join_as_the_targets_script_joins_them(translate):
    assert translate("A man. A dog.", target="zh", reply=lambda _: "他说“好。”") == "他说“好。”他说“好。”"
    assert translate("A man. A dog.", target="zh", reply=lambda _: "很 好 。") == "很 好 。 很 好 。"
    assert translate("A man. A dog.", target="ko", reply=lambda _: "좋다.") == "좋다. 좋다."


@pytest.mark.parametrize("language", ["de", "deu", "de-AT", "deu_Latn"])
def test_splitting_goes_by_the_language_whatever_its_code(language):
    assert sentences("Das ist z. B. am 3. Mai passiert. Gut.", language) == [
        "Das ist z. B. am 3. Mai passiert.",
        "Gut.",
    ]


def test_a_semicolon_ends_a_question_only_in_greek():
    assert sentences(clean_source("Τι κάνεις\u037e Είμαι καλά."), "ell") == ["Τι κάνεις;", "Είμαι καλά."]
    assert sentences("A man sees it; The dog runs.", "en") == ["A man sees it; The dog runs."]
