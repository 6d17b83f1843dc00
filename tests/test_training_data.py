"""Users' training files, through the real command line."""

import csv
import json

import pytest
import toy
from corpora import write_split

PAIRS = toy.pairs(120)


@pytest.fixture
def train(cli, project):
    return lambda *options: cli("train", "--steps", 1, *toy.options(max_pieces=30), *options)


def test_unequal_line_counts_stop_before_any_work(train, project):
    write_split(project / "data", PAIRS)
    write_split(project / "data", PAIRS[1:], languages=["de"])
    result = train("--out", "run")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert f"train.en has 120 lines but {project / 'data' / 'train.de'} has 119 lines" in result.stderr
    assert not list(project.glob("run/[!.]*"))


def test_unrecognised_files_never_start_the_demonstration(train, project):
    write_split(project / "data", PAIRS, "sentences")
    result = train()
    assert result.exit_code == 2
    assert "cannot tell what these are: sentences.de, sentences.en" in result.stderr


def test_what_was_dropped_or_repeated_is_reported(train, project):
    write_split(project / "data", [*PAIRS[:100], ("", "Leer."), ("dog " * 31, "Hund " * 31), PAIRS[0]])
    write_split(project / "data", PAIRS[100:110], "dev")
    write_split(project / "data", [*PAIRS[:3], *PAIRS[110:]], "test")
    result = train("--out", "run")
    assert result.exit_code == 0
    assert "Dropped pairs: 1 empty, 1 too long" in result.stderr
    assert "Kept duplicate pairs: 1" in result.stderr
    assert "3 of the public_test sentences also occur in training" in result.stderr
    file = project / "data" / "train.en"
    assert (project / "run/data/dropped.tsv").read_text().splitlines()[1:] == [
        f"{file}\t101\tempty",
        f"{file}\t102\ttoo long",
    ]


def test_a_spreadsheet_and_two_folders_train_the_same_as_two_files(train, project):
    with (project / "phrases.csv").open("w", encoding="cp1252", newline="") as file:
        rows = [("Phrases",), (), ("German", "English"), *(pair[::-1] for pair in PAIRS), ("", "")]
        csv.writer(file, delimiter=";").writerows(rows)
    refused = train("--data", "phrases.csv", "--out", "table")
    assert (refused.exit_code, "phrases.csv:" in refused.stderr, "--encoding" in refused.stderr) == (2, True, True)
    train("--data", "phrases.csv", "--out", "table", "--encoding", "windows-1252")
    halves = write_split(project / "a", PAIRS[:50]), write_split(project / "b", PAIRS[50:], encoding="utf-16")
    train("--data", halves[0], "--data", halves[1], "--out", "halves")
    train("--data", write_split(project / "files", PAIRS), "--out", "whole")
    assert len({(project / run / "model.safetensors").read_bytes() for run in ("table", "halves", "whole")}) == 1


def test_the_demonstration_has_three_splits_and_the_same_validation_for_any_seed(train, project, monkeypatch):
    multi30k = write_split(project / "corpora" / "multi30k", PAIRS[:100])
    write_split(multi30k, PAIRS[100:105], "val")
    write_split(multi30k, PAIRS[105:], "test_2016_flickr")
    monkeypatch.setenv("NMT_CORPORA", str(project / "corpora"))
    train("--out", "first", "--seed", 1)
    train("--out", "second", "--seed", 2, "--corpus", "multi30k")
    data = json.loads((project / "first/config.json").read_text())["data"]
    assert (data["corpus"], data["demonstration"], data["pairs"], data["valid_pairs"]) == ("multi30k", True, 90, 10)
    assert (project / "first/data/valid.en").read_bytes() == (project / "second/data/valid.en").read_bytes()
    for split, count in (("public_test", 15), ("private_test", 5)):
        assert (project / "first" / f"{split}_translations.txt").read_bytes().count(b"\n") == count
