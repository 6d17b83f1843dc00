"""The guards of our own models leave a right translation alone, in languages other than English and German."""

from dataclasses import replace

import pytest
from scripted import ScriptedEngine

from nmt.translation.data.observing import observe
from nmt.translation.inference.guards.checks import is_short, without_loops
from nmt.translation.inference.guards.splitting import sentences
from nmt.translation.inference.translator import Translator
from nmt.translation.model.conventions import Conventions


def translate(source, target, line, reply, corpus_line=None):
    """With a model whose corpus was written as the line is."""
    engine = ScriptedEngine(lambda _: reply, "letters", source=source, target=target)
    conventions = Conventions(**observe([(corpus_line or line, reply)] * 3))
    engine.package = replace(engine.package, conventions=conventions)
    return Translator(engine).translate([line])[0], engine.read


@pytest.mark.parametrize(
    ("source", "target", "line", "reply", "expected"),
    [
        ("cs", "en", "Rekla to Angela Merkelová.", "Angela Merkel said it.", None),
        ("fi", "en", "Tapasin Barack Obaman.", "I met Barack Obama.", None),
        ("de", "en", "Das ist Angela Merkels Rede.", "That is Angela Merkel's speech.", None),
        ("en", "fi", "I met Matti Vanhanen.", "Tapasin Matti Vanhasen.", None),
        ("en", "fi", "It is the G20 summit.", "Se on ⚀-kokous.", "Se on G20-kokous."),
        ("en", "zh", "It was in December 2010.", "那是⚀年12月。", "那是2010年12月。"),
        ("zh", "en", "我1990年有二十个学生。", "In ⚀ I had 20 students.", "In 1990 I had 20 students."),
        ("zh", "en", "狗3月见了猫。", "The dog saw a cat in March.", None),
        ("zh", "en", "狗12月见了猫。", "The dog saw a cat in December.", None),
        ("ar", "en", "لدي ٣ كلاب.", "I have 3 dogs.", None),
        ("hi", "en", "वह १९९० में आया।", "He came in ⚀.", "He came in 1990."),
        ("en", "fr", "About 25 percent of them.", "Environ ⚀ % d'entre eux.", "Environ 25 % d'entre eux."),
    ],
)
def test_a_right_translation_stands(source, target, line, reply, expected):
    translation, read = translate(source, target, line, reply)
    assert translation == (expected or reply) and len(set(read)) == 1


@pytest.mark.parametrize(
    ("raw", "tokenised"),
    [
        ("It's Tom's, yes.", "It 's Tom 's , yes ."),
        ("Oui, l'homme d'affaires.", "Oui , l' homme d' affaires ."),
        ("Evet, Ankara'da.", "Evet , Ankara'da ."),
        ("No , I do n't , it 's so .", "No , I do n't , it 's so ."),
    ],
)
def test_apostrophes_are_set_apart_as_in_the_corpus(raw, tokenised):
    assert translate("xx", "de", raw, "Gut .", corpus_line=tokenised)[1][0] == tokenised


@pytest.mark.parametrize(
    ("language", "sentence"),
    [
        ("fr", "C'est vrai, a dit M. Dupont."),
        ("fr", "Il a vu J.-P. Chirac."),
        ("cs", "Přišel Š. Novák."),
        ("en", "It costs approx. five dollars, incl. tax."),
        ("tr", "Tom 2. katta oturuyor."),
        ("ru", "Это 5 млн. долларов."),
        ("ru", '"Почему?" — спросил он.'),
        ("hi", "वह डॉ. सिंह है।"),
        ("ar", "هذا د. أحمد هنا."),
    ],
)
def test_an_abbreviation_ends_no_sentence(language, sentence):
    assert sentences(f"{sentence} {sentence}", language) == [sentence] * 2


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("en", ["Hi Tom.", "how are you?", "i am fine.", "We meet at 5 p.m.", "Then plan B.", "The end."]),
        ("fr", ["Salut Tom.", "comment vas-tu?", "Il y en a.", "Je sais."]),
        ("ru", ["Это я.", "Он ушёл."]),
        ("ko", ["그건 안 돼.", "집에 가.", "내일 봐."]),
    ],
)
def test_a_short_word_or_a_small_letter_alone_joins_no_sentences(language, parts):
    assert sentences(" ".join(parts), language) == parts


def test_a_sentence_of_a_tokenised_line_may_start_with_a_small_letter():
    assert sentences("we saw Tom . then we left .", "en") == ["we saw Tom .", "then we left ."]


def test_chinese_is_not_short_for_its_few_characters():
    source = "The dog runs through the snow towards our old house."
    assert not is_short(source, "狗穿过雪地跑向我们的老房子。", 14, 8)
    assert is_short(source, "狗跑。", 14, 3)


def test_the_zeros_of_a_large_number_are_no_loop():
    assert without_loops("Es sind 3 Milliarden.", "It is 3,000,000,000.") == "It is 3,000,000,000."
