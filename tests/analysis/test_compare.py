import json
import random
import subprocess
import sys

import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

import nmt

REFERENCES = [f"the {n} red boats sail home at night , and the old keeper waves" for n in range(40)]


def garbled(share, seed):
    draw = random.Random(seed)
    return [" ".join("blue" if draw.random() < share else word for word in line.split()) for line in REFERENCES]


SYSTEMS = {"base": garbled(0.2, 1), "alike": garbled(0.2, 2), "good": garbled(0.05, 3)}


@pytest.fixture
def files(project):
    for name, lines in (SYSTEMS | {"reference": REFERENCES}).items():
        (project / name).write_text("".join(f"{line}\n" for line in lines))
    return project


def test_the_figures_are_sacrebleus():
    references = [REFERENCES, garbled(0.3, 4)]
    ours = nmt.compare(SYSTEMS, references)
    metrics = {"BLEU": BLEU(force=True), "chrF2": CHRF()}
    _, theirs = PairedTest(list(SYSTEMS.items()), metrics, references, test_type="bs", n_samples=1000)()
    for key, name in {"bleu": "BLEU", "chrf": "chrF2"}.items():
        for system, result in zip(ours["systems"], theirs[name], strict=True):
            low, high = system[key]["interval"]
            assert (system[key]["score"], (high - low) / 2) == pytest.approx((result.score, result.ci), abs=1e-3)
        p_values = [pair[key]["p_value"] for pair in ours["pairs"] if pair["baseline"] == "base"]
        assert p_values == pytest.approx([result.p_value for result in theirs[name][1:]], abs=0.002)


def test_every_pair_gets_a_verdict(cli, files):
    (files / "copy").write_text((files / "base").read_text() + "\n")
    rows = cli("compare", "base", "good", "copy", "--reference", "reference").stdout.split("\n\n")[1].splitlines()[2:]
    cells = [[cell.strip() for cell in row.split("|")] for row in rows]
    assert [(each[1], each[2], each[5], each[8]) for each in cells] == [
        ("good", "base", "better", "better"),
        ("copy", "base", "noise", "noise"),
        ("copy", "good", "worse", "worse"),
    ]


def test_json_is_the_python_result_and_torch_is_never_loaded(files):
    command = [sys.executable, "-X", "importtime", "-m", "nmt", "compare", *SYSTEMS, "--reference", "reference"]
    result = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(result.stdout) == nmt.compare(SYSTEMS, [REFERENCES])
    assert " torch" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("base --reference reference", "needs two systems"),
        ("base good base --reference reference", "base is given twice"),
        ("base short --reference reference", "base has 40 lines but short has 1 line"),
        ("short tiny --reference short", "fewer than 20 lines, and these have 1"),
    ],
)
def test_mistakes(cli, files, arguments, message):
    for name in ("short", "tiny"):
        (files / name).write_text(f"a {name} line\n")
    result = cli("compare", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_a_flat_list_of_references_is_refused():
    with pytest.raises(nmt.UserError, match="list of such lists"):
        nmt.compare(SYSTEMS, REFERENCES)


def test_the_system_that_is_written_differently_is_named(cli, files):
    (files / "good").write_text((files / "good").read_text().replace(" ,", ","))
    warnings = cli("compare", "base", "good", "--reference", "reference").stderr
    assert "good: The references are tokenised" in warnings and "base:" not in warnings
