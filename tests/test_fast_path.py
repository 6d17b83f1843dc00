"""The int8 decoder beside the float one, shortlists, and the choice between them at the end of training."""

import json
import shutil

import numpy as np
import pytest
import torch
import toy
from random_models import SIZE, VARIANTS, padded, random_model, random_sources

from nmt.kernels.processor import AVX2, this_processor

if not this_processor():
    pytest.skip("the kernels are for x86 processors under Linux", allow_module_level=True)

from nmt.decoding.plain import PlainDecoder
from nmt.decoding.search import search
from nmt.text.sequences import Sequences
from nmt.text.subwords import EOS, Subwords
from nmt.translation.backends import int8, routes
from nmt.translation.backends.int8 import Int8Decoder, Int8Model
from nmt.translation.inference.engine import Engine
from nmt.translation.inference.translator import Translator
from nmt.translation.model import stored
from nmt.translation.model.shortlist import SHORTLIST, Shortlist
from nmt.translation.scoring import bleu
from nmt.translation.training import tuning

SOURCES, TARGETS = map(list, zip(*toy.pairs(60, seed=5), strict=True))
PROCESSORS = sorted({this_processor(), AVX2}, key=str)
on_the_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="a model is loaded on the GPU if there is one")

# A third of the pieces are common, and every source piece brings in three others.
SOME = Shortlist(
    np.arange(EOS, 20), Sequences.from_lists([[20 + (id_ * k) % 40 for k in (1, 3, 7)] for id_ in range(SIZE)])
)


@pytest.mark.parametrize(
    ("variant", "processor"),
    [(variant, this_processor()) for variant in VARIANTS if variant != "bilstm"] + [("post-norm", AVX2)],
)
def test_int8_scores_are_the_float_models_over_the_shortlist(variant, processor):
    model, sources = random_model(variant), random_sources(6, longest=20)
    decoder = Int8Decoder(Int8Model(model, SOME, processor))
    results = search(decoder, padded(sources), np.array([len(ids) for ids in sources]), beam=3, length_penalty=1)
    for ids, ranked in zip(sources, results, strict=True):
        allowed = sorted({*SOME.common.tolist(), *(piece for id_ in [*ids, EOS] for piece in SOME.linked[id_])})
        for hypothesis in ranked:
            with torch.no_grad():
                hidden = model(torch.tensor([[*ids, EOS]]), torch.tensor([[2, *hypothesis.ids]]))[0]
                rows = model.log_probabilities(hidden)[:, allowed].log_softmax(-1)
            expected = np.mean([row[allowed.index(id_)] for row, id_ in zip(rows, [*hypothesis.ids, EOS], strict=True)])
            assert hypothesis.score == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("processor", PROCESSORS, ids=lambda processor: processor.level)
def test_batch_mates_and_earlier_searches_change_not_one_bit(processor, beam, monkeypatch):
    monkeypatch.setattr(int8, "ENCODER_NUMBERS", 64 * 25)  # so that a batch is encoded in several runs
    decoder, sources = Int8Decoder(Int8Model(random_model("post-norm"), SOME, processor)), random_sources(23, 40)

    def found(batch):
        return search(decoder, padded(batch), np.array([len(ids) for ids in batch]), beam)

    assert [found([ids])[0] for ids in sources] == found(sources) == found(sources[::-1])[::-1]


@pytest.mark.parametrize("source", [[[SIZE, EOS]], [[-1, EOS]], [[5] * 3000]])
def test_the_kernels_are_never_sent_out_of_bounds(source):
    decoder = Int8Decoder(Int8Model(random_model("post-norm"), SOME, this_processor()))
    with pytest.raises(IndexError):
        decoder.start(np.array(source), 1, 5)


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model", ignore=shutil.ignore_patterns("data"))


@pytest.fixture(scope="module")
def pairs(toy_model):
    return tuple(Sequences.open(toy_model / "data" / f"train.{side}") for side in ("source", "target"))


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@on_the_cpu
@pytest.mark.parametrize("beam", [1, 4])
def test_the_default_is_fast_and_translates_alike_on_any_number_of_workers(toy_model, threads, beam):
    results = []
    for workers, batch_size in [(1, None), (3, 7)]:
        threads(workers)
        translator = Translator.load(toy_model)
        route = translator.engine.route
        assert isinstance(route.new_decoder(), Int8Decoder) and route.workers == workers
        results.append(translator.n_best(["", *SOURCES * 4], beam, beam, batch_size))
    assert results[0] == results[1]
    exact = Translator.load(toy_model, exact=True).translate(SOURCES, beam)
    assert sum(ours[0].text == theirs for ours, theirs in zip(results[0][1:], exact, strict=False)) >= 58


@on_the_cpu
def test_other_processors_and_models_that_failed_the_check_take_the_float_path(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(routes, "this_processor", lambda: None)
        assert isinstance(Engine.load(model).route.new_decoder(), PlainDecoder)
    config = json.loads((model / "config.json").read_text())
    config["decoding"]["int8"] = False
    (model / "config.json").write_text(json.dumps(config))
    assert isinstance(Engine.load(model).route.new_decoder(), PlainDecoder)


def test_a_shortlist_links_words_to_their_translations_and_to_themselves(toy_model, pairs, tmp_path):
    source, target = (Subwords.load(toy_model / f"{side}.spm") for side in ("source", "target"))
    Shortlist.learn(pairs, source, target, common=4, each=1).save(tmp_path / "file")
    shortlist = Shortlist.load(tmp_path / "file", len(source), len(target))
    assert set(target.pieces(shortlist.common)) == {"</s>", ".", "▁Der", "▁der"}
    words = toy.NOUNS | toy.VERBS
    own = shortlist.of(Sequences.from_lists(source.encode([*words, "東 7", ""])))
    assert [target.pieces(own[row]) for row in range(len(words))] == [[f"▁{word}"] for word in words.values()]
    assert set(target.encode(["東 7"])[0]) <= set(own[len(words)])
    assert own[len(words) + 1] == []


@on_the_cpu
@pytest.mark.parametrize("fault", ["beyond the vocabulary", "another source", "cut off"])
def test_a_damaged_shortlist_is_refused(cli, model, fault):
    _, source, target, *_ = stored.load(model)
    sizes = len(source) + (fault == "another source"), len(target) + (fault == "beyond the vocabulary")
    Shortlist.everything(*sizes).save(model / SHORTLIST)
    if fault == "cut off":
        (model / SHORTLIST).write_bytes((model / SHORTLIST).read_bytes()[:-9])
    result = cli("translate", "--model", model, stdin="The dog sees the cat.\n")
    assert result.exit_code == 2 and f"{SHORTLIST}: damaged" in result.stderr


@pytest.mark.parametrize(
    ("links", "bonus", "tries", "has_shortlist", "int8"),
    [(2, 0, 1, True, True), (0, 0, 3, False, True), (2, 5, 3, False, False)],
    ids=["good", "poor shortlists", "int8 loses"],
)
def test_training_ends_with_the_fastest_path_that_loses_nothing(
    model, pairs, monkeypatch, links, bonus, tries, has_shortlist, int8
):
    monkeypatch.setattr(tuning, "_sizes", lambda parts: [(5, links), (10, links)])
    monkeypatch.setattr(tuning, "MOST_BLEU_LOST", 2)  # one line of sixty is worth about 1
    exact = bleu(Translator.load(model, exact=True).translate(SOURCES, 1), TARGETS)
    (model / SHORTLIST).write_text("left by an attempt that was killed")
    decoding = {"beam": 1, "length_penalty": 1.0}
    tried = tuning.tune(model, decoding, pairs, (SOURCES, TARGETS), {1: exact + bonus})
    assert (len(tried), (model / SHORTLIST).exists(), decoding["int8"]) == (tries, has_shortlist, int8)


def test_a_finished_run_records_the_check(toy_model):
    assert json.loads((toy_model / "results.json").read_text())["fast_paths"][-1]["bleu_lost"] <= 0.2
    assert json.loads((toy_model / "config.json").read_text())["decoding"]["int8"] is True
