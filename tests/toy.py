"""A generated language pair that a tiny model learns in seconds: each word has one translation, and adjectives move."""

import random

NOUNS = {"dog": "Hund", "cat": "Kater", "man": "Mann", "bird": "Vogel", "king": "König", "fish": "Fisch", "bear": "Bär"}
ADJECTIVES = {"red": "rot", "big": "groß", "old": "alt", "small": "klein", "green": "grün", "tired": "müde"}
VERBS = {"sees": "sieht", "likes": "mag", "hears": "hört", "finds": "findet", "calls": "ruft"}
ADVERBS = {"today": "heute", "often": "oft", "here": "hier"}

# Settings under which a Transformer learns it.
TINY = {
    "d_model": 48,
    "d_k": 12,
    "d_ff": 96,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "vocab_size": 400,
    "dropout": 0.0,
    "batch_tokens": 512,
    "warmup_steps": 30,
    "learning_rate": 0.01,
    "precision": "fp32",
    "device": "cpu",
}


def options(**changes):
    """TINY as command-line arguments."""
    return [word for key, value in (TINY | changes).items() for word in ("--set", f"{key}={value}")]


def pairs(count, seed=0):
    """`count` different pairs."""
    rng, made = random.Random(seed), {}

    def phrase():
        noun, adjective = rng.choice(list(NOUNS)), rng.choice([None, *ADJECTIVES])
        if adjective is None:
            return f"the {noun}", f"der {NOUNS[noun]}"
        return f"the {adjective} {noun}", f"der {NOUNS[noun]} {ADJECTIVES[adjective]}"

    while len(made) < count:
        (subject, subjekt), (thing, ding) = phrase(), phrase()
        verb, adverb = rng.choice(list(VERBS)), rng.choice([None, *ADVERBS])
        english = " ".join(filter(None, [subject, verb, thing, adverb]))
        german = " ".join(filter(None, [subjekt, VERBS[verb], ADVERBS.get(adverb), ding]))
        made[f"T{english[1:]}."] = f"D{german[1:]}."
    return list(made.items())


def write_corpus(folder, train=2000, held_out=50, seed=0):
    """train, valid, public_test and, without references, private_test."""
    folder.mkdir(parents=True, exist_ok=True)
    remaining = pairs(train + 3 * held_out, seed)
    for split, size in {"train": train, "valid": held_out, "public_test": held_out, "private_test": held_out}.items():
        chosen, remaining = remaining[:size], remaining[size:]
        for side, language in enumerate(["en"] if split == "private_test" else ["en", "de"]):
            (folder / f"{split}.{language}").write_text("".join(f"{pair[side]}\n" for pair in chosen), encoding="utf-8")
    return folder
