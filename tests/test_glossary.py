"""Getting a glossary's terms into translations."""

from itertools import product

import numpy as np
import pytest
import toy
from scripted import ScriptedEngine
from test_search import CPU, Fake

from nmt import Glossary, Translator
from nmt.decoding.eager import EagerDecoder
from nmt.decoding.phrases import LEAD, Node, Phrase, steered
from nmt.decoding.search import search
from nmt.text.marked import Role, Tag
from nmt.text.subwords import BOS, EOS, Specials
from nmt.translation.inference.results import Flag
from nmt.translation.project import bundled_model


def phrase(pieces, debt, due=0):
    nodes = [Node(debt * (1 - at / len(pieces)), {piece: at + 1}, 0) for at, piece in enumerate(pieces)]
    return Phrase([*nodes, Node(0.0, {}, len(pieces))], due)


def has(ids, pieces):
    return any(ids[at : at + len(pieces)] == pieces for at in range(len(ids)))


@pytest.mark.parametrize("prompt", [[BOS], [BOS, 9]])
@pytest.mark.parametrize("beam", [1, 3])
def test_a_steered_search_has_its_phrases_and_true_scores(beam, prompt):
    fake, wanted = Fake(30), [[[5, 6, 7]], [], [[8], [10, 11], [12, 13]], [[14, 15], [14, 15, 16]]]
    plain = EagerDecoder(fake, CPU, Specials())
    decoder = steered(plain, [[phrase(pieces, 90, due=2) for pieces in own] for own in wanted], prompt)
    arguments = np.arange(4)[:, None], np.full(4, 9), beam, 0.0, None, prompt
    found = search(decoder, *arguments)
    assert found[1] == search(plain, *arguments)[1]
    for seed, ((best, *_), own) in enumerate(zip(found, wanted, strict=True)):
        assert all(has(best.ids, pieces) for pieces in own)
        steps = [fake.after((seed, *prompt, *best.ids[:at]))[piece] for at, piece in enumerate([*best.ids, EOS])]
        assert best.score == pytest.approx(float(sum(steps)), abs=1e-3)


def test_a_phrase_is_not_pulled_before_it_is_nearly_due():
    plain, arguments = EagerDecoder(Fake(30), CPU, Specials()), (np.array([[1]]), np.array([20]), 1)
    free = search(plain, *arguments)[0][0].ids
    found = search(steered(plain, [[phrase([29, 28], 400, due=LEAD + 3)]], [BOS]), *arguments)[0][0].ids
    assert found[:6] == [*free[:4], 29, 28]


def translated(line, terms, replies, **options):
    """With a model that copies whatever it has no reply for. Also what it read."""
    engine = ScriptedEngine(lambda text: replies.get(text, text), "letters", **options)
    return Translator(engine).translate([line], glossary=Glossary(terms))[0], engine.read


@pytest.mark.parametrize(
    ("line", "terms", "draft"),
    [
        ("The dog sees it.", {"dog": "Hund"}, "Des Hundes Sicht."),
        ("The houses are red.", {"house": "Haus"}, "Die Häuser sind rot."),
        ("A labour market sees it.", {"market": "Markt"}, "Ein Arbeitsmarkt sieht es."),
        ("Now I delete it.", {"delete": "löschen"}, "Nun lösche ich es."),
        ("Take a red ball.", {"red ball": "roter Ball"}, "Nimm einen roten Ball."),
        ("It is in the world.", {"the world": "die Welt"}, "Es ist in der Welt."),
        ("See dog.example.org for it.", {"dog": "Töle"}, "Siehe dog.example.org dafür."),
    ],
)
def test_a_translation_that_has_its_terms_stands(line, terms, draft):
    engine = ScriptedEngine(lambda text: draft.replace("dog.example.org", "⚀"), "letters")
    assert Translator(engine).translate([line], glossary=Glossary(terms)) == [draft]
    assert len(engine.read) == 1


@pytest.mark.parametrize(
    ("target", "term", "draft"),
    [
        ("ar", "ملف", "افتح الملف."),
        ("ar", "ملف", "هل هو ملف؟"),
        ("he", "קובץ", "פתח את הקובץ."),
        ("hi", "भाषा", "इन भाषाओं में।"),
        ("ru", "учётная запись", "Открой учетную запись."),
        ("ru", "канал", "Это на канале."),
        ("en", "policy", "These policies work."),
    ],
)
def test_a_term_may_take_the_forms_of_its_language(target, term, draft):
    line = "A man sees the dog."
    assert translated(line, {"dog": term}, {line: draft}, source="xx", target=target) == (draft, [line])


@pytest.mark.parametrize(
    ("line", "terms", "draft", "second"),
    [
        ("The dog sees it.", {"dog": "Rat"}, "Die Ratte sieht es.", "The Rat sees it."),
        ("The car sees it.", {"car": "Wagen"}, "Der Lastwagen sieht es.", "The Wagen sees it."),
        ("The dog sees a dog.", {"dog": "Tier"}, "Das Tier sieht einen Hund.", "The Tier sees a Tier."),
        ("The boxes see it.", {"box": "Kiste"}, "Die Boxen sehen es.", "The Kisten see it."),
        ("Quickly find it.", {"quickly": "flink"}, "Finde es schnell.", "Flink find it."),
        ("A shop sees it.", {"shop": "Web-Laden"}, "Ein Web Laden sieht es.", "A Web-Laden sees it."),
    ],
)
def test_the_model_reads_the_terms_that_it_left_out(line, terms, draft, second):
    assert translated(line, terms, {line: draft}) == (second, [line, second])


@pytest.mark.parametrize(("pretrained", "mark"), [(False, "⚀"), (True, "X1")])
def test_a_term_that_the_model_cannot_spell_crosses_as_a_span(pretrained, mark):
    replies = {f"I see the {mark}.": f"Ich sehe die {mark}."}
    assert translated("I see the city.", {"city": "東京"}, replies, pretrained=pretrained)[0] == "Ich sehe die 東京."


@pytest.mark.parametrize(("translation", "written"), [(None, "Apple"), (".NET", ".NET"), ("Obst!", "Obst!")])
def test_a_term_that_would_be_misread_crosses_as_a_span_at_once(translation, written):
    replies = {"I see Apple now.": "Ich sehe Apfel nun.", "I see ⚀ now.": "Ich sehe ⚀ nun."}
    assert translated("I see Apple now.", {"Apple": translation}, replies) == (
        f"Ich sehe {written} nun.",
        list(replies),
    )


def test_a_term_that_ends_in_no_letter_has_no_plural():
    assert "Web 2.0 " in translated("The webs see it.", {"web": "Web 2.0"}, {})[0]


def test_a_model_that_never_writes_the_term_is_cut_around_it():
    translator = Translator(ScriptedEngine(lambda text: "es", "letters"))
    found = translator.flagged(["A man sees the dog near the sea."], glossary=Glossary({"dog": "Tier"}))
    assert found == [("es Tier es", {Flag.CUT})]


def test_a_line_that_is_a_term_needs_no_model():
    assert translated("Save", {"save": "sichern"}, {}) == ("Sichern", [])
    assert translated("COVID-19", {"COVID-19": "Corona"}, {}) == ("Corona", [])
    assert translated("(Save...)", {"save": "sichern"}, {}) == ("(Sichern...)", [])


def test_a_name_that_the_guards_put_right_counts():
    line = "A man sees Mr. Quenby now."
    assert translated(line, {"Quenby": None}, {line: "Ein Mann sieht Quemby."}) == ("Ein Mann sieht Quenby.", [line])


def test_a_term_that_is_too_long_for_the_model_is_never_shown_to_it():
    long = " ".join(map("".join, product("abcdefghi", repeat=3)))
    found, read = translated("A man sees it.", {"man": long}, {})
    assert long in found and max(map(len, read)) < 20


def test_a_term_may_share_a_span_with_a_placeholder():
    found, _ = translated("It wants Paris 11 %s now.", {"Paris 11": "Berg"}, {})
    assert found == "It wants Berg %s now."


@pytest.mark.parametrize("models", [1, 2])
@pytest.mark.parametrize("exact", [False, True])
def test_every_choice_has_the_terms(toy_model, exact, models):
    lines = [source for source, _ in toy.pairs(60, seed=3) if "dog" in source]
    translator = Translator.load([toy_model] * models, exact=exact, threads=1)
    for line, choices in zip(lines, translator.n_best(lines, 2, glossary=Glossary({"dog": "Töle"})), strict=True):
        assert all(choice.text.count("Töle") >= line.count("dog") for choice in choices)


@pytest.fixture(scope="module")
def translator():
    return Translator.load(bundled_model(), exact=True)


def test_a_term_takes_the_place_of_the_models_own_word(translator):
    lines = ["The dog sleeps in the garden.", "Where is the house?"]
    assert translator.translate(lines) == ["Der Hund schläft im Garten.", "Wo ist das Haus?"]
    first, second = translator.translate(lines, glossary=Glossary({"dog": "Köter", "house": "Wohnung"}))
    assert first.split()[1] == "Köter" and "Hund" not in first
    assert second == "Wo ist die Wohnung?"


def test_tags_and_alignments_follow_a_term(translator):
    glossary = Glossary({"city": "große Siedlung", "cat": "猫"})
    (found,) = translator.trace(["My cat lives in the city."], glossary=glossary)
    words = found.text.split()
    assert {(1, words.index("猫")), (5, len(words) - 2), (5, len(words) - 1)} <= set(found.alignment)
    opening, closing = Tag(Role.OPEN, 1), Tag(Role.CLOSE, 1)
    ((marked, _),) = translator.translate_marked([["I live in the ", opening, "city", closing, "."]], glossary=glossary)
    assert marked[marked.index(opening) + 1].endswith("Siedlung") and "groß" in marked[marked.index(opening) + 1]


@pytest.mark.parametrize("term", ["C++", ".NET", "Yahoo!", "Preis (netto)", "F&E"])
def test_a_tag_holds_all_of_a_term_with_symbols(translator, term):
    (found,) = translator.translate(["I like this <b>language</b> very much."], glossary=Glossary({"language": term}))
    assert f" <b>{term}</b>" in found.replace("&amp;", "&")


def test_a_tag_holds_all_of_a_term_that_no_model_wrote(translator):
    (found,) = translator.translate(["Yes. (<b>Language</b>)"], glossary=Glossary({"language": "C++"}))
    assert found.endswith("(<b>C++</b>)")


def test_a_word_that_stays_is_not_translated_as_well(translator):
    (found,) = translator.translate(["The dog sleeps."], glossary=Glossary({"dog": None}))
    assert "dog" in found and "Hund" not in found


def test_a_line_in_capitals_is_translated_around_its_terms(translator):
    assert translator.translate(["WHERE IS THE HOUSE?"], glossary=Glossary({"house": "Wohnung"})) == [
        "Wo ist die Wohnung?"
    ]


def test_the_command_line(cli, toy_model, tmp_path):
    (tmp_path / "terms.csv").write_text("de;en\nTöle;dog\n", encoding="utf-8")
    arguments = "translate", "--model", toy_model, "--glossary", tmp_path / "terms.csv"
    result = cli(*arguments, stdin="The dog sees the cat.\nThe man sees the cat.\n")
    assert ["Töle" in line for line in result.stdout.splitlines()] == [True, False]
    assert "leave out" in cli(*arguments, "--score", tmp_path / "terms.csv").stderr
    assert "takes one --glossary" in cli(*arguments, "--glossary", "other.csv").stderr
