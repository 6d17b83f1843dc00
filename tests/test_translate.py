"""`nmt translate` with a trained model: files as people save them, streams, options and mistakes."""

import gzip
import math
import os
import select
import subprocess
import sys
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nmt
from nmt.text.lines import MAX_LINE


@pytest.fixture(scope="module")
def lines(toy_model):
    return (toy_model / "data" / "valid.en").read_text(encoding="utf-8").splitlines()[:40]


@pytest.fixture(scope="module")
def expected(toy_model, lines):
    return nmt.Translator.load(toy_model).translate(lines)


@pytest.fixture
def translate(cli, toy_model):
    def run(lines, *options):
        result = cli("translate", "--model", toy_model, *options, stdin="".join(f"{line}\n" for line in lines))
        assert result.exit_code == 0, result.stderr
        return result.stdout.split("\n")[:-1]

    return run


def start(toy_model, **environment):
    command = [sys.executable, "-m", "nmt", "translate", "--model", toy_model, "--threads", "1"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, bufsize=0, env=os.environ | environment, **pipes)


def test_the_translations_are_the_references(toy_model, expected):
    references = (toy_model / "data" / "valid.de").read_text(encoding="utf-8").splitlines()
    assert sum(ours == theirs for ours, theirs in zip(expected, references, strict=False)) >= 30


SAVED_AS = {
    "clean.txt": str.encode,
    "crlf.txt": lambda text: text.replace("\n", "\r\n").encode(),
    "bom.txt": lambda text: text.encode("utf-8-sig"),
    "utf16.txt": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "unfinished.txt": lambda text: text.removesuffix("\n").encode(),
    "tabs.txt": lambda text: text.replace(" ", "\t").encode(),
    "nbsp.txt": lambda text: text.replace(" ", "\u00a0").encode(),
    "separators.txt": lambda text: text.replace(" ", "\u2028").encode(),
    "packed.gz": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_a_file_gives_the_same(translate, lines, expected, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED_AS[name]("\n".join(lines) + "\n"))
    assert translate([], tmp_path / name) == expected


def test_spaces_at_the_edges_stay_and_change_nothing_else(translate, lines, expected):
    assert translate([f"\t{line}  " for line in lines]) == [f"\t{line}  " for line in expected]


def test_another_encoding_is_named_and_then_read(cli, translate, toy_model, tmp_path):
    file = tmp_path / "old.txt"
    file.write_bytes("42\n5 €\n".encode("windows-1252"))
    result = cli("translate", file, "--model", toy_model)
    assert (result.exit_code, result.stdout) == (2, "42\n")
    assert "old.txt:2" in result.stderr
    assert "--encoding" in result.stderr
    assert translate([], file, "--encoding", "windows-1252") == ["42", "5 €"]


def test_an_empty_file_gives_nothing(translate):
    assert translate([]) == []


def test_a_paragraph_is_its_sentences_and_capitals_change_nothing(translate, lines, expected):
    assert translate([" ".join(lines), lines[0].upper(), lines[0].lower()]) == [" ".join(expected), *expected[:1] * 2]


def test_what_the_model_never_saw_survives(translate, lines):
    first, rest = lines[0].split(" ", 1)
    spans = ["Łukasz", "São Tomé", "東京", "https://example.org/a?b=1", "ann@example.org", "0.85.x", "1234", "7"]
    outputs = translate([f"{first} {span} {rest}" for span in spans])
    assert [output.count(span) for output, span in zip(outputs, spans, strict=True)] == [1] * len(spans)


@pytest.mark.parametrize("options", [(), ("--exact",), ("--beam", "3")])
def test_batch_mates_batch_size_and_threads_change_nothing(translate, lines, options):
    together = translate(lines, *options)
    assert translate(lines[::-1], "--batch-size", "1", "--threads", "1", *options)[::-1] == together


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_the_line_contract(translate, lines, expected, data):
    anything = st.text(st.characters(codec="utf-8", exclude_characters="\n\0\ufeff⁇"), max_size=20)
    texts = data.draw(st.lists(st.sampled_from(lines) | anything, max_size=8))
    outputs = translate(texts)
    assert len(outputs) == len(texts)
    for text, output in zip(texts, outputs, strict=True):
        assert output.splitlines() in ([], [output])
        assert "<unk>" not in output and "⁇" not in output
        if text in lines:
            assert output == expected[lines.index(text)]
        elif any(map(str.isalnum, text)):
            assert output.strip()
        elif text.isprintable() and text.strip():
            assert output == text


def test_n_best_starts_with_the_translation_and_falls(translate, lines):
    rows = [row.split("\t") for row in translate(lines[:2], "--n-best", "3", "--beam", "12")]  # some may spell alike
    assert [number for number, _, _ in rows] == ["1", "1", "1", "2", "2", "2"]
    assert [rows[0][2], rows[3][2]] == translate(lines[:2], "--beam", "12")
    assert len({text for _, _, text in rows[:3]}) == 3
    assert 0 >= float(rows[0][1]) >= float(rows[1][1]) >= float(rows[2][1])


def test_scoring_prefers_the_right_translation(translate, toy_model, lines, expected, tmp_path):
    file = tmp_path / "given.de"
    file.write_text(f"{expected[0]}\n{expected[1]}\n\n", encoding="utf-8")
    right, wrong, blank = (
        [*map(float, row.split("\t"))] for row in translate([lines[0], lines[0], ""], "--score", file)
    )
    assert 0 > right[0] > wrong[0]
    assert math.isfinite(blank[0])
    pieces = nmt.Translator.load(toy_model).engine.target.encode(expected[1:2])[0]
    assert wrong[1] == pytest.approx(wrong[0] / (len(pieces) + 1), abs=1e-3)


@pytest.mark.parametrize("spare", ["source", "target"])
def test_scoring_lets_spare_blank_lines_at_the_end_through(translate, lines, expected, tmp_path, spare):
    file = tmp_path / "given.de"
    file.write_text(f"{expected[0]}\n", encoding="utf-8")
    clean = translate(lines[:1], "--score", file)
    file.write_text(f"{expected[0]}\n" + "\n" * (spare == "target"), encoding="utf-8")
    assert translate(lines[:1] + [""] * (spare == "source"), "--score", file) == clean


def test_attention_is_saved_for_each_line_and_never_mixed(cli, translate, toy_model, lines, tmp_path):
    given_lines = [lines[0], "", lines[1]]
    assert translate(given_lines, "--attention", tmp_path) == translate(given_lines, "--exact")
    assert sorted(path.name for path in tmp_path.glob("*.npz")) == ["000001.npz", "000003.npz"]
    again = cli("translate", "--model", toy_model, "--attention", tmp_path, stdin="a\n")
    assert again.exit_code == 2
    assert "new folder" in again.stderr


def test_a_bare_name_is_looked_up_in_the_models_data(cli, toy_model, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("translate", "valid.en", "--model", toy_model)
    assert result.stdout.splitlines()[: len(expected)] == expected
    assert str(toy_model / "data" / "valid.en") in result.stderr
    (tmp_path / "valid.en").write_text("42\n")
    assert cli("translate", "valid.en", "--model", toy_model).stdout == "42\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.en"], "absent.en: no such file, here or in"),
        (["elsewhere/valid.en"], "elsewhere/valid.en: no such file."),
        (["."], "cannot be read"),
        (["long.txt"], "long.txt:1: the line is over the limit"),
        (["one.txt", "--score", "two.txt"], "one.txt has 1 line but two.txt has 2 lines"),
        (["one.txt", "--score", "words.txt"], "Line 1 is over 1,024 pieces"),
        (["one.txt", "--score", "one.txt", "--beam", "2"], "leave out --beam"),
        (["one.txt", "--flags", "./one.txt"], "--flags would overwrite the input"),
        (["one.txt", "--flags", "absent/flags.tsv"], "absent/flags.tsv: No such file"),
    ],
)
def test_a_mistake_is_one_line(cli, toy_model, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name, text in {"one": "a\n", "two": "a\nb\n", "words": "a " * 2000, "long": "a" * (MAX_LINE + 1)}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    result = cli("translate", *arguments, "--model", toy_model)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_a_missing_file_is_not_said_to_be_missing_from_a_model_that_is_no_folder(cli):
    result = cli("translate", "absent.en", "--model", "hf:owner/name")
    assert result.stderr == "Error: absent.en: no such file. Check the name.\n"


def test_it_ends_with_its_reader_even_in_the_middle_of_a_block(toy_model, lines, tmp_path):
    (tmp_path / "big.en").write_text("\n".join(lines), encoding="utf-8")
    program = (
        "import nmt.cli, sys, time; from nmt.translation.inference.translator import Translator; "
        "real = Translator.flagged; "
        "Translator.flagged = lambda self, lines, *rest: time.sleep(600) if len(lines) > 16 else real(self, lines); "
        "nmt.cli.program()"
    )
    command = [sys.executable, "-c", program, "translate", tmp_path / "big.en", "--model", toy_model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            process.stdout.close()
            process.wait(timeout=60)
        finally:
            process.kill()
        assert process.stderr.read() == b""


def test_a_slow_reader_gets_every_line_of_unbuffered_output(toy_model, tmp_path):
    text = b"12345 67890 12345 67890\n" * 10_000  # more than a pipe holds
    (tmp_path / "big.en").write_bytes(text)
    command = [sys.executable, "-u", "-m", "nmt", "translate", tmp_path / "big.en", "--model", toy_model]
    with subprocess.Popen(command, bufsize=0, stdout=subprocess.PIPE) as process:
        first = process.stdout.read(1000) + process.stdout.read(1000)  # the second is past the first few lines
        time.sleep(0.5)
        assert len(first + process.stdout.read()) == len(text)


def test_a_pipe_is_answered_line_by_line_in_utf8_and_may_close_early(toy_model, lines, expected):
    with start(toy_model, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0") as process:
        for line, answer in [(lines[0], expected[0]), ("", ""), ("東京", "東京")]:
            process.stdin.write(f"{line}\n".encode())
            assert select.select([process.stdout], [], [], 120)[0], "no answer while the input is still open"
            assert process.stdout.readline() == f"{answer}\n".encode()
        process.stdout.close()  # as `| head` does
        process.stdin.write(f"{lines[1]}\n".encode())
        process.stdin.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode in (0, 1)
