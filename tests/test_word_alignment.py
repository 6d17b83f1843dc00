"""Links from cross-attention: on each backend, and from heads that were found without labels."""

import re

import numpy as np
import pytest
from random_models import random_model, random_sources, with_random_weights
from scripted import subwords

from nmt.hardware import Hardware
from nmt.kernels.processor import this_processor
from nmt.text.subwords import Subwords
from nmt.translation.inference.alignment.heads import Mixture, word_lists
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.package import Package
from nmt.translation.model.prompts import Prompts
from nmt.translation.model.tokenizer import Tokenizer
from nmt.translation.project import bundled_model

PAIRS = [
    ("I have not read the book.", "Ich habe das Buch nicht gelesen."),
    ("", ""),
    ("\x1b[31mTom sleeps.\x1b[0m", "Tom schläft."),
]


def engine_of(variant, fast):
    network = random_model(variant)
    prompts = Prompts(sources={"en": [7, 8]}, targets={"de": [9]}, in_decoder=True)
    package = Package(
        spec=network.spec,
        source="en",
        target="de",
        max_pieces=50,
        prompts=prompts,
        network=network,
        tokenizer=Tokenizer.of(subwords("raw"), subwords("raw")),
    )
    backend = None
    if fast:
        from nmt.translation.backends.int8 import Int8

        backend = Int8(network, None, this_processor())
    engine = Engine(package, Hardware.choose("cpu", threads=1), backend)
    heads = sum(layer.heads for layer in network.attentions()["cross"])
    engine.aligner.mixture = Mixture([0, heads - 1], np.array([[0.1, 0.4], [0.3, 0.2]], np.float32))
    return engine


@pytest.mark.skipif(not this_processor(), reason="there are no kernels for this processor")
@pytest.mark.parametrize("variant", ["odd sizes", "t5"])
def test_the_int8_search_gives_the_links_of_a_forced_pass(variant):
    fast, exact, sources = engine_of(variant, True), engine_of(variant, False), random_sources(5)
    found = fast.search(sources, SearchOptions(beam=3), batch_size=3, n_best=3, aligned=2)
    unwatched = fast.search(sources, SearchOptions(beam=3), batch_size=3, n_best=3)
    assert [[one._replace(links=None) for one in ranked] for ranked in found] == unwatched
    for rank in range(2):
        targets = [ranked[rank].ids for ranked in found]
        forced, reference = fast.aligner.links(sources, targets), exact.aligner.links(sources, targets)
        for source, ranked, again, right in zip(sources, found, forced, reference, strict=True):
            assert right.shape == (len(ranked[rank].ids), len(source))
            np.testing.assert_allclose(ranked[rank].links, again, atol=1e-5)
            np.testing.assert_allclose(ranked[rank].links, right, atol=0.05)


def test_an_lstm_that_has_learnt_nothing_still_gives_every_tag_back(toy_model, tmp_path):
    translator = Translator.load(with_random_weights(toy_model, tmp_path / "lstm", architecture="bilstm"), threads=1)
    (translation,) = translator.translate(["The <b>green <i>bear</i></b> calls."], beam=1)
    assert re.findall("</?[bi]>", translation) == ["<b>", "<i>", "</i>", "</b>"]


def test_the_head_that_looks_at_the_translated_word_wins_at_its_own_step():
    random = np.random.default_rng(0)
    sources = [random.permutation(30)[:5].tolist() for _ in range(60)]
    targets = [[100 + word for word in reversed(source)] for source in sources]
    attention = np.full((12, 6, 5), 0.2)
    attention[3] = np.eye(6, 5)  # by position, whatever the words
    attention[7] = np.eye(6, 5, -1)[:, ::-1]  # at the word whose translation it has just read
    mixture = Mixture.learn(sources, targets, [attention] * 60)
    assert mixture.weights[1, mixture.heads.index(7)] > 0.9
    assert mixture.links(attention[mixture.heads]).argmax(axis=1).tolist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("exact", [False, True])
def test_the_bundled_model_aligns_its_own_words_and_given_ones(exact):
    translator = Translator.load(bundled_model(), exact=exact, threads=1)
    assert translator.translate(["Tom has a <b>red</b> book."]) == ["Tom hat ein <b>rotes</b> Buch."]
    assert translator.trace(["Tom has a car."])[0].alignment == [(0, 0), (1, 1), (2, 2), (3, 3)]
    reordered, blank, _ = translator.align(*zip(*PAIRS, strict=True))
    assert {(0, 0), (2, 4), (3, 5), (5, 3)} <= set(reordered) and blank == []


def test_heads_are_chosen_on_words_of_the_sources_script():
    joint = Subwords.learn(["Собака видит большую кошку.", "Every little animal watches another."] * 9, 1000, [])
    assert not any(piece.lstrip("▁").isascii() for piece in joint.pieces(word_lists(joint, "ru")[0]))


def test_nmt_align_prints_a_line_for_each_pair(cli, tmp_path):
    source, target = tmp_path / "a.en", tmp_path / "a.de"
    for path, lines in zip((source, target), zip(*PAIRS, strict=True), strict=True):
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    assert cli("align", source, target, "--model", bundled_model()).stdout.split("\n")[1:] == ["", "0-0 1-1", ""]
    target.write_text("Eins.\n", encoding="utf-8")
    result = cli("align", source, target, "--model", bundled_model())
    assert result.exit_code == 2 and "a.de" in result.stderr
