"""`nmt submit`: one zip file with the code, a run's settings, its report and its private test translations."""

import logging
import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import zip_longest
from pathlib import Path

import jinja2

from nmt.errors import UserError
from nmt.folder import CONFIG, REQUEST, RESULTS, member, read_json, replacing
from nmt.progress import duration
from nmt.reporting.evidence import PRIVATE_TRANSLATIONS, Json, stamp
from nmt.reporting.report import FOLDER, PDF, SOURCE, stamps
from nmt.reporting.script import monolingual_files, needs_files, script_for, unpacked_models
from nmt.reporting.typeset import TEMPLATES, included_files
from nmt.text.lines import read_lines
from nmt.translation.project import CHECKOUT, held_out_file, project_folder

log = logging.getLogger(__name__)

SCRIPT, README = "run.sh", "README.md"
# What is listed is packed, and nothing else: no data, no weights, and never the project's own report.
CODE = (
    *("train.py", "translate.py", SCRIPT, "pyproject.toml", "LICENSE*", "data/README.md", "checkpoints/README.md"),
    *("nmt/**/*", "scripts/**/*", "tests/**/*", "docs/**/*", "studies/*.toml"),
    "checkpoints/*/README.md",  # the bundled model's card: installing needs its folder
)
ROUNDING_SHARE = 0.1  # of the lines: one model may change so many, on another processor or in another release
FOLDER_NAME = re.compile(r"\w[\w .+-]*(?<![ .])")
CODE_OR_LINK = re.compile(r"(?s)```.*?```|`[^`\n]*`|!?\[(?P<text>[^\]]*)\]\((?P<path>[^)#:\s]+)(#[^)\s]*)?\)")


def submit(name: str, run: Path, report: Path | None, out: Path, project: Path, chosen: Path | None = None) -> Path:
    name = name.removesuffix(".zip")
    if not FOLDER_NAME.fullmatch(name):
        raise UserError(f"{name!r} cannot name a folder. Use letters, digits, - and _; --out says where the zip goes.")
    config = read_json(member(run, CONFIG))
    translations, own = chosen or run / PRIVATE_TRANSLATIONS, run / PRIVATE_TRANSLATIONS
    _check_translations(translations, run, config)
    if not chosen:
        _refuse_a_rival(own)
    pdf, by_run = _report(run, report), _same_lines(translations, own)
    request, results = read_json(member(run, REQUEST)), read_json(member(run, RESULTS))
    if config["data"]["demonstration"]:
        log.warning("%s is the demonstration on %s, not a run on your own data.", run, config["data"]["corpus"])
    for model in unpacked_models(request):
        log.warning("%s learnt from %s, which is not packed: run.sh trains afresh, by its own recipe.", run, model)
    if not by_run:
        log.warning("The translations in %s are not those of %s, which the report is about.", translations, run)

    code = dict(_code(project))
    files = _report_source(run, pdf) | code | {PRIVATE_TRANSLATIONS: translations, PDF: pdf, README: TEMPLATES / README}
    rewritten = {
        inside: _without_dead_links(inside, path.read_text(encoding="utf-8"), code)
        for inside, path in code.items()
        if path.suffix == ".md" and not path.is_relative_to(project / "nmt")
    }
    rewritten[README] = _readme(name, files, request, config, results, by_run)
    if not by_run:  # a shell's > may have written UTF-16
        rewritten[PRIVATE_TRANSLATIONS] = "".join(f"{line}\n" for line in read_lines(translations))
    rewritten[SCRIPT] = script_for(project / SCRIPT, request, config, results)

    out.mkdir(parents=True, exist_ok=True)
    archive = out / f"{name}.zip"
    with replacing(archive) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as packed:
        for inside, path in files.items():
            entry = zipfile.ZipInfo.from_file(path, f"{name}/{inside}", strict_timestamps=False)
            packed.writestr(entry, rewritten.get(inside) or path.read_bytes(), zipfile.ZIP_DEFLATED)
    return archive


def find_project() -> Path:
    for folder in (CHECKOUT, Path.cwd()):
        if (folder / SCRIPT).is_file() and (folder / "nmt").is_dir():
            return folder
    raise UserError(f"The code to pack was not found. Run `nmt submit` in the project's folder, beside {SCRIPT}.")


def _check_translations(translations: Path, run: Path, config: Json) -> None:
    sources = held_out_file(run, "private_test", config["source"])
    if not sources.exists():
        raise UserError(f"{sources} is missing. Train with {sources.name} in the data folder, or copy it here.")
    remedy = f"Give --translations a file with one translation for each line of {sources}."
    if translations == run / PRIVATE_TRANSLATIONS:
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


def _refuse_a_rival(own: Path) -> None:
    """The project's own file may hold the user's choice, such as an ensemble's, unless run.sh copied it from a run."""
    runs = project_folder("checkpoints")
    rival = runs.parent / PRIVATE_TRANSLATIONS
    if not rival.is_file() or any(_same_lines(rival, each) for each in [own, *runs.glob(f"*/{PRIVATE_TRANSLATIONS}")]):
        return
    pairs = zip_longest(read_lines(rival, strict=False), read_lines(own, strict=False))
    differ = [first != second for first, second in pairs]
    found = f"{rival} differs from the run's {own} in {sum(differ):,} of {len(differ):,} lines."
    if sum(differ) > ROUNDING_SHARE * len(differ):
        raise UserError(f"{found} Say which of the two to hand in, with --translations FILE.")
    log.warning(f"{found} The run's is packed. For the other, give it as --translations.")


def _same_lines(one: Path, other: Path) -> bool:
    return other.exists() and list(read_lines(one, strict=False)) == list(read_lines(other, strict=False))


def _report(run: Path, given: Path | None) -> Path:
    place = given or run / FOLDER
    pdf = place if place.suffix.lower() == ".pdf" else place / PDF
    remedy = f"Make it with `nmt report --model {run}` and pdflatex, or name its place with --report."
    if not pdf.exists():
        raise UserError(f"{pdf} is missing. {remedy}")
    if stamps(pdf) != {stamp(run)}:
        raise UserError(f"{pdf} is not the report of {run} and its translations as they are now. {remedy}")
    return pdf


def _report_source(run: Path, pdf: Path) -> dict[str, Path]:
    """The LaTeX source and the files that it includes. A PDF that was compiled elsewhere may have come alone."""
    for source in (pdf.with_suffix(".tex"), run / FOLDER / SOURCE):
        if source.exists() and stamps(source) == {stamp(run)}:
            return {SOURCE: source} | included_files(source, source.parent)
    log.warning("This run's %s is neither beside %s nor in %s, so it is not packed.", SOURCE, pdf, run / FOLDER)
    return {}


def _readme(name: str, files: Collection[str], request: Json, config: Json, results: Json, by_run: bool) -> str:
    text = (TEMPLATES / README).read_text(encoding="utf-8")
    stages = (config["data"].get("synthetic") or {}).get("stages", [])
    return jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True).render(
        name=name,
        files=files,
        request=request,
        config=config,
        results=results,
        duration=duration(results["train_seconds"]),
        repeatable=not unpacked_models(request),
        monolingual=monolingual_files(request),
        needs_files=needs_files(request, config),
        stages=stages,
        has_auto_helper=request.get("auto_keeps") is not None and not all(stage["teachers"] for stage in stages),
        by_run=by_run,
    )


def _without_dead_links(inside: str, markdown: str, packed: Collection[str]) -> str:
    """A link to what is not packed becomes its text."""

    def kept(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(inside), link["path"]))
        return link[0] if target in packed else link["text"]

    return CODE_OR_LINK.sub(kept, markdown)


def _code(project: Path) -> Iterator[tuple[str, Path]]:
    for pattern in CODE:
        for path in sorted(project.glob(pattern)):
            inside = path.relative_to(project)
            if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in inside.parts):
                yield inside.as_posix(), path
