"""The quality suite. Its own part is the thorough preset, beside the published text-only result (Wu et al., 2021)."""

from collections.abc import Iterator

from sacrebleu import corpus_bleu
from sacremoses import MosesPunctNormalizer, MosesTokenizer

import nmt
from benchmarks.decode_material import split
from benchmarks.quality_presets import auto, recipe
from benchmarks.quality_synthetic import monolingual, student
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt.folder import RESULTS, read_json
from nmt.translation.scoring import bleu
from nmt.translation.training.settings import PRESETS

PUBLISHED = 41.02


def as_published(lines: list[str]) -> list[str]:
    """Lower-cased, normalised and tokenised by Moses's rules, as Multi30k's own tokenised files are."""
    normaliser, tokeniser = MosesPunctNormalizer("de"), MosesTokenizer("de")
    return [tokeniser.tokenize(normaliser.normalize(line.lower()), return_str=True) for line in lines]


def thorough(setup: Setup) -> Iterator[Row]:
    if setup.models:
        folder = setup.models[0]
    else:
        epochs = (PRESETS.load("thorough").epochs or 1) * setup.scale
        folder = nmt.train(setup.data, preset="thorough", epochs=epochs, out=setup.work / "thorough")
    test = split(setup, "public_test")
    translations = nmt.Translator.load(folder, exact=True).translate(test.sources)
    score = corpus_bleu(as_published(translations), [as_published(test.references)], tokenize="none", force=True).score
    minutes = read_json(folder / RESULTS)["train_seconds"] / 60
    ours = Measure(score, {"cased_bleu": bleu(translations, test.references), "minutes": minutes})
    yield Row("test2016, lower-cased and tokenised", "BLEU", ours, Measure(PUBLISHED), "Transformer-Tiny, as published")


PARTS = {"auto": auto, "recipe": recipe, "thorough": thorough, "monolingual": monolingual, "student": student}
