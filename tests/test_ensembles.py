"""Several models in one search."""

import dataclasses
import shutil

import numpy as np
import pytest
import toy
from random_models import padded, random_model, random_sources, with_random_weights
from test_backends import assert_same, found_by, needs_kernels, some_pieces

from nmt import Translator, UserError
from nmt.kernels.processor import this_processor
from nmt.translation.backends.eager import Eager
from nmt.translation.backends.ensemble import Together
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.package import Manifest
from nmt.translation.project import bundled_model

SOURCES, TARGETS = map(list, zip(*toy.pairs(6, seed=5), strict=True))


@pytest.fixture(scope="module")
def untrained(toy_model, tmp_path_factory):
    return with_random_weights(toy_model, tmp_path_factory.mktemp("other") / "model", d_ff=32)


def int8(network, shortlist=None):
    from nmt.translation.backends.int8 import Int8

    return Int8(network, shortlist, this_processor())


def first_step(backend, spec):
    decoder = backend.new_decoder()
    state = decoder.start(padded(random_sources(5), spec), 1, 3)
    return decoder, state, decoder.step(np.full(5, spec.bos_id), state)


@needs_kernels
@pytest.mark.parametrize("variant", ["post-norm", "t5"])
def test_int8_scores_any_piece_on_the_scale_of_its_candidates(variant):
    network = random_model(variant)
    spec, pieces = network.spec, np.tile(np.arange(4, 59), (5, 1))
    decoder, state, found = first_step(int8(network, some_pieces(spec)), spec)
    assert decoder.score(found.pieces, state) == pytest.approx(found.scores, abs=1e-4)
    eager, eager_state, exact = first_step(Eager(network), spec)
    expected = eager.score(pieces, eager_state) + (found.endings - exact.endings)[:, None]
    rounding = 0.15 if this_processor().vnni else 0.25  # AVX2's weights have a bit less
    assert decoder.score(pieces, state) == pytest.approx(np.minimum(expected, 0), abs=rounding)
    with pytest.raises(IndexError):
        decoder.score(pieces + 100, state)


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("kind", [Eager, pytest.param(int8, marks=needs_kernels)])
def test_a_model_twice_is_that_model(kind, beam):
    network, sources = random_model("post-norm"), random_sources(5)
    twice = Together([kind(network), kind(network)])
    assert twice.uses_torch == (kind is Eager)
    assert_same(found_by(twice, network.spec, sources, beam), found_by(kind(network), network.spec, sources, beam))


def test_the_search_and_the_scorer_agree_on_the_mean_probability(toy_model, untrained):
    engine = Translator.load([toy_model, untrained], exact=True).engine
    sources = engine.source.encode(SOURCES)
    found = [ranked[0] for ranked in engine.search(sources, SearchOptions(beam=3, length_penalty=0))]
    assert engine.log_probabilities(sources, [one.ids for one in found]) == pytest.approx(
        [one.score for one in found], abs=1e-3
    )
    endings = [np.exp(each.log_probabilities(sources, [[]] * len(sources))) for each in (engine, *engine.members)]
    assert endings[0] == pytest.approx((endings[1] + endings[2]) / 2, rel=1e-4)


def test_every_model_on_the_command_line_counts(cli, toy_model, untrained, tmp_path):
    (tmp_path / "targets").write_text("\n".join(TARGETS))
    text = "\n".join(SOURCES)

    def scores(*models):
        named = [word for model in models for word in ("--model", model)]
        rows = cli("translate", *named, "--score", tmp_path / "targets", stdin=text).stdout.splitlines()
        return np.array([float(row.split()[0]) for row in rows])

    both = scores(toy_model, untrained)
    assert both == pytest.approx(scores(untrained, toy_model), abs=1e-3)
    assert (scores(untrained) < both).all() and (both < scores(toy_model)).all()
    rows = cli("translate", "--model", untrained, "--model", toy_model, "--n-best", 2, stdin=text).stdout.splitlines()
    expected = Translator.load([untrained, toy_model]).n_best(SOURCES, 2)
    assert rows == [f"{line}\t{one.score:.4f}\t{one.text}" for line, ranked in enumerate(expected, 1) for one in ranked]


def test_models_that_do_not_fit_are_refused(toy_model, tmp_path):
    with pytest.raises(UserError, match="cannot be an ensemble: they write different pieces"):
        Translator.load([toy_model, bundled_model()], exact=True)
    french = shutil.copytree(toy_model, tmp_path / "french")
    dataclasses.replace(Manifest.read(french), target="fr").write(french)
    with pytest.raises(UserError, match="English to German, and the other English to French"):
        Translator.load([toy_model, french], exact=True)


@pytest.mark.parametrize(
    "command", ["export", "heads", "curve", "attention", "report", "submit", "tag run", "lm generate"]
)
def test_a_command_for_one_model_refuses_two(cli, command):
    result = cli(*command.split(), "--model", "one", "--model=other")
    assert (result.exit_code, result.stderr) == (2, f"Error: `nmt {command}` takes one --model, not 2. Choose one.\n")
