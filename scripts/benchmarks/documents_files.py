"""The documents suite's part `files`: real files keep their structure, and time and memory grow linearly.

Each result is judged by another parser than the one that read it, beside the same model on the file's lines.
"""

import gc
import os
import re
import subprocess
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import docx
import lxml.html
from markdown_it import MarkdownIt

import nmt
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt import documents
from nmt.text.download import unpack_debian_package

PACKAGES = ("git", "coreutils", "debian-handbook")
CHAPTERS = ("foreword", "case-study", "apt", "installation", "packaging-system", "security", "unix-services")
DOCS = Path(__file__).resolve().parents[2] / "docs"
TRANSLATED_ATTRIBUTES = {"alt", "title", "content", "lang", "xml:lang"}
PARAGRAPHS = 1000  # of a usual file
SENTENCE = "The {} big dogs that live next door run across the park {} every morning."
TAGGED = SENTENCE.format("# <b>very</b>", "<i>twice</i>")
# What a file begins with, what it has for each number, and what it ends with.
LAYOUTS = {
    ".html": ("<html lang=en>", f"<p>{TAGGED}</p>\n", "</html>"),
    ".md": ("", SENTENCE.format("# **very**", "[twice](a.md)") + "\n\n", ""),
    ".srt": ("", f"#\n00:00:01,000 --> 00:00:02,000\n{TAGGED}\n\n", ""),
    ".vtt": ("WEBVTT\n\n", f"00:01.000 --> 00:02.000\n{TAGGED}\n\n", ""),
    ".po": ("", f'msgid "{TAGGED}"\nmsgstr ""\n\n', ""),
    ".xlf": (
        "<xliff><file source-language='en'><body>",
        f"<trans-unit><source>{SENTENCE.format('# <g>very</g>', '<x/>')}</source></trans-unit>\n",
        "</body></file></xliff>",
    ),
    ".json": ("{", f'"key#": "{TAGGED}",\n', '"last": ""}'),
}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

Check = Callable[[Path, Path], bool]


def files(setup: Setup) -> Iterator[Row]:
    debian = setup.work / "debian-files"
    debian.mkdir()
    for package in PACKAGES:
        unpack_debian_package(package, debian)
    handbook = next(debian.glob("**/html/en-US"))
    manual = sorted(DOCS.glob("*.md"))
    sets: dict[str, tuple[list[Path], Check]] = {
        "catalogues that msgfmt --check-format accepts": (list(_templates(debian, setup)), _compiles),
        "handbook chapters with the same elements": (
            _some([handbook / f"{c}.html" for c in CHAPTERS], setup),
            _same_html,
        ),
        "pages of docs/ with the same elements": (_some(manual, setup), _same_markdown),
        "DOCX files with the same styles": ([_word_file(setup.work / "styled.docx", 50)], _same_styles),
    }
    for model in setup.models or [None]:
        translator = nmt.Translator.load(model, source="en", target="de")
        for name, (paths, check) in sets.items():
            ours, peer = (_passed(translator, paths, check, format, setup.work) for format in (None, "text"))
            yield Row(f"{model or 'bundled'}: {name}", f"of {len(paths)}", ours, peer, "line by line")
    for extension in [*LAYOUTS, ".docx"]:
        yield _growth(extension, setup)


def _some(items: list[Any], setup: Setup) -> list[Any]:
    return items[: max(1, round(len(items) * setup.scale))]


def _templates(debian: Path, setup: Setup) -> Iterator[Path]:
    """The German catalogues, emptied. Compiling dropped the flags, so messages are marked as C formats again."""
    for compiled in sorted(debian.glob("**/de/LC_MESSAGES/*.mo")):
        text = subprocess.run(["msgunfmt", compiled], check=True, capture_output=True, encoding="utf-8").stdout
        header, *entries = text.split("\n\n")
        entries = [re.sub(r"(?m)^#, .*\n", "", entry) for entry in _some(entries, setup)]
        entries = [f"#, c-format\n{entry}" if _is_c_format(entry) else entry for entry in entries]
        emptied = [re.sub(r'(?m)^(msgstr\S*) ".*(\n".*)*', r'\1 ""', entry) for entry in entries]
        template = setup.work / f"{compiled.stem}.pot"
        template.write_text("\n\n".join([header, *emptied]) + "\n", encoding="utf-8")
        yield template


def _is_c_format(entry: str) -> bool:
    """Help on `date` and `stat` has other percent signs."""
    original = entry.partition("\nmsgstr")[0]
    directives = re.findall(
        r"%(?:\d+\$)?[-+#0']*[\d*.]*(?:<PRI\w+>|[hljztL]*[cdfgiopsuxX%])", original.replace('"\n"', "")
    )
    return 0 < sum(each.count("%") for each in directives) == original.count("%")


def _passed(translator: nmt.Translator, paths: list[Path], check: Check, format: str | None, work: Path) -> Measure:
    passed, started = 0, time.monotonic()
    for path in paths:
        result = work / f"translated{path.suffix}"
        try:
            translator.translate_file(path, result, format)
        except nmt.UserError:  # a DOCX has no lines
            continue
        passed += result.read_bytes() != path.read_bytes() and check(path, result)
    return Measure(passed, {"seconds": time.monotonic() - started})


def _compiles(template: Path, result: Path) -> bool:
    command = [
        "msgfmt",
        "--check-format",
        "--use-fuzzy",
        "--statistics",
        "-o",
        str(result.with_suffix(".mo")),
        str(result),
    ]
    finished = subprocess.run(command, capture_output=True, text=True, env={"LC_ALL": "C", "PATH": os.environ["PATH"]})
    return finished.returncode == 0 and "untranslated" not in finished.stderr


def _tree(element: Any) -> tuple[Any, ...]:
    """Blocks in their order, inline elements in any, and code with its text."""
    attributes = sorted(each for each in element.items() if each[0] not in TRANSLATED_ATTRIBUTES)
    children = [_tree(child) for child in element]
    has_text = any(text and text.strip() for text in [element.text, *(child.tail for child in element)])
    code = element.text_content() if element.tag in ("code", "pre") else ""
    return str(element.tag), attributes, code, sorted(children) if has_text else children


def _same_html(source: Path, result: Path) -> bool:
    return _tree(lxml.html.fromstring(source.read_bytes())) == _tree(lxml.html.fromstring(result.read_bytes()))


def _same_markdown(source: Path, result: Path) -> bool:
    """But for the anchors that linked headings get."""
    texts = (re.sub(r'<a id="[^"]*"></a>', "", path.read_text(encoding="utf-8")) for path in (source, result))
    first, second = map(MARKDOWN.render, texts)
    return _tree(lxml.html.fromstring(first)) == _tree(lxml.html.fromstring(second))


def _same_styles(source: Path, result: Path) -> bool:
    def styles(path: Path) -> list[Any]:
        paragraphs = docx.Document(str(path)).paragraphs
        return [(each.style and each.style.name, {(run.bold, run.italic) for run in each.runs}) for each in paragraphs]

    return styles(source) == styles(result)


def _word_file(path: Path, count: int) -> Path:
    document = docx.Document()
    for number in range(count):
        paragraph = document.add_paragraph(style=("Normal", "Heading 1", "List Bullet", "Quote")[number % 4])
        for index, text in enumerate(SENTENCE.format(f"{number} |very|", "|twice|").split("|")):
            run = paragraph.add_run(text)
            run.bold, run.italic = index == 1 or None, index == 3 or None
    document.save(str(path))
    return path


def _generated(folder: Path, extension: str, count: int) -> Path:
    path = folder / f"generated{extension}"
    if extension == ".docx":
        return _word_file(path, count)
    head, each, tail = LAYOUTS[extension]
    path.write_text(head + "".join(each.replace("#", str(number)) for number in range(count)) + tail, encoding="utf-8")
    return path


def _growth(extension: str, setup: Setup) -> Row:
    """Reading and writing, with every segment changed and no model, whose own share the `sweep` suite measures."""
    count = max(10, round(PARAGRAPHS * setup.scale))
    _cost(_generated(setup.work, extension, 10))  # imports
    (seconds, memory, size), large = (_cost(_generated(setup.work, extension, each)) for each in (count, 10 * count))
    ours = Measure(large[0], {"peak MB": large[1], "file MB": large[2]})
    linear = Measure(10 * seconds, {"peak MB": 10 * memory, "file MB": 10 * size})
    return Row(f"{extension}, {10 * count:,} paragraphs", "CPU seconds", ours, linear, "ten times a tenth", True)


def _cost(path: Path) -> tuple[float, float, float]:
    def work() -> None:
        document = documents.read(data, path.name, source="en", target="de")
        document.write(
            [[part.upper() if isinstance(part, str) else part for part in each] for each in document.segments]
        )

    gc.collect()
    gc.freeze()  # as the command does, or the collector would sweep torch's objects too
    data, started = path.read_bytes(), time.process_time()
    work()
    seconds = time.process_time() - started
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6, len(data) / 1e6


PARTS = {"files": files}
