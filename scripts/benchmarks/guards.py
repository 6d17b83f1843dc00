"""The guards suite: what the Translator's guards gain and cost, beside the same model and search without them."""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import nmt
from benchmarks.process import run_apart
from benchmarks.rows import Measure, Row
from benchmarks.suite import THREADS, Setup, log
from nmt.errors import UserError
from nmt.text.lines import read_lines, write_lines
from nmt.translation.inference.translator import Translator
from nmt.translation.scoring import bleu

BARE = "no guards"
KINDS = ("raw", "Moses")
MINUTES = 5

SURVIVORS = ["Łukasz", "São Tomé", "東京", "https://example.org/a?b=1", "ann@example.org", "0.85.x", "1987", "3.75"]
FRAMES = [
    "A man is holding a sign that says {}.",
    "{} is written on the wall behind two children.",
    "A woman in a red coat points at {} and smiles.",
    "If you cannot reach us, please mention {} in your next message.",
    "The committee, which had rejected {}, met again on Thursday.",
]


@cache
def corpus(setup: Setup, kind: str) -> Path:
    """The corpus as it is, or a copy that is tokenised and escaped as by Moses."""
    if kind == "raw":
        return setup.data
    from sacremoses import MosesTokenizer

    copy = setup.work / "moses-corpus"
    copy.mkdir()
    for file in [*setup.data.glob("*.en*"), *setup.data.glob("*.de*")]:
        name = file.name.removesuffix(".gz")
        tokeniser = MosesTokenizer(lang=name[-2:])
        write_lines(copy / name, (tokeniser.tokenize(line, return_str=True) for line in read_lines(file)))
    return copy


@cache
def model(setup: Setup, kind: str = "raw") -> Path:
    """The model given for this kind of corpus (--model RAW --model MOSES), or else a new `small` one."""
    given = dict(zip(KINDS, setup.models, strict=False)).get(kind)
    minutes, out = MINUTES * setup.scale, setup.work / kind
    return given or nmt.train(corpus(setup, kind), preset="small", minutes=minutes, out=out)


def validation(setup: Setup, language: str, kind: str = "raw") -> list[str]:
    return [line for file in corpus(setup, kind).glob(f"val*.{language}*") for line in read_lines(file)]


def news(setup: Setup, language: str) -> list[str]:
    file = setup.data.parent / "wmt" / f"newstest2013.{language}.gz"
    if not file.exists():
        raise UserError(f"{file} is missing. `sacrebleu -t wmt13 -l en-de --echo src` (and `ref`) prints it.")
    return list(read_lines(file))


def bare(translator: Translator, lines: list[str], beam: int) -> list[str]:
    engine = translator.engine
    search = replace(engine.package.search, beam=beam)
    return engine.target.decode([found[0].ids for found in engine.search(engine.source.encode(lines), search)])


def timed(translate: Callable[..., list[str]], translator: Translator, lines: list[str], beam: int) -> tuple:
    started = time.process_time()
    return translate(translator, lines, beam), time.process_time() - started


def numbers_kept(sources: list[str], outputs: list[str]) -> float:
    """The percentage of the sources' numbers that the outputs have in digits, with whatever separators."""

    def numbers(line: str) -> Counter[str]:
        return Counter(re.sub(r"\D", "", number) for number in re.findall(r"\d+(?:[.,]\d+)*", line))

    pairs = [(numbers(source), numbers(output)) for source, output in zip(sources, outputs, strict=True)]
    return 100 * sum((given & written).total() for given, written in pairs) / sum(given.total() for given, _ in pairs)


def loops(line: str) -> bool:
    """Written apart from the guard that it checks."""
    words = re.findall(r"\w+", line.lower())
    starts = ((start, size) for size in range(1, len(words) // 3 + 1) for start in range(len(words) - 3 * size + 1))
    return any(words[start : start + size] * 3 == words[start : start + 3 * size] for start, size in starts)


def in_domain(setup: Setup) -> Iterator[Row]:
    for kind in KINDS:
        translator = Translator.load(model(setup, kind), threads=1)  # the CPU time of workers would not be counted
        sources, references = validation(setup, "en", kind), validation(setup, "de", kind)
        for beam in (1, 4):
            runs = (timed(translate, translator, sources, beam) for translate in (Translator.translate, bare))
            ours, theirs = (Measure(bleu(lines, references), {"cpu_seconds": seconds}) for lines, seconds in runs)
            yield Row(f"validation, {kind}, beam {beam}", "BLEU", ours, theirs, BARE)


def out_of_domain(setup: Setup) -> Iterator[Row]:
    translator = Translator.load(model(setup), threads=1)
    sources, references = news(setup, "en"), news(setup, "de")

    def measure(outputs: list[str], seconds: float) -> Measure:
        pairs = list(zip(sources, outputs, strict=True))
        details = {
            "loops": sum(loops(output) and not loops(source) for source, output in pairs),
            "empty": sum(not output.strip() for _, output in pairs),
            "bleu": bleu(outputs, references),
            "cpu_seconds": seconds,
        }
        return Measure(numbers_kept(sources, outputs), details)

    log.info(f"The references keep {numbers_kept(sources, references):.1f}% of the numbers.")
    for beam in (1, 4):
        runs = (timed(translate, translator, sources, beam) for translate in (Translator.translate, bare))
        ours, theirs = (measure(*outcome) for outcome in runs)
        yield Row(f"newstest2013, beam {beam}", "% of numbers kept", ours, theirs, BARE)

    spans, lines = SURVIVORS * len(FRAMES), [frame.format(span) for frame in FRAMES for span in SURVIVORS]
    ours, theirs = (
        Measure(sum(span in output for span, output in zip(spans, translate(translator, lines, 1), strict=True)))
        for translate in (Translator.translate, bare)
    )
    yield Row(f"names, addresses and numbers in {len(lines)} sentences", "kept", ours, theirs, BARE)


def independence(setup: Setup) -> Iterator[Row]:
    lines = validation(setup, "en") + news(setup, "en")[:1000]
    for beam in (1, 4):
        together = Translator.load(model(setup), threads=max(THREADS, 2)).translate(lines, beam)
        apart = Translator.load(model(setup), threads=1).translate(lines[::-1], beam, batch_size=3)[::-1]
        same = 100 * sum(one == other for one, other in zip(together, apart, strict=True)) / len(lines)
        yield Row(f"reversed, in threes, on one thread, beam {beam}", "% the same", Measure(same), Measure(100), "all")


def growth(setup: Setup) -> Iterator[Row]:
    """Whole processes at two sizes, less the time to start."""
    sentences = validation(setup, "en")
    words = re.findall(r"\w+", " ".join(sentences))
    inputs: dict[str, tuple[int, Callable[[int], list[str]]]] = {
        "lines": (10_000, lambda size: list(islice(cycle(sentences), size))),
        "words in one sentence": (10_000, lambda size: [" ".join(islice(cycle(words), size))]),
    }

    def translate(lines: list[str]) -> tuple[float, float]:
        write_lines(file := setup.work / "growth.en", lines)
        command = [sys.executable, "-m", "nmt", "translate", file, "--model", model(setup), "--beam", 1]
        finished = run_apart(command, setup.work / "growth.log")
        return finished.seconds, finished.memory_gb

    start, _ = translate(sentences[:1])
    for name, (size, make) in inputs.items():
        (short, least), (long, most) = translate(make(size)), translate(make(10 * size))
        ours = Measure(long - start, {"megabytes": 1000 * most})
        linear = Measure(10 * (short - start), {"megabytes": 1000 * least})
        yield Row(f"{10 * size:,} {name}", "seconds", ours, linear, "ten times a tenth", lower_is_better=True)


PARTS = {"in-domain": in_domain, "out-of-domain": out_of_domain, "independence": independence, "growth": growth}
