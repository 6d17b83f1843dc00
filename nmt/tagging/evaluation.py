"""How predicted tags differ from the right ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from nmt.tagging.corpus import Tagged

ERROR_TYPES, EXAMPLES = 10, 3
CONTEXT = 2  # words on either side of an example


def compare(gold: Sequence[Tagged], predicted: Sequence[Sequence[str]], knows: Callable[[str], bool]) -> dict[str, Any]:
    """Shares run from 0 to 1, and are None where they would be of nothing. Tags come commonest first."""
    pairs: Counter[tuple[str, str]] = Counter()
    outcomes: Counter[tuple[bool, bool]] = Counter()  # by whether the word is known, and whether its tag is right
    examples: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # one for each word
    for sentence, tags in zip(gold, predicted, strict=True):
        for place, ((word, right), tag) in enumerate(zip(sentence, tags, strict=True)):
            pairs[right, tag] += 1
            outcomes[knows(word), right == tag] += 1
            if right != tag and len(examples[right, tag]) < EXAMPLES:
                examples[right, tag].setdefault(word, _in_context(sentence, place))

    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    guessed: Counter[str] = Counter()
    for (right, tag), count in pairs.most_common():
        confusion[right][tag] = count
        guessed[tag] += count
    due = Counter({tag: row.total() for tag, row in confusion.items()})
    errors = [(right, tag, count) for (right, tag), count in pairs.most_common() if right != tag]

    def accuracy(*known: bool) -> dict[str, Any]:
        right = sum(outcomes[each, True] for each in known)
        wrong = sum(outcomes[each, False] for each in known)
        return {"accuracy": _share(right, right + wrong), "words": right + wrong}

    return accuracy(True, False) | {
        "known": accuracy(True),
        "unknown": accuracy(False),
        "tags": {
            tag: {
                "words": due[tag],
                "precision": _share(pairs[tag, tag], guessed[tag]),
                "recall": _share(pairs[tag, tag], due[tag]),
            }
            for tag in sorted(due | guessed, key=lambda tag: -due[tag])
        },
        "errors": [
            {"gold": right, "predicted": tag, "count": count, "examples": list(examples[right, tag].values())}
            for right, tag, count in errors[:ERROR_TYPES]
        ],
        "confusion": {tag: dict(confusion[tag]) for tag, _ in due.most_common()},
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _in_context(sentence: Tagged, place: int) -> str:
    first = max(0, place - CONTEXT)
    near = enumerate(sentence[first : place + CONTEXT + 1], first)
    return " ".join(f"«{word}»" if index == place else word for index, (word, _) in near)
