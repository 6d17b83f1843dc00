"""The run.sh of a submission: the project's own, with the options that repeat one run."""

import re
import shlex
from pathlib import Path

from nmt.config import as_text
from nmt.errors import UserError
from nmt.reporting.evidence import Json
from nmt.training.settings import BUDGETS
from nmt.translation.convert.store import HUB

SETTINGS_ARRAY = re.compile(r"^SETTINGS=\(\n(.*?)^\)$", re.MULTILINE | re.DOTALL)
SETUP = re.compile(r"^source .*scripts/setup\.sh.*\n", re.MULTILINE)
OF_THE_MACHINE = ("device", "precision")  # chosen afresh wherever the script runs
DATA_CHECK = """
# The run was on files, so a demonstration must not take its place, nor that of its translations.
if ! [[ " $* " =~ \\ (--data|--corpus|--help|-h)[\\ =] ]]; then
  has_data=$("$root/.venv/bin/python" "$root/scripts/has_data.py")
  if [[ $has_data != True ]]; then
    echo "Error: data/ is empty. Put the run's corpus there, as data/README.md says, or name it with --data." >&2
    exit 2
  fi
{then}fi
"""
POOL_DATA = '  SETTINGS+=(--data "$root/data")  # beside --corpus, it is not read unless named\n'


def unpacked_models(request: Json) -> list[str]:
    """The parent and the teachers that only this machine has."""
    return [name for name in [request["init"], *request.get("teachers", [])] if name and not name.startswith(HUB)]


def monolingual_files(request: Json) -> list[str]:
    """Where the script looks for them."""
    return [f"monolingual/{Path(path).name}" for path in request.get("monolingual", [])]


def needs_files(request: Json, config: Json) -> bool:
    """Whether the run had data that is not downloaded."""
    return bool(request["data"] or not (request["corpus"] or config["data"]["demonstration"]))


def script_for(path: Path, request: Json, config: Json, results: Json) -> str:
    """Every setting is spelt out, so that no later change of a preset can alter the run."""
    script = path.read_text(encoding="utf-8")
    if needs_files(request, config):
        if not (setup := SETUP.search(script)):
            raise UserError(f"{path}: the line that sources scripts/setup.sh was not found. Put it back.")
        check = DATA_CHECK.format(then=POOL_DATA if request["corpus"] else "")
        script = script[: setup.end()] + check + script[setup.end() :]
    if not (array := SETTINGS_ARRAY.search(script)):
        raise UserError(f"{path}: its settings were not found. Keep them between the lines `SETTINGS=(` and `)`.")
    options = [["--source", request["source"], "--target", request["target"]]]
    options += [["--corpus", name] for name in request["corpus"]]
    if config["data"]["demonstration"]:
        options.append(["--corpus", config["data"]["corpus"]])
    if unpacked_models(request):  # the run's settings suit a model that starts from those, and no other
        options.append(["--set", f"encoding={config['settings']['encoding']}"])
        recipe = array[1]
    else:
        options += [["--init", request["init"]]] if request["init"] else []
        options += [["--teacher", name] for name in request.get("teachers", [])]
        options += [["--monolingual", name] for name in monolingual_files(request)]
        options += [["--set", f"{key}={as_text(value)}"] for key, value in _pinned(config["settings"], results).items()]
        recipe = ""
    lines = "".join(f"  {shlex.join(words)}\n" for words in options)
    return script[: array.start(1)] + lines + recipe + script[array.end(1) :]


def _pinned(settings: Json, results: Json) -> Json:
    if settings["minutes"]:  # which would buy another machine another number of steps
        settings = settings | dict.fromkeys(BUDGETS) | {"steps": results["steps"]}
    return {key: value for key, value in settings.items() if key not in OF_THE_MACHINE}
