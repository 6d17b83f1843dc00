"""Random markup, and an engine that drops, doubles, shuffles and invents."""

import random
import re
from collections import Counter

import pytest
from scripted import ScriptedEngine

from nmt.text.marked import Role, Tag, plain_text
from nmt.translation.inference.translator import Translator

WORDS = ["a", "man", "sees", "the", "dog", "It", "now", "12", "Łódź", "東京", ",", ".", "?", "(", "-"]
HELD = ["%s", "%d", "%1$s", "{name}", "{}", "${dir}", "--all", "`a b`", "&copy;"]
INVENTED = ["%s", "%d", "{x}", "<b>", "</b>", "<g>", "--no", "&copy;", "⚀", "⚃", "X1", "731", "\ue000", "`a`"]
MARKUP = re.compile(r"</?\w+/?>|%[\d$]*[sd]|\$?\{\w*\}|--\w+|`[^`]*`|&copy;")


def unreliable(seed):
    """Drops, doubles, shuffles and invents, and always in the same way for the same text."""

    def reply(text):
        chance = random.Random(f"{seed} {text}")
        words = [word for word in text.upper().split() for _ in range(chance.choice([0, 1, 1, 1, 1, 1, 1, 2]))]
        words += chance.sample(INVENTED, chance.choice([0, 0, 1, 3]))
        chance.shuffle(words)
        return " ".join(words)

    return reply


def random_segment(chance, tag, numbers, depth=0):
    parts = []
    for _ in range(chance.randint(0, 6)):
        kind, number = chance.random(), next(numbers)
        if kind < 0.2 and depth < 3:
            parts += [tag(Role.OPEN, number), *random_segment(chance, tag, numbers, depth + 1), tag(Role.CLOSE, number)]
        elif kind < 0.3:
            parts.append(tag(Role.POINT, number))
        elif kind < 0.5:
            parts.append(f" {chance.choice(HELD)} ")
        else:
            parts.append(chance.choice(WORDS) + chance.choice(["", " ", " ", " "]))
    return parts


def as_text(role, number):
    return {Role.OPEN: f"<g{number}>", Role.CLOSE: f"</g{number}>", Role.POINT: f"<p{number}/>."}[role]


def parents(tags):
    """Of each pair, which must be properly nested."""
    path, found = [None], {}
    for role, number in tags:
        if role is Role.OPEN:
            found[number] = path[-1]
            path.append(number)
        elif role is Role.CLOSE:
            assert path.pop() == number
    assert path == [None]
    return found


def in_turn(text):
    return [each for each in MARKUP.findall(text) if each in ("%s", "%d", "{}")]


@pytest.mark.parametrize("pretrained", [False, True], ids=["own", "pretrained"])
@pytest.mark.parametrize("retry", [True, False])
def test_whatever_the_model_writes_markup_comes_out_once_and_nested(pretrained, retry):
    chance = random.Random(0)
    model = Translator(ScriptedEngine(unreliable(1), "letters", pretrained=pretrained), retry)
    segments = [random_segment(chance, Tag, iter(range(9999))) for _ in range(100)]
    for given, (found, _) in zip(segments, model.translate_marked(segments), strict=True):
        before, after = ([part for part in side if isinstance(part, Tag)] for side in (given, found))
        assert Counter(after) == Counter(before) and parents(after) == parents(before)
        assert [tag for tag in after if tag.role is Role.POINT] == [tag for tag in before if tag.role is Role.POINT]
        assert Counter(MARKUP.findall(plain_text(found))) == Counter(MARKUP.findall(plain_text(given)))
        assert in_turn(plain_text(found)) == in_turn(plain_text(given))

    lines = ["".join(random_segment(chance, as_text, iter(range(9999)))) for _ in range(100)]
    for given, found in zip(lines, model.trace(lines), strict=True):
        assert Counter(MARKUP.findall(found.text)) == Counter(MARKUP.findall(given))
        before, after = (
            [(Role.CLOSE if slash else Role.OPEN, number) for slash, number in re.findall(r"<(/?)g(\d+)>", side)]
            for side in (given, found.text)
        )
        assert parents(after) == parents(before) and in_turn(found.text) == in_turn(given)
        assert all(0 <= i < len(given.split()) and 0 <= j < len(found.text.split()) for i, j in found.alignment)
