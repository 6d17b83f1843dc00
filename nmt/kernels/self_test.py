"""A few kernels beside numpy, at their first use on a machine. It is a process of its own, since wrong code may crash.

Only on Arm does it try torch's threads too, since importing torch takes longer than all the rest.
"""

import hashlib
import json
import os
import platform
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from nmt.kernels.compiler import kernels_folder, toolchain
from nmt.kernels.language import INTS, LANES, Variable
from nmt.kernels.matrix import Lanes, Matrix
from nmt.kernels.processor import Processor
from nmt.kernels.product import BIAS, LOW, SCALE, STEP, product, quantise, quantise_weights
from nmt.kernels.program import Buffer, Number, Program
from nmt.kernels.vectors import across, dot4, exp, lanes_where, log, sqrt

MOST_SECONDS = 120
COMMAND = ["-P", "-m", __name__]  # -P keeps the files of the working directory from passing for modules


def fault(processor: Processor) -> str | None:
    """What is wrong with the kernels here. Only a pass is remembered, since a failure may be a mere lack of memory."""
    machine = f"{toolchain()} {processor} {platform.release()} {sys.executable}"
    passed = kernels_folder() / f"passed_{hashlib.sha256(machine.encode()).hexdigest()[:24]}"
    with suppress(OSError):
        if passed.exists():
            return None
    is_embedded = not Path(sys.executable or "").name.lower().startswith("python")  # it would start the host program
    found = _disagreement(processor) if is_embedded else _in_new_process(processor)
    if not found:
        with suppress(OSError):
            passed.touch()
    return found


def _in_new_process(processor: Processor) -> str | None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*sys.path, Path(__file__).parents[2]]))}
    command, given = [sys.executable, *COMMAND], json.dumps(asdict(processor)).encode()
    try:
        ended = subprocess.run(command, input=given, capture_output=True, env=environment, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        return "it never ended"
    except OSError:  # no process may be started here, which says nothing of the kernels
        return _disagreement(processor)
    if ended.returncode < 0:
        return signal.strsignal(-ended.returncode)
    if ended.returncode:
        return ended.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it gave no reason"
    return None


def _disagreement(processor: Processor) -> str | None:
    random = np.random.default_rng(0)
    for name, check in {"a product": _product, "the arithmetic": _arithmetic}.items():
        if not check(processor, random):
            return f"{name} came out wrong"
    return None


def _product(processor: Processor, random: np.random.Generator) -> bool:
    """Through every height of tile, and with the largest bytes on both sides."""
    rows, width = sum(processor.tile_heights), 64
    x, weights = (random.standard_normal((count, width), np.float32) for count in (rows, width))
    x[0, 1:], weights[0], weights[1] = 9, 1, -1
    inputs, ranges = Buffer("int8", width, rows), Buffer("float32", 2, rows)
    values, terms = Buffer("int8", width, width), Buffer("float32", 3, width)
    program = Program(processor)
    program.record(quantise, Number(rows), inputs, ranges, Buffer.of(x))
    program.record(quantise_weights, Number(width), values, terms, Buffer.of(weights), processor)
    program.run()
    terms.array[:, BIAS] = weights[2]

    tiles = values.array.view(np.int32).reshape(-1, processor.tile_width, width // 4).swapaxes(1, 2)
    panels, out = Buffer.of(tiles.reshape(len(tiles), -1).view(np.int8)), Buffer("float16", width, rows)
    arguments = Number(rows), out, inputs, ranges, panels, Buffer.of(terms.array.T), None, processor
    program = Program(processor)
    program.record(product, *arguments, shared=True)
    program.run(threads=2 if processor.is_arm else 1)

    steps, scales = ranges.array[:, [STEP]], terms.array[:, [SCALE]]
    rough_x, rough_weights = ranges.array[:, [LOW]] + steps * inputs.array.view(np.uint8), scales * values.array
    return (
        np.allclose(rough_x, x, atol=0.2)
        and np.allclose(rough_weights, weights, atol=0.2)
        and np.allclose(out.array, rough_x @ rough_weights.T + weights[2], rtol=2e-3, atol=2e-3)
    )


def _arithmetic(processor: Processor, random: np.random.Generator) -> bool:
    halves, out = random.standard_normal(LANES).astype(np.float16), Buffer("float32", LANES, 5)
    bytes_ = random.integers(-128, 128, (2, 4 * LANES), np.int8)
    bytes_[1] //= 2  # AVX2 needs small weights
    program = Program(processor)
    program.record(_sample, out, Buffer.of(halves), Buffer.of(bytes_), processor)
    program.run()
    x, products = halves.astype(float), bytes_[0].view(np.uint8) * bytes_[1].astype(int)
    total = np.exp(x).sum()
    expected = products.reshape(-1, 4).sum(1), np.exp(x), np.log(total), np.sqrt(total), np.flatnonzero(x > 0).sum()
    return np.allclose(out.array, np.broadcast_arrays(*expected), rtol=1e-4)


def _sample(out: Matrix, halves: Matrix, bytes_: Matrix, processor: Processor) -> None:
    """What the other kernels need of a processor, and a product does not."""
    vector, places = Lanes(0), Variable(0)
    x = halves[vector]
    total = across(exp(x))
    for lane in lanes_where(x > 0):
        places += lane
    dots = dot4(Variable(0, INTS), bytes_.quads[0, vector], bytes_.quads[1, vector], processor)
    for row, result in enumerate([dots, exp(x), log(total), sqrt(total), places]):
        out[row, vector] = result


def main() -> None:
    fields = json.load(sys.stdin)
    sys.exit(_disagreement(Processor(**fields | {"tile_heights": tuple(fields["tile_heights"])})))


if __name__ == "__main__":
    main()
