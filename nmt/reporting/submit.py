"""`nmt submit`: one zip file with the code, a run's settings, its report and its private test translations."""

import logging
import re
import shlex
import zipfile
from collections.abc import Iterator
from pathlib import Path

from nmt.errors import UserError
from nmt.folder import CONFIG, REQUEST, member, read_json, replacing
from nmt.reporting.evidence import PRIVATE_TRANSLATIONS, Json, stamp
from nmt.reporting.report import FOLDER, PDF, stamps
from nmt.text.lines import read_lines
from nmt.translation.project import CHECKOUT, held_out_file

log = logging.getLogger(__name__)

SCRIPT = "run.sh"
# What is listed is packed, and nothing else: no data, no weights, and never the project's own report.
CODE = (
    *("train.py", "translate.py", "pyproject.toml", "README.md", "LICENSE*", "data/README.md", "checkpoints/README.md"),
    *("nmt/**/*", "scripts/**/*", "tests/**/*", "docs/**/*", "studies/*.toml"),
    "checkpoints/*/README.md",  # the bundled model's card: installing needs its folder
)
OF_THE_MACHINE = ("device", "precision")  # chosen afresh wherever the script runs
FOLDER_NAME = re.compile(r"\w[\w .+-]*(?<![ .])")
SETTINGS_ARRAY = re.compile(r"^SETTINGS=\(\n.*?^\)$", re.MULTILINE | re.DOTALL)


def submit(name: str, run: Path, report: Path | None, out: Path, project: Path) -> Path:
    name = name.removesuffix(".zip")
    if not FOLDER_NAME.fullmatch(name):
        raise UserError(f"{name!r} cannot name a folder. Use letters, digits, - and _; --out says where the zip goes.")
    config = read_json(member(run, CONFIG))
    handed_in = {PRIVATE_TRANSLATIONS: _translations(run, config), PDF: _report(run, report)}
    request = read_json(member(run, REQUEST))
    script = _script(project / SCRIPT, config, request["corpus"])
    if config["data"]["demonstration"]:
        log.warning("%s is the demonstration on %s, not a run on your own data.", run, config["data"]["corpus"])
    if request["init"]:
        log.warning("%s was fine-tuned from another model, which is not packed: run.sh trains afresh.", run)

    out.mkdir(parents=True, exist_ok=True)
    archive = out / f"{name}.zip"
    with (
        replacing(archive) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed,
    ):
        for inside, path in [*handed_in.items(), *_code(project)]:
            packed.write(path, f"{name}/{inside}")
        entry = zipfile.ZipInfo.from_file(project / SCRIPT, f"{name}/{SCRIPT}", strict_timestamps=False)
        packed.writestr(entry, script)
    return archive


def find_project() -> Path:
    for folder in (CHECKOUT, Path.cwd()):
        if (folder / SCRIPT).is_file() and (folder / "nmt").is_dir():
            return folder
    raise UserError(f"The code to pack was not found. Run `nmt submit` in the project's folder, beside {SCRIPT}.")


def _translations(run: Path, config: Json) -> Path:
    sources = held_out_file(run, "private_test", config["source"])
    translations = run / PRIVATE_TRANSLATIONS
    if not sources.exists():
        raise UserError(f"{sources} is missing. Train with {sources.name} in the data folder, or copy it here.")
    remedy = f"Make it with `nmt translate {sources} --model {run} > {translations}`."
    if not translations.exists():
        raise UserError(f"{translations} is missing. {remedy}")
    wanted = [line.strip() for line in read_lines(sources)]
    given = [line.strip() for line in read_lines(translations)]
    if len(given) != len(wanted):
        raise UserError(f"{translations} has {len(given):,} lines for {len(wanted):,} private source lines. {remedy}")
    for number, (source, translation) in enumerate(zip(wanted, given, strict=True), 1):
        if source and not translation:
            raise UserError(f"{translations}:{number}: the translation is blank. {remedy}")
    return translations


def _report(run: Path, given: Path | None) -> Path:
    place = given or run / FOLDER
    pdf = place if place.suffix.lower() == ".pdf" else place / PDF
    remedy = f"Make it with `nmt report --model {run}` and pdflatex, or name its place with --report."
    if not pdf.exists():
        raise UserError(f"{pdf} is missing. {remedy}")
    if stamps(pdf) != {stamp(run)}:
        raise UserError(f"{pdf} is not the report of {run} and its translations as they are now. {remedy}")
    return pdf


def _script(path: Path, config: Json, corpora: list[str]) -> str:
    """run.sh with every setting of the run spelt out, so that no later change of a preset can alter it."""
    options = [["--source", config["source"], "--target", config["target"]]]
    options += [["--corpus", name] for name in corpora]
    afresh = config["settings"] | {"low_rank": 0}  # there is no parent to update
    for key, value in afresh.items():
        if key not in OF_THE_MACHINE:
            text = "auto" if value is None else str(value).lower()
            options.append(["--set", f"{key}={text}"])
    array = "SETTINGS=(\n" + "".join(f"  {shlex.join(words)}\n" for words in options) + ")"
    script, found = SETTINGS_ARRAY.subn(lambda _: array, path.read_text(encoding="utf-8"), count=1)
    if not found:
        raise UserError(f"{path}: its settings were not found. Keep them between the lines `SETTINGS=(` and `)`.")
    return script


def _code(project: Path) -> Iterator[tuple[str, Path]]:
    for pattern in CODE:
        for path in sorted(project.glob(pattern)):
            inside = path.relative_to(project)
            if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in inside.parts):
                yield inside.as_posix(), path
