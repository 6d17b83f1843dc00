"""The sweep suite: every command and Python call as a whole process, on a small input and on ten times as much.

There is no peer. The larger time is set beside ten times the smaller, so a ratio below 1 means superlinear growth.
"""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

from benchmarks.job import open_corpus, pairs
from benchmarks.process import run_apart
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from nmt.text.lines import write_lines
from nmt.translation.project import bundled_model

TIMES = 10
LINES = 2000  # of the small input; trainings get a fifth of them

# They run in a folder of inputs, in this order. {n} is 1 for the small input and TIMES for the large one.
COMMANDS = {
    "translation": {
        "train": "train --data corpus --preset small --epochs 1 --out run",
        "train()": "nmt.train('corpus', preset='small', epochs=1, out='run2')",
        "translate": "translate text.en --model {bundled} --beam 1",
        "Translator.translate()": "nmt.Translator.load({bundled!r}).translate(open('text.en'), beam=1)",
        "align": "align text.en text.de --model {bundled}",
        "score": "score text.en text.de",
        "score()": "nmt.score(list(open('text.en')), [list(open('text.de'))])",
        "export": "export --to ctranslate2 --model run --out exported",
    },
    "analysis": {
        "curve": "curve --model run",
        "attention": "attention --model {bundled} {sentences}",
        "heads": "heads --model run --data corpus --sentences {n}0",
        "study": "study study.toml --data corpus --set steps={n} --out study",
        "report": "report --model run --study study",
        "submit": "submit entry --model run",
        "settings": "settings",
    },
    "tagging": {
        "tag train": "tag train train.txt --epochs 1 --out tagger",
        "train_tagger()": "nmt.train_tagger('train.txt', epochs=1, out='tagger2')",
        "tag run": "tag run text.de --model tagger",
        "Tagger.tag()": "nmt.Tagger.load('tagger').tag(open('text.de'))",
        "tag evaluate": "tag evaluate tagged.txt --model tagger",
        "Tagger.evaluate()": "nmt.Tagger.load('tagger').evaluate(nmt.read_tagged('tagged.txt'))",
    },
    "lm": {
        "lm train": "lm train corpus/train.de --epochs 1 --out lm",
        "train_lm()": "nmt.train_lm('corpus/train.de', epochs=1, out='lm2')",
        "lm perplexity": "lm perplexity corpus/train.en --model lm",
        "LanguageModel.perplexity()": "nmt.LanguageModel.load('lm').perplexity(open('corpus/train.en').read())",
        "lm generate": "lm generate --model lm --prompt Die --length {n}000",
        "LanguageModel.generate()": "nmt.LanguageModel.load('lm').generate('Die', {n}000)",
    },
    "tfidf": {
        "tfidf": "tfidf {documents}",
        "TfIdf.from_texts()": "nmt.TfIdf.from_texts(open(name).read() for name in {documents!r}.split()).cosine()",
    },
}
STUDY = '[base]\npreset = "small"\nsteps = 1\nscored_pairs = 20\n[variants.tied]\ntie_kv = true'


@cache
def inputs(setup: Setup, n: int) -> tuple[Path, dict[str, object]]:
    """The folder, and what to fill the commands in with."""
    folder, count = setup.work / f"times-{n}", round(n * LINES * setup.scale)
    (folder / "corpus").mkdir(parents=True)
    sources, targets = zip(*list(pairs(open_corpus(setup.data), "train"))[:count], strict=True)
    for language, lines in {"en": sources, "de": targets}.items():
        write_lines(folder / f"text.{language}", lines)
        write_lines(folder / "corpus" / f"train.{language}", lines[: count // 5])
    write_lines(folder / "corpus" / "private_test.en", sources[-10 * n :])
    tagged = [re.sub(r"\S+", lambda word: f"{word[0]}/T{len(word[0]) % 17}", line) for line in targets]
    write_lines(folder / "tagged.txt", tagged)
    write_lines(folder / "train.txt", tagged[: count // 5])
    write_lines(folder / "study.toml", STUDY.splitlines())
    documents = {f"{start}.txt": targets[start : start + 20] for start in range(0, count, 20)}
    for name, lines in documents.items():
        write_lines(folder / name, lines)
    short = [line for line in sources if 40 < len(line) < 60][:n]
    sentences = shlex.join(word for line in short for word in ("--text", line))
    return folder, {"n": n, "bundled": str(bundled_model()), "documents": " ".join(documents), "sentences": sentences}


def sweep(setup: Setup, groups: tuple[str, ...]) -> Iterator[Row]:
    for name, template in (entry for group in groups for entry in COMMANDS[group].items()):
        finished = []
        for n in (1, TIMES):
            folder, values = inputs(setup, n)
            text = template.format(**values)
            arguments = ["-c", f"import nmt; {text}"] if name.endswith("()") else ["-m", "nmt", *shlex.split(text)]
            with chdir(folder):
                finished.append(run_apart([sys.executable, *arguments], folder / "sweep.log"))
        small, large = finished
        ours = Measure(large.seconds, {"small_seconds": small.seconds, "small_gb": small.memory_gb}, large.memory_gb)
        yield Row(name, "seconds", ours, Measure(TIMES * small.seconds), "linear growth", lower_is_better=True)


PARTS = {
    "translation": partial(sweep, groups=("translation", "analysis"))
}  # the analyses are of the run that it trains
PARTS |= {name: partial(sweep, groups=(name,)) for name in ("tagging", "lm", "tfidf")}
