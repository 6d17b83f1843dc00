"""The decode suite: nmt beside CTranslate2 on the same weights, text in and text out. docs/speed.md has its figures."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import torch

from benchmarks.decode_cuda import cuda
from benchmarks.decode_material import BEAMS, Text, manifest, models, percent_same, split
from benchmarks.decode_pretrained import convert_for_peer
from benchmarks.guards import bare, news
from benchmarks.process import run, run_apart
from benchmarks.rows import Measure, Row
from benchmarks.suite import THREADS, Setup, log
from benchmarks.timing import in_turn, pinned
from nmt.decoding.loops import has_loop
from nmt.text.lines import write_lines
from nmt.translation.convert.ctranslate2 import export
from nmt.translation.inference.translator import Translator
from nmt.translation.scoring import bleu

if TYPE_CHECKING:
    from benchmarks.decode_ct2 import Peer

PEER, MAPPED_PEER = "CTranslate2 int8", "CTranslate2 int8 with our shortlist"
PEER_BATCH_SIZES = (8, 16, 32, 64, 128)
SINGLE, SINGLE_NEWS, PROCESS_LINES = 200, 30, 20_000  # lines
NEWS_LINES_TIMES_WIDTH = 256_000  # a wide model gets fewer, to keep the suite short
SECONDS_A_ROW = 8  # rounds are added until about this much time is spent

# On an AMD processor it would not choose AVX-512 by itself, though that is a few percent faster.
os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512" if torch.backends.cpu.get_cpu_capability() == "AVX512" else "AVX2")


def speed(setup: Setup) -> Iterator[Row]:
    for folder, cores in product(models(setup), sorted({1, THREADS})):
        with pinned(cores):
            ours, peer = Translator.load(folder), load_peer(setup, folder, cores)
            warm_up = split(setup, "public_test").sources[:100]  # kernels are compiled and memory is claimed
            ours.translate(warm_up, beam=1)
            peer.translate(warm_up, beam=1, batch_size=32)
            for (kind, text), (search, beam) in product(texts(setup, folder).items(), BEAMS.items()):
                name = f"{folder.name}, {kind}, {search}, {cores} of {THREADS} cores"
                log.info(name)
                size = best_batch(setup, folder, kind, beam)
                sides = {"nmt": partial(ours.translate, text.sources, beam)}
                sides[PEER] = partial(peer.translate, text.sources, beam, size)
                if (exported(setup, folder) / "vmap.txt").exists():
                    sides[MAPPED_PEER] = partial(peer.translate, text.sources, beam, size, use_vmap=True)
                timed = in_turn(list(sides.values()), rounds=1, seconds=SECONDS_A_ROW * setup.scale)
                mine, *theirs = (rate(text, *result) for result in timed)
                for peer_name, measure in zip(list(sides)[1:], theirs, strict=True):
                    yield Row(name, "sentences/s", mine, measure, f"{peer_name}, batches of {size}")


def quality(setup: Setup) -> Iterator[Row]:
    test = sample(split(setup, "public_test"), round(2000 * setup.scale))
    for folder in models(setup):
        fast, exact = Translator.load(folder), Translator.load(folder, exact=True)
        for search, beam in BEAMS.items():
            ours, floats = (translator.translate(test.sources, beam) for translator in (fast, exact))
            mine = Measure(bleu(ours, test.references), {"percent_as_float": percent_same(ours, floats)})
            yield Row(f"{folder.name}, {search}", "BLEU", mine, Measure(bleu(floats, test.references)), "nmt --exact")

        ours = bare(exact, test.sources, beam=1)  # CTranslate2 has no guards
        peer = load_peer(setup, folder, THREADS, "float32")
        found = [pieces for _, pieces in sorted(peer.search(test.sources, beam=1, batch_size=64))]
        theirs = peer.target.decode(found)
        loops = sum(has_loop(pieces) and a != b for pieces, a, b in zip(found, ours, theirs, strict=True))
        shares = {"percent_as_ours": percent_same(theirs, ours), "percent_in_a_loop": 100 * loops / len(ours)}
        measure = Measure(bleu(theirs, test.references), shares)
        name = f"{folder.name}, greedy, float32, no guards"
        yield Row(name, "BLEU", Measure(bleu(ours, test.references)), measure, "CTranslate2 float32")


def latency(setup: Setup) -> Iterator[Row]:
    for folder, (search, beam) in product(models(setup), BEAMS.items()):
        text, count = (newstest(setup), SINGLE_NEWS) if is_pretrained(folder) else (split(setup, "public_test"), SINGLE)
        lines = sample(text, round(count * setup.scale)).sources
        ours = Translator.load(folder, threads=THREADS)
        peers = [load_peer(setup, folder, 1, threads_in_a_step=threads) for threads in sorted({1, THREADS})]
        sides = [partial(ours.translate, beam=beam), *(partial(p.translate, beam=beam, batch_size=1) for p in peers)]
        mine, *theirs = (median_milliseconds(side, lines) for side in sides)
        name = f"{folder.name}, {search}, one sentence"
        yield Row(name, "median ms", Measure(mine), Measure(min(theirs)), PEER, lower_is_better=True)


def process(setup: Setup) -> Iterator[Row]:
    """Whole programs, from their start to their end. Greedy, which gives start-up the most weight."""
    captions = list(dict.fromkeys(split(setup, "train").sources))[:PROCESS_LINES]
    many, one, record = setup.work / "many.txt", setup.work / "one.txt", setup.work / "process.log"
    here = Path(__file__).resolve()
    for folder in models(setup):
        kind, lines = ("news", newstest(setup).sources) if is_pretrained(folder) else ("short", captions)
        lines = lines[: round(len(lines) * setup.scale)]
        write_lines(many, lines)
        write_lines(one, lines[:1])
        ours = [sys.executable, here.parents[2] / "translate.py", "--model", folder]
        options = THREADS, 1, best_batch(setup, folder, kind, 1)
        peer = [sys.executable, here.with_name("decode_ct2.py"), exported(setup, folder), many, *options]

        commands = [*ours, one], [sys.executable, "-c", "import torch; print('imported')"]
        starts = [[run(command, record).find(r"^(?!Using)\w")[0][0] for command in commands] for _ in range(5)]
        first_line, torch_alone = (Measure(median(times)) for times in zip(*starts, strict=True))
        yield Row(
            f"{folder.name}, first line", "seconds", first_line, torch_alone, "import torch", lower_is_better=True
        )

        sides = [partial(run_apart, command, record) for command in ([*ours, many, "--beam", 1], peer)]
        timed = in_turn(sides, rounds=1, seconds=4 * SECONDS_A_ROW * setup.scale)
        mine, theirs = (Measure(seconds, memory_gb=finished.memory_gb) for seconds, finished in timed)
        yield Row(f"{folder.name}, {len(lines):,} lines", "seconds", mine, theirs, PEER, lower_is_better=True)


@cache
def texts(setup: Setup, folder: Path) -> dict[str, Text]:
    width = manifest(folder).spec.d_model
    short, long = (round(lines * setup.scale) for lines in (1000, NEWS_LINES_TIMES_WIDTH / width))
    captions = {} if is_pretrained(folder) else {"short": sample(split(setup, "public_test"), short)}
    return captions | {"news": sample(newstest(setup), long)}


def newstest(setup: Setup) -> Text:
    return Text(news(setup, "en"), news(setup, "de"))


def is_pretrained(model: Path) -> bool:
    return manifest(model).origin is not None


@cache
def exported(setup: Setup, folder: Path) -> Path:
    out = setup.work / f"exported-{models(setup).index(folder)}"
    (convert_for_peer if is_pretrained(folder) else export)(folder, out)
    return out


def load_peer(
    setup: Setup, folder: Path, workers: int, compute_type: str = "int8", threads_in_a_step: int = 1
) -> "Peer":
    out = exported(setup, folder)  # first, since it explains a missing CTranslate2
    from benchmarks.decode_ct2 import Peer

    return Peer(out, workers, compute_type, threads_in_a_step)


@cache
def best_batch(setup: Setup, folder: Path, kind: str, beam: int) -> int:
    """The peer's, tried on as many sentences of middling length as the largest batch holds."""
    lines, sizes = (
        sorted(texts(setup, folder)[kind].sources, key=len),
        [size for size in PEER_BATCH_SIZES if size * beam >= 32],
    )
    middle = lines[max(len(lines) - max(sizes), 0) // 2 :][: max(sizes)]
    peer = load_peer(setup, folder, 1)
    timed = in_turn([partial(peer.translate, middle, beam, size) for size in sizes], rounds=1, seconds=setup.scale)
    return min(zip(timed, sizes, strict=True))[1]


def sample(text: Text, size: int) -> Text:
    size = min(max(size, 1), len(text.sources))
    return Text(*([side[row * len(side) // size] for row in range(size)] for side in text))


def rate(text: Text, seconds: float, translations: list[str]) -> Measure:
    return Measure(len(translations) / seconds, {"bleu": bleu(translations, text.references)})


def median_milliseconds(translate: Callable[[list[str]], object], lines: list[str]) -> float:
    times = []
    for line in lines:
        started = time.perf_counter()
        translate([line])
        times.append(time.perf_counter() - started)
    return 1000 * median(times)


PARTS = {"speed": speed, "quality": quality, "latency": latency, "process": process, "cuda": cuda}
