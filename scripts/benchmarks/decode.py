"""The decode suite: nmt beside CTranslate2 on the same weights, text in and text out. docs/speed.md has its figures."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import torch

from benchmarks.decode_cuda import cuda
from benchmarks.decode_material import BEAMS, Text, is_pretrained, manifest, models, own_text, percent_same, sample
from benchmarks.decode_meters import core_rate, counting_operations, watching_memory
from benchmarks.decode_pretrained import convert_for_peer
from benchmarks.guards import bare
from benchmarks.process import run, run_apart
from benchmarks.rows import Measure, Row
from benchmarks.suite import THREADS, Setup
from benchmarks.timing import in_turn, pinned
from nmt.decoding.loops import has_loop
from nmt.text.lines import write_lines
from nmt.translation.convert.ctranslate2 import export
from nmt.translation.inference.translator import Translator
from nmt.translation.scoring import bleu

if TYPE_CHECKING:
    from benchmarks.decode_ct2 import Peer

PEER = "CTranslate2 int8"
FEWEST_ROWS, MOST_ROWS = 32, 512  # sentences times beams in one of the peer's batches
FEWEST_BATCHES = 4  # with fewer, each would hold all lengths, and be mostly padding
CLEARLY_SLOWER = 1.05
PEERS_PENALTY = 1.0  # of length. Beside its BLEU, ours gets the same, whichever its model chose
# Lines for the rows of each kind: for our own models, and for a pretrained one of width 512.
LINES = {
    "greedy": (1000, 1200),  # with fewer, the peer could not fill its best batches
    "beam 4": (1000, 300),
    "quality": (2000, 500),
    "latency": (100, 30),
    "process": (20_000, 2000),
}
SECONDS_A_ROW = 4  # rounds are added until about this much time is spent

# On an AMD processor it would not choose AVX-512 by itself, though that is a few percent faster.
os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512" if torch.backends.cpu.get_cpu_capability() == "AVX512" else "AVX2")


def speed(setup: Setup) -> Iterator[Row]:
    for folder, cores in product(models(setup), sorted({1, THREADS})):
        with pinned(cores):
            ours, peer = Translator.load(folder), load_peer(setup, folder, cores)
            for search, beam in BEAMS.items():
                text = sample(own_text(setup, folder), line_count(setup, folder, search))
                ours.translate(text.sources[:100], beam=1)  # kernels are compiled, workers started and memory claimed
                size = peer_batch(setup, folder, beam, len(text.sources))
                peer.translate(text.sources[: size * cores], beam, size)  # likewise, in each of its workers
                sides: list[Callable[[], Any]] = [
                    counting_operations(partial(ours.translate, text.sources, beam, length_penalty=PEERS_PENALTY)),
                    partial(peer.translate, text.sources, beam, size),
                ]
                (seconds, (lines, operations)), theirs = in_turn(sides, rounds=1, seconds=SECONDS_A_ROW * setup.scale)
                mine = rate(text, seconds, lines)
                if cores == 1 and operations:  # those of other workers are not counted
                    share = {
                        "percent_of_core": 100 * operations / seconds / core_rate(),
                        "core_gops": core_rate() / 1e9,
                    }
                    mine = replace(mine, details={**mine.details, **share})
                name = f"{folder.name}, {search}, {cores} of {THREADS} cores"
                yield Row(name, "sentences/s", mine, rate(text, *theirs), f"{PEER}, batches of {size}")


def quality(setup: Setup) -> Iterator[Row]:
    for folder in models(setup):
        test = sample(own_text(setup, folder), line_count(setup, folder, "quality"))
        fast, exact = Translator.load(folder), Translator.load(folder, exact=True)
        for search, beam in BEAMS.items():
            ours, floats = (translator.translate(test.sources, beam) for translator in (fast, exact))
            mine = Measure(bleu(ours, test.references), {"percent_as_float": percent_same(ours, floats)})
            yield Row(f"{folder.name}, {search}", "BLEU", mine, Measure(bleu(floats, test.references)), "nmt --exact")

        ours = bare(exact, test.sources, beam=1)  # CTranslate2 has no guards
        peer = load_peer(setup, folder, THREADS, "float32")
        found = [pieces for _, pieces in sorted(peer.search(test.sources, beam=1, batch_size=64, use_vmap=False))]
        theirs = peer.target.decode(found)
        loops = sum(has_loop(pieces) and a != b for pieces, a, b in zip(found, ours, theirs, strict=True))
        shares = {"percent_as_ours": percent_same(theirs, ours), "percent_in_a_loop": 100 * loops / len(ours)}
        measure = Measure(bleu(theirs, test.references), shares)
        name = f"{folder.name}, greedy, float32, no guards"
        yield Row(name, "BLEU", Measure(bleu(ours, test.references)), measure, "CTranslate2 float32")


def latency(setup: Setup) -> Iterator[Row]:
    for folder in models(setup):
        lines = sample(own_text(setup, folder), line_count(setup, folder, "latency")).sources
        ours = Translator.load(folder, threads=THREADS)
        peers = [load_peer(setup, folder, 1, threads_in_a_step=threads) for threads in sorted({1, THREADS})]
        sides = [partial(ours.translate), *(partial(peer.translate, batch_size=1) for peer in peers)]
        for search, beam in BEAMS.items():
            mine, *theirs = (median_milliseconds(partial(side, beam=beam), lines) for side in sides)
            name = f"{folder.name}, {search}, one sentence"
            yield Row(name, "median ms", Measure(mine), Measure(min(theirs)), PEER, lower_is_better=True)


def process(setup: Setup) -> Iterator[Row]:
    """Whole programs, from their start to their end. Greedy search gives start-up the most weight."""
    file, record, here = setup.work / "lines.txt", setup.work / "process.log", Path(__file__).resolve()

    def memory_of(command: list[object]) -> float:
        with watching_memory() as sums:
            largest = run_apart(command, record).memory_gb
        return max(largest, *sums)

    for folder in models(setup):
        distinct = list(dict.fromkeys(own_text(setup, folder, "train").sources))
        ours = [sys.executable, here.parents[2] / "translate.py", "--model", folder, file]
        peer = [sys.executable, here.with_name("decode_ct2.py"), exported(setup, folder), file, THREADS]

        write_lines(file, distinct[:1])
        commands: list[list[object]] = [ours, [sys.executable, "-c", "import torch; print('imported')"]]
        starts = [[run(command, record).find(r"^(?!Using)\w")[0][0] for command in commands] for _ in range(3)]
        first_line, torch_alone = (Measure(median(times)) for times in zip(*starts, strict=True))
        name = f"{folder.name}, first line"
        yield Row(name, "seconds", first_line, torch_alone, "import torch", lower_is_better=True)

        for search, beam in BEAMS.items():
            if beam > 1 and not is_pretrained(folder):
                continue
            count = line_count(setup, folder, "process") // (1 if beam == 1 else 2)
            lines = sample(Text(distinct, distinct), count).sources
            write_lines(file, lines)
            commands = [[*ours, "--beam", beam], [*peer, beam, peer_batch(setup, folder, beam, len(lines))]]
            sides = [partial(memory_of, command) for command in commands]
            timed = in_turn(sides, rounds=1, seconds=4 * SECONDS_A_ROW * setup.scale)
            mine, theirs = (Measure(seconds, {"gb": gb}) for seconds, gb in timed)
            name = f"{folder.name}, {search}, {len(lines):,} lines"
            yield Row(name, "seconds", mine, theirs, PEER, lower_is_better=True)


def line_count(setup: Setup, folder: Path, part: str) -> int:
    """A wide pretrained model gets fewer, to keep the suite short."""
    own, pretrained = LINES[part]
    return round(
        setup.scale * (pretrained * (512 / manifest(folder).spec.d_model) ** 2 if is_pretrained(folder) else own)
    )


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


def peer_batch(setup: Setup, folder: Path, beam: int, lines: int) -> int:
    """The peer's quickest. Sizes are doubled until one is clearly slower than the best so far."""
    size = best = FEWEST_ROWS // beam
    behind = 1.0  # the time that `size` takes, in times the best's
    while 2 * size <= min(MOST_ROWS // beam, lines // FEWEST_BATCHES) and behind < CLEARLY_SLOWER:
        behind *= _cost_of_doubling(setup, folder, beam, size)
        size *= 2
        if behind < 1:
            best, behind = size, 1.0
    return best


@cache
def _cost_of_doubling(setup: Setup, folder: Path, beam: int, size: int) -> float:
    """On sentences of middling length."""
    lines, peer = sorted(own_text(setup, folder).sources, key=len), load_peer(setup, folder, 1)
    middle = lines[max(len(lines) // 2 - size, 0) :][: 2 * size]
    sides = [partial(peer.translate, middle, beam, tried) for tried in (size, 2 * size)]
    sides[1]()  # memory is claimed
    (as_it_is, _), (doubled, _) = in_turn(sides, rounds=1, seconds=setup.scale / 2)
    return doubled / as_it_is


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
