"""Synthetic pairs: who translates what, what stays out, and that a run can stop at any stage."""

import json
import re
import shutil
import signal
import time

import pytest
import toy
from corpora import write_split

import nmt
from nmt.errors import UserError
from nmt.folder import read_json
from nmt.text.lines import read_lines, write_lines
from nmt.text.sequences import Sequences
from nmt.translation.inference.results import NO_FLAGS, Flag
from nmt.translation.inference.translator import Translator
from nmt.translation.training import results
from nmt.translation.training.synthetic import making
from nmt.translation.training.synthetic.texts import HeldOut

PAIRS = toy.pairs(400, seed=3)
REAL, TEST, OTHERS = PAIRS[:100], PAIRS[100:105], PAIRS[105:]
ENGLISH, GERMAN = ([pair[side] for pair in OTHERS] for side in (0, 1))
BRIEF = toy.TINY | {"steps": 1, "threads": 1, "d_model": 16, "encoder_layers": 1, "decoder_layers": 1}


@pytest.fixture
def data(tmp_path):
    write_split(tmp_path / "data", TEST, "public_test")
    return write_split(tmp_path / "data", REAL)


@pytest.fixture(autouse=True)
def no_wrap_up(monkeypatch):
    monkeypatch.setattr(results, "wrap_up", lambda run, data, end, _: results.validate(run, data, end.scoring, None))


@pytest.fixture
def dictionary(monkeypatch):
    """Every teacher and helper translates perfectly. The list gets the lines of each call."""
    known, calls = dict(PAIRS) | {target: source for source, target in PAIRS}, []

    def flagged(translator, lines, beam=None, *rest, real=Translator.flagged, **options):
        if not getattr(translator, "makes_pairs", False):
            return real(translator, lines, beam, *rest, **options)
        calls.append((lines, beam))
        return [(known[line], NO_FLAGS) if line in known else (line, frozenset({Flag.COPIED})) for line in lines]

    def translator(*arguments, real=making._translator):
        loaded = real(*arguments)
        loaded.makes_pairs = True
        return loaded

    monkeypatch.setattr(Translator, "flagged", flagged)
    monkeypatch.setattr(making, "_translator", translator)
    monkeypatch.setattr(making, "HOPELESS_ACCURACY", 0)
    return calls


def text(path, lines):
    write_lines(path, lines)
    return path


def made(run, direction):
    return [json.loads(line) for line in read_lines(run / "synthetic" / direction / "pairs.jsonl")]


def as_pairs(records):
    return sorted((record["source"], record["target"]) for record in records)


def summary(run):
    return read_json(run / "config.json")["data"]


def valid_pairs(run):
    return list(zip(*(read_lines(run / "data" / f"valid.{language}") for language in ("en", "de")), strict=True))


def test_a_student_of_an_ensemble_needs_real_pairs_only_for_validation(cli, toy_model, tmp_path, monkeypatch):
    def load(models, real=Translator.load, **options):
        loaded.append(models)
        return real(models, **options)

    loaded = []
    monkeypatch.setattr(Translator, "load", load)
    data, run = write_split(tmp_path / "data", TEST, "valid"), tmp_path / "run"
    options = ["--data", data, "--monolingual", text(tmp_path / "news.en", ENGLISH[:40]), "--steps", 1, "--out", run]
    assert "there are no training files" in cli("train", *options).stderr
    twin = shutil.copytree(toy_model, tmp_path / "twin")
    result = cli("train", *options, "--teacher", toy_model, "--teacher", twin, "--threads", 1, *toy.options())
    assert [len(models) for models in loaded] == [2]
    records = made(run, "forward")
    assert len(set(as_pairs(records)) & set(OTHERS)) > 30
    assert all(ENGLISH[record["line"] - 1] == record["source"] for record in records)
    assert f"0 real and {len(records)} synthetic pairs for training" in result.stderr


def test_each_text_goes_its_own_way_and_nothing_held_out_gets_in(data, toy_model, tmp_path, dictionary):
    plain = nmt.train(data, out=tmp_path / "plain", **BRIEF)
    valid = valid_pairs(plain)
    disguised = [valid[0][1], valid[1][1].upper(), TEST[0][1].replace(".", " ."), f"{GERMAN[20]} {TEST[1][1]}"]
    german = text(tmp_path / "a.de", [*GERMAN[:20], GERMAN[0], "", "1234", "Kein Wort davon.", *disguised])
    english = text(tmp_path / "a.en", [*ENGLISH[50:60], valid[2][0], TEST[2][0]])
    run = nmt.train(data, monolingual=[german, english], teacher=toy_model, out=tmp_path / "run", **BRIEF)

    backward, forward = made(run, "backward"), made(run, "forward")
    assert as_pairs(backward) == sorted(OTHERS[:21]) and {each["synthetic"] for each in backward} == {"source"}
    assert as_pairs(forward) == sorted(OTHERS[50:60]) and {each["synthetic"] for each in forward} == {"target"}
    assert valid_pairs(run) == valid == valid_pairs(run / "synthetic" / "backward" / "helper")
    assert summary(run / "synthetic" / "backward" / "helper")["pairs"] == summary(run)["pairs"] == 90
    assert summary(run)["fingerprint"] == summary(plain)["fingerprint"]  # so the two compete for the default

    synthetic = summary(run)["synthetic"]
    by_teacher, by_helper = synthetic["stages"]
    assert (by_teacher["teachers"], by_helper["teachers"]) == ([str(toy_model)], [])
    assert by_helper["left_out"] == {"repeated": 1, "without words": 1, "flagged copied": 1, "held out": 4}
    targets = Sequences.open(run / "data" / "train.target")
    decoded = nmt.Translator.load(run).engine.target.decode([targets[row] for row in range(len(targets))])
    first = synthetic["first_row"]
    assert not set(decoded[:first]) & set(GERMAN)
    assert len(set(decoded[first:]) & set(GERMAN)) == synthetic["pairs"] == 31


@pytest.mark.parametrize("reverse", [False, True])
def test_a_teacher_without_text_translates_the_training_pairs(data, toy_model, tmp_path, dictionary, reverse):
    languages = {"source": "de", "target": "en"} if reverse else {}
    run = nmt.train(data, teacher=toy_model, keep_real=False, out=tmp_path / "run", **languages, **BRIEF)
    english = [record["target" if reverse else "source"] for record in made(run, "backward" if reverse else "forward")]
    assert sorted(english) == sorted(source for source, _ in set(REAL) - set(valid_pairs(run)))
    assert (summary(run)["pairs"], summary(run)["synthetic"]["pairs"]) == (0, 90)


def test_auto_fits_each_model_to_the_pairs_that_it_gets(data, tmp_path, dictionary, caplog):
    german = text(tmp_path / "a.de", [*GERMAN, *(f"Kein Wort {number}." for number in range(500))])
    with caplog.at_level("INFO", "nmt"):
        run = nmt.train(data, preset="auto", monolingual=german, out=tmp_path / "run", **BRIEF)
    sizes = [int(pairs) for pairs in re.findall(r"For (\d+) pairs on this machine", caplog.text)]
    assert sizes == [90, len(REAL) + len(made(run, "backward"))]


def test_sentences_that_differ_in_a_vowel_sign_are_not_the_same():
    held_out = HeldOut([("That boy is good.", "वह लड़का अच्छा है।")], ("en", "hi"))
    assert "वह लड़का अच्छा है" in held_out and "वह लड़की अच्छी है।" not in held_out


def test_it_resumes_at_every_stage(data, tmp_path, dictionary, monkeypatch, stop_at_step):
    german, settings = text(tmp_path / "news.de", GERMAN), BRIEF | {"steps": 3, "validations": 1}
    whole, run = nmt.train(data, monolingual=german, out=tmp_path / "whole", **settings), tmp_path / "run"
    dictionary.clear()
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):  # in the helper
        nmt.train(data, monolingual=german, out=run, **settings)

    def stop_in_third_chunk(progress, folder, real=making.Progress.write):
        if len(dictionary) == 3:
            signal.raise_signal(signal.SIGINT)
        real(progress, folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(making.Progress, "write", stop_in_third_chunk)
        nmt.train(out=run, resume=True, threads=1)
    with stop_at_step(2), pytest.raises(KeyboardInterrupt):  # in the run's own training
        nmt.train(out=run, resume=True, threads=1)
    assert sum(len(lines) for lines, _ in dictionary) == len(GERMAN) + len(dictionary[2][0])

    with pytest.raises(UserError, match="the monolingual text has changed"):
        nmt.train(monolingual=text(tmp_path / "other.de", GERMAN[1:]), out=run, resume=True)
    with pytest.raises(UserError, match="the run began without --teacher"):
        nmt.train(teacher=whole, out=run, resume=True)
    nmt.train(monolingual=shutil.move(german, tmp_path / "moved.de"), out=run, resume=True, threads=1)
    assert made(run, "backward") == made(whole, "backward")
    assert (run / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()


def test_an_error_while_translating_loses_nothing(data, toy_model, tmp_path, dictionary, monkeypatch):
    def fail_later(lines, first, count, real=making.ShuffledLines.take):
        if first:
            raise UserError("A worker process was killed")
        return real(lines, first, count)

    with monkeypatch.context() as patch, pytest.raises(UserError):
        patch.setattr(making.ShuffledLines, "take", fail_later)
        nmt.train(data, teacher=toy_model, out=tmp_path / "run", **BRIEF)
    nmt.train(out=tmp_path / "run", resume=True, threads=1)
    assert sum(len(lines) for lines, _ in dictionary) == 90


def test_a_slow_teacher_keeps_to_its_share_of_the_minutes(data, toy_model, tmp_path, dictionary, monkeypatch, caplog):
    real = time.monotonic  # each line takes 0.2 of the share's 24 seconds
    monkeypatch.setattr(time, "monotonic", lambda: real() + 0.2 * sum(len(lines) for lines, _ in dictionary))
    english = text(tmp_path / "news.en", ENGLISH)
    run = nmt.train(data, monolingual=english, teacher=toy_model, minutes=1, out=tmp_path / "run", **BRIEF)
    lines = [record["line"] for record in made(run, "forward")]
    assert 64 <= len(lines) <= 120 + 32 and max(lines) > 250  # from all over the file
    assert [beam for _, beam in dictionary[:2]] == [None, 1]
    assert f"There was time for {len(lines)} of 295 lines" in caplog.text


def test_a_helper_that_babbles_makes_no_pairs(data, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(making, "HOPELESS_ACCURACY", 0.99)
    run = nmt.train(data, monolingual=text(tmp_path / "news.de", GERMAN), out=tmp_path / "run", **BRIEF)
    assert "has learnt too little to translate news.de" in caplog.text
    assert (summary(run)["pairs"], summary(run)["synthetic"]["pairs"]) == (90, 0)


def test_what_cannot_work_is_refused_before_there_is_a_run(data, toy_model, tmp_path):
    german, only_valid = text(tmp_path / "news.de", GERMAN), write_split(tmp_path / "small", TEST, "valid")
    french = shutil.copytree(data, tmp_path / "french")
    for path in french.glob("*.de"):
        path.rename(path.with_suffix(".fr"))
    damaged = tmp_path / "damaged.de"
    damaged.write_bytes("\n".join(GERMAN).encode("latin-1"))
    for message, arguments in {
        "translates neither en to fr": {"data": french, "teacher": toy_model},
        "has nothing to translate": {"data": only_valid, "teacher": toy_model},
        "no training pairs for a helper": {"data": only_valid, "teacher": toy_model, "monolingual": german},
        "Name a --teacher that translates de to en": {"data": data, "init": toy_model, "monolingual": german},
        "keep_real=false leaves only": {"data": data, "keep_real": False},
        r"damaged.de:\d+ .* this is not utf-8": {"data": data, "monolingual": damaged},
    }.items():
        with pytest.raises(UserError, match=message):
            nmt.train(**arguments, steps=1, out=tmp_path / "run")
        assert not list((tmp_path / "run").glob("[!.]*"))
