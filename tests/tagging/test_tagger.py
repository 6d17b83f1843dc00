import dataclasses
import itertools
import json
import shutil
import subprocess
import sys
import types
import unicodedata

import numpy as np
import pytest
import torch
import treebank
from processor_kinds import FIRST_AND_LAST

import nmt
from nmt.folder import read_json, read_tensors
from nmt.hardware import Hardware
from nmt.kernels.processor import measured_processor, this_processor
from nmt.layers.recurrent import Int8Recurrent, Recurrent
from nmt.tagging import train as training
from nmt.tagging.corpus import tags_of, terms_of
from nmt.tagging.evaluation import compare
from nmt.tagging.network import WordVectors
from nmt.tagging.settings import PRESETS, fitted
from nmt.tagging.tagger import logits_of
from nmt.training import run, trainer

TEST = treebank.sentences(60, seed=2)


def logits(tagger, sentences):
    encoded = tagger.encode(sentences)
    places, parts = zip(*logits_of(tagger.network, encoded, np.arange(len(sentences))), strict=True)
    return torch.cat(parts)[np.concatenate(places).argsort()]


@pytest.mark.parametrize(
    ("preset", "spells"),
    [("default", True), ("char-lstm", True), ("char-cnn", True), ("rnn", False), ("lstm", False), ("bilstm", False)],
)
def test_every_preset_learns_and_padding_changes_nothing(train, preset, spells):
    tagger = nmt.Tagger.load(train(preset=preset))
    scores = tagger.evaluate(TEST)
    assert scores["known"]["accuracy"] > 0.98
    assert scores["unknown"]["accuracy"] > (0.97 if spells else 0.5)
    first, longer = terms_of(TEST)[0], ["an" * 40, *terms_of(TEST)[1] * 3]
    torch.testing.assert_close(
        logits(tagger, [first, longer])[: len(first)], logits(tagger, [first]), atol=1e-4, rtol=0
    )


def test_two_one_way_layers_equal_torchs_packed_bidirectional_one():
    ours, theirs = Recurrent("lstm", 3, 4, True), torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    backward = {f"{name}_reverse": weight for name, weight in ours.backward.state_dict().items()}
    theirs.load_state_dict(ours.onward.state_dict() | backward)
    x, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    packed = theirs(torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True))[0]
    expected = torch.nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0]
    torch.testing.assert_close(ours(x, lengths) * torch.tensor(nmt.length_mask(lengths))[..., None], expected)


@pytest.mark.skipif(not this_processor(), reason="there are no kernels for this processor")
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("processor", FIRST_AND_LAST)
def test_the_int8_lstm_is_close_to_torchs_and_a_sentence_does_not_depend_on_its_batch(processor, bidirectional):
    torch.manual_seed(0)
    layer, x = Recurrent("lstm", 128, 64, bidirectional), torch.randn(30, 9, 128)
    lengths = torch.randint(1, 10, (30,)).sort(descending=True).values
    fast, inside = Int8Recurrent(layer, processor), torch.tensor(nmt.length_mask(lengths, 9)).bool()
    states = fast(x[inside][None], lengths)[0]
    close = 0.03 if processor.vnni else 0.05  # AVX2's weights leave room for sums in 16 bits
    torch.testing.assert_close(states, layer(x, lengths)[inside], atol=close, rtol=0)
    assert torch.equal(fast(x[20:21, : lengths[20]], lengths[20:21])[0], states.split(lengths.tolist())[20])


def test_the_default_shape_tags_alike_through_its_kernels(train):
    tagger = nmt.Tagger.load(train(embedding=64, hidden=64, networks=2, steps=40))
    assert isinstance(tagger._fastest.members[0].layers[0], Int8Recurrent) == bool(measured_processor())
    floats = [tagger.vocabulary.tags[tag] for tag in logits(tagger, terms_of(TEST)).argmax(-1)]
    assert list(itertools.chain(*tagger.tag(terms_of(TEST)))) == floats


def test_without_evidence_a_tagger_runs_in_float(train, monkeypatch, stop_at_step, tmp_path):
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):
        train(embedding=64, hidden=64, out=tmp_path)
    monkeypatch.setattr(Int8Recurrent, "forward", lambda layer, x, _: x.new_ones(*x.shape[:2], 128).cumsum(-1))
    for folder in (tmp_path, train(embedding=64, hidden=64, steps=20)):
        assert isinstance(nmt.Tagger.load(folder)._fastest.members[0].layers[0], Recurrent)


def test_a_stopped_run_keeps_its_budget_whatever_the_presets_is(bank, stop_at_step, tmp_path):
    settings = {"out": tmp_path, "embedding": 16, "hidden": 16, "validations": 1}
    with stop_at_step(1), pytest.raises(KeyboardInterrupt):
        nmt.train_tagger(bank / "toy-train.txt", minutes=3, steps=2, **settings)
    nmt.train_tagger(bank / "toy-train.txt", resume=True, **settings)
    assert read_json(tmp_path / "results.json")["steps"] == 2


def test_resuming_refuses_other_word_vectors(train, stop_at_step, tmp_path):
    (vectors := tmp_path / "words.vec").write_text("the 1 2\nrun 1 0\n")
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):
        train(vectors=str(vectors), out=tmp_path / "run")
    vectors.write_text("the 2 1\nrun 1 0\n")
    with pytest.raises(nmt.UserError, match=r"the file of vectors has changed: .*words\.vec"):
        train(vectors=str(vectors), out=tmp_path / "run", resume=True)


def test_an_ensemble_gives_the_mean_of_members_that_each_learn(train):
    tagger = nmt.Tagger.load(train(networks=3, pretrain_epochs=1))
    together, members, alone = logits(tagger, terms_of(TEST)).softmax(-1), tagger.network.members, []
    for member in members:
        tagger.network.members = torch.nn.ModuleList([member])
        alone.append(logits(tagger, terms_of(TEST)).softmax(-1))
        assert (alone[-1].argmax(-1) == together.argmax(-1)).float().mean() > 0.95
    assert len(alone) == 3 and not torch.equal(alone[0], alone[1])
    torch.testing.assert_close(together, sum(alone) / 3)


def test_masking_hides_whole_words_and_each_source_apart_in_training_alone(model):
    tagger = nmt.Tagger.load(model)
    settings = dataclasses.replace(tagger.settings, masking=0.2, source_masking=0.5)
    inputs = tagger.encode([["run"] * 5000]).inputs(np.arange(1))._replace(pretrained=torch.ones(1, 5000, 4))
    vectors = WordVectors(settings, tagger.vocabulary, 4)

    def shares_shown():
        learnt, pretrained = (part.any(-1) for part in vectors(inputs).tensor_split([2 * settings.embedding], -1))
        return [shown.float().mean().item() for shown in (learnt, pretrained, learnt & pretrained)]

    assert shares_shown() == pytest.approx([0.4, 0.4, 0.2], abs=0.04)
    vectors.eval()
    assert shares_shown() == [1, 1, 1]


@pytest.mark.parametrize(
    ("budget", "masking"),
    [({}, 0.2), ({"minutes": 3}, 0.2), ({"minutes": 0.5}, 0), ({"epochs": 10}, 0.2), ({"steps": 2000}, 0.2)],
)
def test_the_default_masks_only_in_a_long_run(budget, masking):
    assert fitted(PRESETS.load(overrides=budget), words=400_000).masking == masking


def test_any_length_and_any_way_of_typing(model):
    tagger, long = nmt.Tagger.load(model), list(itertools.chain(*TEST)) * 20
    empty, text, tags = tagger.tag([[], "the run will run the run .", [word for word, _ in long]])
    assert (empty, text) == ([], ["DET", "NOUN", "AUX", "VERB", "DET", "NOUN", "PUNCT"])
    assert np.mean([tag == right for tag, (_, right) in zip(tags, long, strict=True)]) > 0.95
    assert tagger.tag([]) == [] and tagger.tag([[]]) == [[]] and len(tagger.tag([[""]])[0]) == 1
    typed = [[unicodedata.normalize("NFD", "bäl’tion"), "ﬁrtion"]]
    assert torch.equal(logits(tagger, typed), logits(tagger, [["bäl'tion", "firtion"]]))


def test_matrices_give_what_words_give_also_after_saving_and_in_another_process(model, bank, tmp_path):
    tagger = nmt.Tagger.load(model)
    terms, tags = tagger.term_index, tagger.tag_index
    gold = nmt.read_tagged(bank / "toy-test.txt", terms, tags)
    term_matrix, tag_matrix, lengths = nmt.build_matrices(gold, terms, tags)
    predicted, expected = tagger.predict(term_matrix, lengths, terms), tagger.tag(terms_of(gold))
    assert [[list(tags)[tag] for tag in row[:n]] for row, n in zip(predicted, lengths, strict=True)] == expected
    assert not (predicted * (1 - nmt.length_mask(lengths))).any() and (predicted == tag_matrix).mean() > 0.98
    with pytest.raises(nmt.UserError, match="not in the index"):
        tagger.predict(term_matrix, lengths)

    tagger.save(tmp_path / "copy")
    program = "import json, sys, nmt; print(json.dumps(nmt.Tagger.load(sys.argv[1]).tag(json.load(sys.stdin))))"
    program += "; sys.exit('torch._dynamo' in sys.modules)"  # it would double the time to start
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "copy"],
        input=json.dumps(terms_of(gold)),
        capture_output=True,
        text=True,
    )
    assert (json.loads(done.stdout), done.returncode) == (expected, 0)
    with pytest.raises(nmt.UserError, match="already in use"):
        tagger.save(model)


def test_run_keeps_every_other_column_and_line(cli, model):
    rows = [
        "# a comment",
        "1-2\ttherun" + "\t_" * 8,
        "1\tthe\tx\t{}\tD\t_\t2\tdet\t_\t_",
        "2\trun\tx\t{}\tN\t_\t0\troot\t_\tA=b",
        "",
        "",
    ]
    text = "\n".join(rows)
    assert cli("tag", "run", "--model", model, stdin=text.format("_", "X")).stdout == text.format("DET", "NOUN")
    assert cli("tag", "run", "--model", model, stdin="the run\n\n").stdout == "the/DET run/NOUN\n\n"
    assert cli("tag", "run", "--model", model, stdin="") == (0, "", "")


def test_scores_by_hand():
    gold = [[("a", "DET"), ("run", "NOUN"), ("ends", "VERB")], [("run", "VERB"), ("oh", "INTJ")]]
    scores = compare(gold, [["DET", "VERB", "VERB"], ["VERB", "X"]], knows=lambda word: word != "oh")
    assert (scores["accuracy"], scores["known"], scores["unknown"]) == (
        0.6,
        {"accuracy": 0.75, "words": 4},
        {"accuracy": 0, "words": 1},
    )
    assert scores["tags"]["VERB"] == {"words": 2, "precision": 2 / 3, "recall": 1}
    assert scores["tags"]["X"] == {"words": 0, "precision": 0, "recall": None}
    assert scores["errors"][0] == {"gold": "NOUN", "predicted": "VERB", "count": 1, "examples": ["a «run» ends"]}
    assert scores["confusion"]["INTJ"] == {"X": 1}


def test_evaluate_prints_and_plots_even_tags_that_look_like_code(cli, model, tmp_path):
    (tmp_path / "gold").write_text("the/DET run/$\\x$ will/AUX\n")
    command = "tag", "evaluate", tmp_path / "gold", "--model", model, "--plot", tmp_path / "plot.png"
    assert json.loads(cli(*command, "--json").stdout)["accuracy"] == 2 / 3
    assert "66.67" in cli(*command).stdout and (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_minutes_cover_what_came_before_training(train, monkeypatch):
    ticks = itertools.count()
    clock = types.SimpleNamespace(monotonic=lambda: 1000 + next(ticks) / 4)
    for module in (training, run, trainer):
        monkeypatch.setattr(module, "time", clock)
    train(steps=None, minutes=1, started=970)
    assert 57 <= clock.monotonic() - 970 <= 60


def test_a_stopped_and_resumed_run_equals_an_unbroken_one(train, tmp_path, stop_at_step):
    unbroken = train(steps=12, pretrain_epochs=1)
    with stop_at_step(10), pytest.raises(KeyboardInterrupt):
        train(steps=12, pretrain_epochs=1, out=tmp_path)
    with pytest.raises(nmt.UserError, match="steps was 12 and is now 13"):
        train(steps=13, pretrain_epochs=1, out=tmp_path, resume=True)
    with pytest.raises(nmt.UserError, match="Add --resume"):
        train(steps=12, pretrain_epochs=1, out=tmp_path)
    train(steps=12, pretrain_epochs=1, out=tmp_path, resume=True)
    torch.testing.assert_close(
        *(read_tensors(each / "model.safetensors")[0] for each in (tmp_path, unbroken)), atol=0, rtol=0
    )


def test_pretraining_cannot_see_the_word_that_it_predicts_and_learns_the_raw_texts_words(train, tmp_path, caplog):
    (tmp_path / "raw").write_text("the quux will zap the quux .\n" * 5)
    with caplog.at_level("INFO", "nmt"):
        tagger = nmt.Tagger.load(train(raw_text=tmp_path / "raw", pretrain_epochs=8, validate_every=8, steps=8))
    losses = [
        float(line.split("train_nll ")[1].split()[0])
        for line in caplog.messages
        if "train_nll" in line and "valid" not in line
    ]
    assert 0.5 < losses[-1] < losses[0] / 2  # the stems are drawn at random, so only cheating gets near 0
    assert "quux" in tagger.vocabulary.words and not tagger.vocabulary.knows("quux")


def test_word_vectors_tag_words_that_training_never_saw_and_move_with_the_model(train, tmp_path):
    words = {word: tag for sentence in treebank.sentences(400) + TEST for word, tag in sentence}
    lines = [f"{word} {int(tag == 'NOUN')} {int(tag == 'VERB')} {int(tag == 'ADJ')}.0 " for word, tag in words.items()]
    (vectors := tmp_path / "words.vec").write_text("\n".join([f"{len(lines)} 3", "at home 1 1 1", *lines]))
    folder = train(preset="lstm", vectors=str(vectors))
    vectors.write_text("the 1 2\nrun 1 x\n")
    assert nmt.Tagger.load(folder).evaluate(TEST)["unknown"]["accuracy"] == 1
    with pytest.raises(nmt.UserError, match=r"words\.vec:2: this is not a word and 2 numbers"):
        train(vectors=str(vectors))


def test_a_pretrained_encoder_gives_each_word_the_states_of_its_own_pieces(train, tmp_path):
    transformers = pytest.importorskip("transformers")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "run", "##s", "will"]
    transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    config = transformers.BertConfig(
        vocab_size=9, hidden_size=8, num_hidden_layers=3, num_attention_heads=2, intermediate_size=8
    )
    (bert := transformers.BertModel(config).eval()).save_pretrained(tmp_path)
    tagger = nmt.Tagger.load(train(bert=str(tmp_path), steps=2))
    layers = bert(torch.tensor([[2, 5, 6, 7, 7, 3]]), output_hidden_states=True).hidden_states
    _, the, *runss, _ = torch.nn.functional.layer_norm(layers[2] + layers[3], [8])[0] / 4
    expected = torch.stack([torch.cat([the, the, the]), torch.cat([runss[0], runss[2], sum(runss) / 3])])
    vectors = tagger.encode([["will", "\u200b"] * 300, [], ["the", "runss"]]).pretrained.float()
    torch.testing.assert_close(vectors[600:], expected, atol=0.01, rtol=0)
    assert vectors.abs().sum(1).min() > 0  # in every window of the long sentence
    assert tagger.pretrained[0].model.dtype == torch.float32

    tagger = nmt.Tagger.load(train(bert=str(tmp_path), steps=40, precision="bf16"))
    assert tagger.verified == {"bf16"}
    assert tagger.pretrained[0].model.dtype == Hardware.choose().dtype  # bf16 where the machine has it


def test_training_from_the_shell_holds_out_a_tenth(cli, bank, tmp_path):
    result = cli("tag", "train", bank / "toy-train.txt", "--out", tmp_path, "--preset", "rnn", "--steps", 2)
    assert result.stdout == f"{tmp_path}\n" and "40 of the training sentences" in result.stderr
    results = read_json(tmp_path / "results.json")
    assert results["train_words"] + results["valid"]["words"] == sum(map(len, tags_of(treebank.sentences(400))))


def test_a_new_run_leaves_hidden_files_that_look_half_written(train, tmp_path):
    (theirs := tmp_path / ".tmpAb3xYz").write_text("another program's")
    train(steps=1, out=tmp_path)
    assert theirs.exists()


def test_mistakes_leave_no_folder_in_the_way(cli, bank, model, toy_model, tmp_path):
    (tmp_path / "other").write_text("the/DT run/NN\n")
    result = cli("tag", "train", bank / "toy-train.txt", "--valid", tmp_path / "other", "--out", tmp_path / "out")
    assert result.exit_code == 2 and "Use one tag set" in result.stderr and not (tmp_path / "out").exists()
    assert "Use one tag set" in cli("tag", "evaluate", tmp_path / "other", "--model", model).stderr
    assert "holds a translation model" in cli("tag", "run", "--model", toy_model).stderr
    assert "holds a tagging model" in cli("translate", "--model", model).stderr
    shutil.copytree(model, tmp_path / "copy")
    (tmp_path / "copy" / "vocabulary.json").write_text('{"format": 1}')
    assert "vocabulary.json: damaged" in cli("tag", "run", "--model", tmp_path / "copy").stderr


def test_a_study_of_taggers_gives_each_preset_its_own_budget(cli, bank, tmp_path):
    design = (
        'task = "tagging"\n[base]\npreset = "rnn"\nepochs = 0.2\n[variants.longer]\nsteps = 40\nlearning_rate = 0.02\n'
    )
    (tmp_path / "study.toml").write_text(design)
    result = cli("study", tmp_path / "study.toml", "--data", bank, "--out", tmp_path / "out")
    base, longer = read_json(tmp_path / "out" / "study.json")["variants"]
    assert base["runs"][0]["steps"] < longer["runs"][0]["steps"] == 40
    assert longer["difference"] > 0.1 and longer["p_value"] < 0.01 and longer["details"]["test_accuracy"] > 0.9
    assert "Unknown %" in result.stdout and "validation words" in result.stdout
