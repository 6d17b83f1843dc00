import gzip
import io
import subprocess
import sys
import types

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt.errors import UserError
from nmt.text import lines as reader
from nmt.text.lines import MAX_LINE, UNDECODABLE, read_blocks, read_lines, write_lines

LINE = st.text(st.characters(codec="utf-8", exclude_characters="\n\0\ufeff")).map(lambda line: line.rstrip("\r"))
seeded = settings(derandomize=True, deadline=None, database=None)


class Pipe:
    """Standard input that delivers the given chunks, one for each read."""

    def __init__(self, chunks):
        self.chunks = list(chunks)

    def read1(self, _):
        return self.chunks.pop(0) if self.chunks else b""


def piped(monkeypatch, chunks):
    pipe = Pipe(chunks)
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(buffer=pipe))
    return pipe


@seeded
@given(
    lines=st.lists(LINE, min_size=1, max_size=8),
    end=st.sampled_from(["\n", "\r\n"]),
    saved=st.sampled_from([("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]),
    final_newline=st.booleans(),
    size=st.integers(1, 9),
)
@example(["a\rb", "c\fd\x85e\u2028f", "", "\u00a0\t"], "\r\n", ("\ufeff", "utf-16-le"), False, 1)
def test_any_lines_read_back_however_they_are_saved_and_delivered(lines, end, saved, final_newline, size):
    mark, encoding = saved
    content = (mark + end.join(lines) + end * (final_newline or not lines[-1])).encode(encoding)
    with pytest.MonkeyPatch.context() as monkeypatch:
        piped(monkeypatch, [content[start : start + size] for start in range(0, len(content), size)])
        assert list(read_lines(None)) == lines


@seeded
@given(lines=st.lists(st.text(st.characters(codec="utf-8")), max_size=8))
def test_written_lines_are_as_many_for_any_program(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "written.txt"
    write_lines(path, lines)
    assert len(path.read_bytes().decode().splitlines()) == len(lines)


def test_a_typed_line_comes_before_the_next_is_asked_for(monkeypatch):
    pipe = piped(monkeypatch, [b"a\n", b"second\nthird\nfou", b"rth\n"])
    blocks = read_blocks(None)
    assert (next(blocks), len(pipe.chunks)) == (["a"], 2)
    assert (next(blocks), len(pipe.chunks)) == (["second", "third"], 1)
    assert list(blocks) == [["fourth"]]


def test_gzip_and_a_named_encoding(tmp_path):
    path = tmp_path / "text.de.gz"
    path.write_bytes(gzip.compress("„Grüße“\r\n5 €".encode("cp1252")))
    assert list(read_lines(path, "latin1")) == ["„Grüße“", "5 €"]


def test_bad_bytes_are_named_by_line_after_the_lines_before_them(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 16)
    path = tmp_path / "text.de"
    path.write_bytes(b"fine\n" * 9 + b"Gr\xfc\xdfe\nnever\n")
    seen = []
    with pytest.raises(UserError, match=r"text\.de:10: .*--encoding"):
        seen.extend(read_lines(path))
    assert seen == ["fine"] * 9
    assert list(read_lines(path, strict=False))[9:] == [f"Gr{UNDECODABLE}{UNDECODABLE}e", "never"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.txt", "fine\nü".encode()[:-1], r"cut\.txt:2: .*not utf-8"),
        ("unmarked.txt", "A dog.\n".encode("utf-16-le"), r":1: NUL bytes.*utf-16le"),
        ("wide.txt", "A dog.\n".encode("utf-32"), r":1: NUL bytes"),
        ("cut.gz", gzip.compress(b"line\n" * 100)[:-9], "not a whole gzip file"),
        ("plain.gz", b"line\n", "not a whole gzip file"),
        ("long.txt", b"short\n" + b"x" * (MAX_LINE + 1) + b"\n", r":2: .*over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.endswith(("txt", "gz")) else "",
)
def test_unreadable_files_are_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_lines(tmp_path / name))


def test_a_line_at_the_limit_is_read(tmp_path):
    (tmp_path / "long.txt").write_bytes(b"x" * MAX_LINE + b"\r\nshort\n")
    assert [len(line) for line in read_lines(tmp_path / "long.txt")] == [MAX_LINE, 5]


def test_an_unknown_encoding_and_a_missing_file_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text\n")))
    with pytest.raises(UserError, match="Unknown encoding 'klingon'"):
        list(read_lines(None, "klingon"))
    with pytest.raises(UserError, match=r"gone\.en: cannot be read"):
        list(read_lines(tmp_path / "gone.en"))


def test_old_mac_line_ends_are_named(tmp_path, caplog):
    (tmp_path / "mac.txt").write_bytes(b"one\rtwo\rthree\r")
    assert list(read_lines(tmp_path / "mac.txt")) == ["one\rtwo\rthree"]
    assert "carriage returns but no line feed" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_a_two_gigabyte_line_is_refused_under_a_memory_cap(tmp_path):
    bomb = tmp_path / "bomb.txt.gz"
    bomb.write_bytes(gzip.compress(b"word " * 2_000_000) * 200)
    capped = ["bash", "-c", 'ulimit -v 600000; OPENBLAS_NUM_THREADS=1 exec "$@"', "bash"]
    result = subprocess.run([*capped, sys.executable, "-m", "nmt", "score", bomb, bomb], capture_output=True, text=True)
    assert result.returncode == 2
    assert "bomb.txt.gz:1: the line is over the limit of 1,048,576 characters" in result.stderr
