import json
import re
import shlex
import shutil
import subprocess
from dataclasses import asdict

import pytest

from nmt.config import parse_assignments
from nmt.reporting.evidence import stamp
from nmt.reporting.script import SETTINGS_ARRAY
from nmt.translation.training.settings import PRESETS

TRANSLATIONS = "private_test_translations.txt"
FINE_TUNING = {"low_rank": 32, "learning_rate": 1.2345e-5}


@pytest.fixture
def run(toy_model, project):
    return shutil.copytree(toy_model, project / "run")


@pytest.fixture
def unpacked(cli, run, tmp_path):
    """The submission of the toy run, had it had these settings and been asked for in this way."""

    def submit(settings=None, synthetic=None, arguments=(), **request):
        config = read(run / "config.json")
        config["settings"] |= settings or {}
        config["data"]["synthetic"] = synthetic
        (run / "config.json").write_text(json.dumps(config))
        (run / "request.json").write_text(json.dumps(read(run / "request.json") | request))
        pretend_pdf(run)
        assert cli("submit", "name", "--model", run, *arguments).exit_code == 0
        shutil.unpack_archive(tmp_path / "name.zip", tmp_path)
        return tmp_path / "name"

    return submit


def read(path):
    return json.loads(path.read_text())


def pretend_pdf(run):
    (run / "report").mkdir()
    (run / "report" / "report.pdf").write_text(f"%PDF /NmtRun ({stamp(run)})")


def options(folder):
    array = SETTINGS_ARRAY.search((folder / "run.sh").read_text())[0]
    return shlex.split(subprocess.check_output(["bash", "-c", array + '\necho "${SETTINGS[@]}"'], text=True))


def assigned(folder):
    words = options(folder)
    return parse_assignments(value for option, value in zip(words[::2], words[1::2], strict=True) if option == "--set")


def test_submit_refuses_our_report_and_wrong_translations(cli, run, pytestconfig, tmp_path):
    def refusal(*options):
        result = cli("submit", "name", "--model", run, *options)
        assert result.exit_code == 2 and not (tmp_path / "name.zip").exists()
        return result.stderr

    assert "report.pdf is missing" in refusal()
    (tmp_path / "other.pdf").write_text("%PDF /NmtRun (0a1b)")
    for other in [tmp_path / "other.pdf", *pytestconfig.rootpath.glob("report/report.pdf")]:
        assert "is not the report of" in refusal("--report", other)
    pretend_pdf(run)
    lines = (translations := run / "private_test_translations.txt").read_text().splitlines(keepends=True)
    translations.write_text("".join(lines[1:]))
    assert f"has {len(lines) - 1} lines for {len(lines)} private source lines" in refusal()
    translations.write_text("".join(["something else\n", *lines[1:]]))
    assert "is not the report of" in refusal()


@pytest.fixture
def ensembles(run, project):
    """Other translations than the run's, where run.sh puts the run's."""
    lines = (run / TRANSLATIONS).read_text().splitlines()
    (project / TRANSLATIONS).write_text("".join(f"{line} ja\n" for line in lines))
    return project / TRANSLATIONS


def test_two_sets_of_translations_need_a_choice(cli, run, ensembles, tmp_path):
    pretend_pdf(run)
    result = cli("submit", "name", "--model", run)
    assert result.exit_code == 2 and "differs from" in result.stderr and "--translations" in result.stderr
    ensembles.write_text("ja\n")
    assert "has 1 lines for" in cli("submit", "name", "--model", run, "--translations", ensembles).stderr
    assert "none.txt" in cli("submit", "name", "--model", run, "--translations", "none.txt").stderr
    assert not (tmp_path / "name.zip").exists()


@pytest.mark.parametrize("is_own", [True, False])
def test_the_chosen_translations_are_packed_and_credited(run, ensembles, unpacked, is_own):
    chosen = run / TRANSLATIONS if is_own else ensembles
    folder = unpacked(arguments=["--translations", chosen])
    assert (folder / TRANSLATIONS).read_text() == chosen.read_text()
    assert ("`run.sh` did not make" in (folder / "README.md").read_text()) != is_own


def test_what_run_sh_copied_from_another_run_is_no_rival(run, ensembles, unpacked, project):
    (other := project / "checkpoints" / "other").mkdir()
    shutil.copy(ensembles, other)
    assert (unpacked() / TRANSLATIONS).read_text() == (run / TRANSLATIONS).read_text()


def test_the_same_models_translations_from_another_processor_get_only_a_warning(cli, run, ensembles, unpacked):
    _, *others = (run / TRANSLATIONS).read_text().splitlines(keepends=True)
    ensembles.write_text("".join(["Etwas anderes.\n", *others]))
    assert (unpacked() / TRANSLATIONS).read_text() == (run / TRANSLATIONS).read_text()
    assert "in 1 of" in cli("submit", "name", "--model", run).stderr


def run_script(folder, has_data, *arguments):
    """With a python that only tells what it was asked."""
    (folder / "scripts" / "setup.sh").write_text("")
    (python := folder / ".venv" / "bin" / "python").parent.mkdir(parents=True, exist_ok=True)
    python.write_text(f'#!/bin/sh\ncase "$1" in *has_data.py) echo {has_data}; exit;; esac\necho "$@"\n')
    python.chmod(0o755)
    return subprocess.run(["bash", "run.sh", *arguments], cwd=folder, capture_output=True, text=True)


def test_without_its_corpus_the_packed_script_stops(unpacked):
    folder = unpacked()
    stopped = run_script(folder, False)
    assert (stopped.returncode, stopped.stdout) == (2, "") and "data/ is empty" in stopped.stderr
    for has_data, *arguments in [(True,), (False, "--data", "elsewhere"), (False, "--help")]:
        assert "train.py" in run_script(folder, has_data, *arguments).stdout


def test_a_named_corpus_needs_no_files(unpacked):
    assert "--corpus multi30k" in run_script(unpacked(corpus=["multi30k"], data=[]), False).stdout


def test_files_beside_a_named_corpus_are_read_too(unpacked):
    folder = unpacked(corpus=["multi30k"])
    assert run_script(folder, False).returncode == 2
    assert f"--data {folder / 'data'} " in run_script(folder, True).stdout


@pytest.mark.parametrize("minutes", [None, 3.0])
def test_the_readme_says_what_the_clock_decided(unpacked, minutes):
    stage = {"teachers": [], "lines": 9000, "lines_done": 1200, "greedy_from": 64}
    folder = unpacked({"minutes": minutes}, {"stages": [stage]}, monolingual=["news.de"])
    readme = (folder / "README.md").read_text()
    assert ("repeats the run" in readme) == (minutes is None)
    for difference in ("helper model", "1,200 of 9,000 lines", "greedy to save time"):
        assert (difference in readme) == (minutes is not None)


def test_the_packed_script_holds_the_runs_settings(run, unpacked):
    folder = unpacked()
    assert options(folder)[:4] == ["--source", "en", "--target", "de"]
    packed = asdict(PRESETS.load(overrides=assigned(folder)))
    assert packed == read(run / "config.json")["settings"] | {"device": None, "precision": None}
    assert all((folder / path).exists() for path in ("train.py", "scripts/setup.sh", "nmt/analysis/page.html"))


def test_minutes_become_the_steps_that_they_bought(unpacked):
    packed = PRESETS.load(overrides=assigned(unpacked({"minutes": 3.0, "epochs": 99.0, "steps": None})))
    assert (packed.minutes, packed.epochs, packed.steps) == (None, None, 400)


def test_models_from_the_hub_and_monolingual_text_are_named(unpacked):
    folder = unpacked(FINE_TUNING, init="hf:a/b", teachers=["hf:c/d"], monolingual=["/home/me/news.de"])
    assert options(folder)[4:10] == ["--init", "hf:a/b", "--teacher", "hf:c/d", "--monolingual", "monolingual/news.de"]
    assert assigned(folder).items() >= FINE_TUNING.items()
    assert "`monolingual/news.de`" in (folder / "README.md").read_text()


@pytest.mark.parametrize("asked", [{"init": "/home/me/mine"}, {"teachers": ["/home/me/mine"]}], ids=str)
def test_settings_that_need_a_model_of_this_machine_give_way_to_the_recipe(unpacked, pytestconfig, asked):
    folder = unpacked(FINE_TUNING, **asked)
    assert options(folder) == [
        *("--source", "en", "--target", "de", "--set", "encoding=utf-8"),
        *options(pytestconfig.rootpath),
    ]
    assert "`run.sh` cannot repeat it" in (folder / "README.md").read_text()


def test_no_packed_page_has_a_dead_link(unpacked):
    folder = unpacked()
    assert (folder / "README.md").read_text().startswith("# name\n")
    pages = [page for page in folder.rglob("*.md") if page.parent.name != "templates"]
    prose = {page: re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL) for page in pages}
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", prose[page])]
    assert len(links) > 20 and [link for link in links if not link.exists()] == []
