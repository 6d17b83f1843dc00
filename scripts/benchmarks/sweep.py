"""The sweep suite: every command as a whole process, on a small input and on ten times as much.

There is no peer. The larger time is set beside ten times the smaller, so a ratio below 1 means superlinear growth.
A Python call gets the large input, and is set beside its command.
"""

import html
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import docx

import nmt
from benchmarks.job import open_corpus, pairs
from benchmarks.process import Finished, run_apart
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt.text.lines import write_lines
from nmt.translation.project import bundled_model

TIMES = 10
LINES = 1000  # of the small input. Slower work gets a fifth of them (some.en), or a fiftieth (few.en).
PRETRAINED = "hf:google-t5/t5-small"
ATTENTION_TARGET = 0.7  # seconds a sentence


class Command(NamedTuple):
    """In both, {n} is 1 for the small input and TIMES for the large one."""

    arguments: str
    python: str = ""


BRIEFLY = "--data corpus --steps {n} --valid-size 10 --set validations=1"
# They run in a folder of inputs, in this order.
COMMANDS = {
    "training": {
        "train": Command(
            "train --data corpus --preset small --epochs 1 --out run",
            "nmt.train('corpus', preset='small', epochs=1, out='run2')",
        ),
        "train --init": Command(f"train {BRIEFLY} --init {{bundled}} --out tuned"),
        "train --teacher": Command(f"train {BRIEFLY} --preset small --teacher {{bundled}} --out student"),
        "curve": Command("curve --model run"),
        "heads": Command("heads --model run --data corpus --sentences {n}0"),
        "study": Command("study study.toml --data corpus --set steps={n} --out study"),
        "report": Command("report --model run --study study"),
        "submit": Command("submit entry --model run"),
        "export --to ctranslate2": Command("export --to ctranslate2 --model run --out exported"),
        "export --to transformers": Command("export --to transformers --model run --out exported2"),
        "settings": Command("settings"),
    },
    "translating": {
        "translate": Command(
            "translate text.en --model {bundled} --beam 1",
            "nmt.Translator.load({bundled!r}).translate(open('text.en'), beam=1)",
        ),
        "translate, HTML": Command("translate some.html --model {bundled} --beam 1"),
        "translate, DOCX": Command("translate some.docx --model {bundled} --beam 1 --output out.docx"),
        "translate --glossary": Command("translate some.en --model {bundled} --beam 1 --glossary terms.csv"),
        "translate, ensemble": Command("translate some.en --model {bundled} --model second --beam 1"),
        "serve": Command("serve some.en --model {bundled} --beam 1"),
        "align": Command("align some.en some.de --model {bundled}"),
        "score": Command("score text.en text.de", "nmt.score(list(open('text.en')), [list(open('text.de'))])"),
        "compare": Command("compare some.en other.de --reference some.de"),
    },
    "attention": {"attention": Command("attention --model {bundled} {sentences}")},
    "pretrained": {"translate, t5-small": Command(f"translate few.en --model {PRETRAINED} --beam 1")},
    "tagging": {
        "tag train": Command(
            "tag train train.txt --epochs 1 --out tagger", "nmt.train_tagger('train.txt', epochs=1, out='tagger2')"
        ),
        "tag run": Command("tag run text.de --model tagger", "nmt.Tagger.load('tagger').tag(open('text.de'))"),
        "tag evaluate": Command(
            "tag evaluate tagged.txt --model tagger",
            "nmt.Tagger.load('tagger').evaluate(nmt.read_tagged('tagged.txt'))",
        ),
    },
    "lm": {
        "lm train": Command("lm train some.de --epochs 1 --out lm", "nmt.train_lm('some.de', epochs=1, out='lm2')"),
        "lm perplexity": Command(
            "lm perplexity some.en --model lm", "nmt.LanguageModel.load('lm').perplexity(open('some.en').read())"
        ),
        "lm generate": Command(
            "lm generate --model lm --prompt Die --length {n}000",
            "nmt.LanguageModel.load('lm').generate('Die', {n}000)",
        ),
    },
    "tfidf": {
        "tfidf": Command(
            "tfidf {documents}",
            "nmt.TfIdf.from_texts(open(name).read() for name in {documents!r}.split()).cosine()",
        ),
    },
}
STUDY = '[base]\npreset = "small"\nsteps = 1\nvalidations = 1\nscored_pairs = 20\n[variants.tied]\ntie_kv = true'
TERMS = ["en,de", "report,Bericht", "proposal,Vorschlag", "Member State,Mitgliedstaat", "debate,Aussprache"]


@cache
def inputs(setup: Setup, n: int) -> tuple[Path, dict[str, object]]:
    """The folder, and what to fill the commands in with."""
    folder, count = setup.work / f"times-{n}", round(n * LINES * setup.scale)
    (folder / "corpus").mkdir(parents=True)
    sources, targets = zip(*list(pairs(open_corpus(setup.data), "train"))[:count], strict=True)
    some = count // 5
    tagged = [re.sub(r"\S+", lambda word: f"{word[0]}/T{len(word[0]) % 17}", line) for line in targets]
    documents = {f"{start}.txt": targets[start : start + 20] for start in range(0, count, 20)}
    files: dict[str, Sequence[str]] = {
        **{"text.en": sources, "text.de": targets, "few.en": sources[: count // 50]},
        **dict.fromkeys(["some.en", "corpus/train.en"], sources[:some]),
        **dict.fromkeys(["some.de", "corpus/train.de"], targets[:some]),
        "corpus/private_test.en": sources[-10 * n :],
        "other.de": [line.lower() for line in targets[:some]],
        "some.html": [
            "<p>{}<b>{}</b>{}</p>".format(*map(html.escape, _around_a_word(line))) for line in sources[:some]
        ],
        **{"tagged.txt": tagged, "train.txt": tagged[:some], "study.toml": STUDY.splitlines(), "terms.csv": TERMS},
        **documents,
    }
    for name, lines in files.items():
        write_lines(folder / name, lines)
    _write_docx(folder / "some.docx", sources[:some])
    shutil.copytree(bundled_model(), folder / "second")
    short = [line for line in sources if 40 < len(line) < 60][:n]
    sentences = shlex.join(word for line in short for word in ("--text", line))
    return folder, {"n": n, "bundled": str(bundled_model()), "documents": " ".join(documents), "sentences": sentences}


def _around_a_word(line: str) -> tuple[str, str, str]:
    return line.partition(max(line.split(" "), key=len) or " ")


def _write_docx(path: Path, lines: Sequence[str]) -> None:
    document = docx.Document()
    for line in lines:
        paragraph = document.add_paragraph()
        _, word, _ = map(paragraph.add_run, _around_a_word(line))
        word.bold = True
    document.save(str(path))


def _run(setup: Setup, n: int, template: str, is_python: bool = False) -> Finished:
    folder, values = inputs(setup, n)
    text = template.format(**values)
    if is_python:
        arguments = ["-c", f"import nmt; {text}"]
    elif text.startswith("serve "):  # which needs clients
        arguments = [str(Path(__file__).with_name("sweep_serve.py")), *shlex.split(text)[1:]]
    else:
        arguments = ["-m", "nmt", *shlex.split(text)]
    with chdir(folder):
        return run_apart([sys.executable, "-P", *arguments], folder / "sweep.log")


def sweep(setup: Setup, group: str) -> Iterator[Row]:
    if group == "pretrained":
        nmt.Translator.load(PRETRAINED)  # fetching and converting it happen only once
    for name, command in COMMANDS[group].items():
        small, large = (_run(setup, n, command.arguments) for n in (1, TIMES))
        ours = Measure(large.seconds, {"small_seconds": small.seconds, "small_gb": small.memory_gb}, large.memory_gb)
        yield Row(name, "seconds", ours, Measure(TIMES * small.seconds), "linear growth", lower_is_better=True)
        if command.python:
            call = _run(setup, TIMES, command.python, is_python=True)
            from_python = Measure(call.seconds, memory_gb=call.memory_gb)
            yield Row(f"{name}, from Python", "seconds", from_python, Measure(large.seconds), "the command", True)
        if name == "attention":
            each = Measure(large.seconds / TIMES)
            yield Row("attention, a sentence", "seconds", each, Measure(ATTENTION_TARGET), "the target", True)


PARTS = {group: partial(sweep, group=group) for group in COMMANDS}
