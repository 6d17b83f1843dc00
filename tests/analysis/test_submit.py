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

FINE_TUNING = {"low_rank": 32, "learning_rate": 1.2345e-5}


@pytest.fixture
def run(toy_model, project):
    return shutil.copytree(toy_model, project / "run")


@pytest.fixture
def unpacked(cli, run, tmp_path):
    """The submission of the toy run, had it had these settings and been asked for in this way."""

    def submit(settings=None, **request):
        config = read(run / "config.json")
        config["settings"] |= settings or {}
        (run / "config.json").write_text(json.dumps(config))
        (run / "request.json").write_text(json.dumps(read(run / "request.json") | request))
        pretend_pdf(run)
        assert cli("submit", "name", "--model", run).exit_code == 0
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
