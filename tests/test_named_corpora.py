"""The downloader and the named corpora, against a server on loopback that holds generated archives."""

import gzip
import hashlib
import io
import os
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from corpora import find, make_pairs, pairs_of, write_split

from nmt.errors import UserError
from nmt.translation.data import ding
from nmt.translation.data.named import CORPORA, Assembled

PAIRS = make_pairs(90)
A, B, C = PAIRS[:30], PAIRS[30:60], PAIRS[60:]
SHARED = Path(__file__).parents[2] / "shared" / "data" / "mt"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that every download comes from. The cache is empty, and there is no apt."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("NMT_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("NMT_CORPORA", raising=False)
    yield folder
    server.shutdown()
    server.server_close()


def trust(name, served, monkeypatch):
    """Give a corpus the checksums of our archives in place of the real ones."""

    def trusted(extract):
        checksum = hashlib.sha256((served / extract.download.name).read_bytes()).hexdigest()
        return replace(extract, download=replace(extract.download, checksum=checksum))

    files = {file: [*map(trusted, extracts)] for file, extracts in CORPORA[name].build.files.items()}
    monkeypatch.setitem(CORPORA, name, replace(CORPORA[name], build=Assembled(files)))


def sides(stem, pairs):
    return {f"{stem}.{language}": "\n".join(pair[side] for pair in pairs) for side, language in enumerate(("en", "de"))}


def sgml(lines):
    segments = "".join(f'<seg id="{n}">{line} </seg>\n' for n, line in enumerate(lines, 1))
    return f'<srcset setid="made-up">\n<doc docid="a&b">\n<p>\n{segments}</p>\n</doc>\n</srcset>\n'


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name, text in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))


def serve_multi30k(served):
    for name, text in (sides("train", A) | sides("val", B) | sides("test_2016_flickr", C)).items():
        (served / f"{name}.gz").write_bytes(gzip.compress(text.encode()))


def test_an_empty_data_folder_downloads_the_demonstration_once(served, tmp_path, monkeypatch):
    serve_multi30k(served)
    trust("multi30k", served, monkeypatch)
    data = tmp_path / "data"
    data.mkdir()
    for name in ("README.md", ".gitkeep", ".DS_Store"):
        (data / name).touch()
    corpus = find(default=data)
    assert (corpus.name, corpus.demonstration, "Elliott" in corpus.credit) == ("multi30k", True, True)
    assert {split: pairs_of(corpus, split) for split in corpus.splits} == {
        "train": A,
        "public_test": C,
        "private_test": B,
    }
    shutil.rmtree(served)
    assert find(corpus=["multi30k"]) == replace(corpus, demonstration=False)


def test_a_wrong_checksum_or_a_missing_file_leaves_nothing_to_train_on(served, tmp_path):
    with pytest.raises(UserError, match=r"train\.en\.gz: cannot be downloaded \(HTTP 404\)"):
        find(corpus=["multi30k"])
    serve_multi30k(served)
    with pytest.raises(UserError, match="does not match its checksum"):
        find(corpus=["multi30k"])
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.stat().st_size]


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs a copy of Multi30k in ../shared")
def test_the_checksums_are_those_of_multi30k(served):
    shutil.copytree(SHARED / "multi30k", served, dirs_exist_ok=True, copy_function=shutil.copyfile)
    corpus = find(corpus=["multi30k"])
    assert [len(pairs_of(corpus, split)) for split in corpus.splits] == [29_000, 1000, 1014]


def test_tatoeba_and_europarl_together(served):
    (served / "deu-eng.zip").write_text("<html>Not acceptable</html>")
    with pytest.raises(UserError, match="cannot be unpacked"):
        find(corpus=["tatoeba"])
    with zipfile.ZipFile(served / "deu-eng.zip", "w") as archive:
        archive.writestr("deu.txt", "".join(f"{source}\t{target}\tCC-BY 2.0 (France)\r\n" for source, target in A))
    write_tar(served / "de-en.tgz", sides("europarl-v7.de-en", B) | {"../outside": "never unpacked"})
    assert pairs_of(find(corpus=["tatoeba", "europarl"])) == A + B
    assert pairs_of(find(corpus=["tatoeba"], source="de")) == [pair[::-1] for pair in A]
    assert not list(served.parent.rglob("outside"))


def test_wmt14_and_news_commentary(served, monkeypatch):
    stray = [("One\rline.", "Eine\u2028Zeile.")]
    write_tar(served / "training-parallel-europarl-v7.tgz", sides("training/europarl-v7.de-en", A))
    write_tar(served / "training-parallel-commoncrawl.tgz", sides("./commoncrawl.de-en", B))
    write_tar(served / "training-parallel-nc-v9.tgz", sides("training/news-commentary-v9.de-en", stray))
    english, german = sgml(["Salt & <pepper>.", "Two."]), sgml(["Salz & <Pfeffer>.", "Zwei."])
    write_tar(served / "test.tgz", {"test/newstest2013-src.en.sgm": english, "test/newstest2013-src.de.sgm": german})
    stem = "test-full/newstest2014-deen"
    write_tar(served / "test-full.tgz", {f"{stem}-src.en.sgm": sgml(["Last."]), f"{stem}-ref.de.sgm": sgml(["Letzt."])})
    trust("wmt14", served, monkeypatch)
    trust("news-commentary", served, monkeypatch)
    corpus = find(corpus=["wmt14"])
    assert pairs_of(corpus) == A + B + stray
    assert pairs_of(corpus, "valid") == [("Salt & <pepper>.", "Salz & <Pfeffer>."), ("Two.", "Zwei.")]
    assert pairs_of(corpus, "public_test") == [("Last.", "Letzt.")]
    assert pairs_of(find(corpus=["news-commentary"])) == stray


def test_a_local_folder_of_corpora_comes_first(served, tmp_path, monkeypatch):
    write_split(tmp_path / "local" / "europarl", A)
    write_split(tmp_path / "local" / "mine", B)
    monkeypatch.setenv("NMT_CORPORA", str(tmp_path / "local"))
    assert pairs_of(find(corpus=["europarl", "mine"])) == A + B
    with pytest.raises(UserError, match="Did you mean 'tatoeba'"):
        find(corpus=["tatoba"])
    monkeypatch.setenv("NMT_CORPORA", str(tmp_path / "typo"))
    with pytest.raises(UserError, match=r"NMT_CORPORA=.*no such folder"):
        find()


def test_ding_entries_become_pairs():
    entries = [
        "# Version :: made up",
        "Hund {m}; Köter {m} [ugs.] | Hunde {pl} :: dog; cur | dogs",
        "etw. sehen {vt} | Der Hund sieht/erblickt (oft) Katzen. :: to see sth. | The dog sees / spots cats [coll.].",
        "eins | zwei :: one",
    ]
    expected = [("dog", "Hund"), ("dogs", "Hunde"), ("The dog sees cats.", "Der Hund sieht Katzen.")]
    assert list(ding.read_pairs(entries)) == expected


@pytest.mark.skipif(os.name != "posix", reason="stands in for apt with shell scripts")
def test_without_multi30k_the_demonstration_is_ding_even_with_no_package_lists(served, tmp_path, caplog):
    with pytest.raises(UserError, match=r"needs apt-get.*\nPut train\.en and train\.de"):
        find()
    dictionary = tmp_path / "de-en"
    phrases = "Hund {m} :: dog\nZwergmoorhuhn {n} :: pygmy grouse\n"
    dictionary.write_text(phrases + "".join(f"{target} :: {source}\n" for source, target in PAIRS), encoding="utf-8")
    programs = {
        "apt-get": 'case "$*" in *Lists=*update) touch updated;; *Lists=*download*) mv updated trans-de-en_1_all.deb;;'
        " *) exit 100;; esac",
        "dpkg-deb": f'mkdir -p "$3/usr/share/trans" && cp "{dictionary}" "$3/usr/share/trans"',
    }
    (tmp_path / "bin").mkdir()
    for name, script in programs.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    corpus = find()
    assert (corpus.name, corpus.demonstration, "Frank Richter" in corpus.credit) == ("ding", True, True)
    assert "Using Debian's Ding corpus instead" in caplog.text
    splits = [pairs_of(corpus, split) for split in corpus.splits]
    assert [len(pairs) for pairs in splits] == [85, 2, 2, 2]
    assert sorted(pair for pairs in splits for pair in pairs) == sorted([*PAIRS, ("dog", "Hund")])
