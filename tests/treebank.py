"""A generated language to tag. Endings tell nouns from verbs and adjectives, but `run` needs its neighbour."""

import random

TINY = {
    "embedding": 16,
    "hidden": 16,
    "character_hidden": 16,
    "learning_rate": 0.02,
    "precision": "fp32",
    "device": "cpu",
}


def sentences(count, seed=0):
    rng = random.Random(seed)

    def word(ending):
        stem = rng.choice(["bal", "dom", "fir"]) if rng.random() < 0.7 else "".join(rng.choices("bdfgklmnpr", k=4))
        return "run" if ending != "ish" and rng.random() < 0.2 else stem + ending

    def phrase():
        kind = [(word("ish"), "ADJ")] if rng.random() < 0.5 else [(word("tion"), "NOUN")] * rng.randint(0, 1)
        return [("the", "DET"), *(pair for pair in kind if pair[0] != "run"), (word("tion"), "NOUN")]

    return [[*phrase(), ("will", "AUX"), (word("ize"), "VERB"), *phrase(), (".", "PUNCT")] for _ in range(count)]


def slashed(tagged):
    return "".join(" ".join(f"{word}/{tag}" for word, tag in sentence) + "\n" for sentence in tagged)


def write(folder):
    for seed, (name, count) in enumerate({"train": 400, "dev": 60, "test": 60}.items()):
        (folder / f"toy-{name}.txt").write_text(slashed(sentences(count, seed)))
    return folder
