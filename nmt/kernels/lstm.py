"""An LSTM layer in int8, over sentences that lie end to end."""

from nmt.kernels.activations import sigmoid, tanh
from nmt.kernels.language import Value, Variable, loop, repeat, where
from nmt.kernels.matrix import Lanes, Matrix, parts
from nmt.kernels.processor import Processor
from nmt.kernels.product import product, quantise
from nmt.kernels.team import shared
from nmt.kernels.vectors import fma, minimum

SENTENCES_AT_ONCE = 12  # on one thread: two tiles of a product


def lstm(
    counter: Matrix,
    sentences: Value,
    out: Matrix,  # [words, directions * hidden]
    x: Matrix,  # [words, inputs]
    starts: Matrix,  # [sentences, 1]
    lengths: Matrix,  # [sentences, 1], longest first
    panels: Matrix,  # for each direction, the weights [4 * hidden, inputs + hidden] as nmt.kernels.product takes them
    terms: Matrix,
    # The rest is scratch, zeroed, with a row for each direction and sentence.
    joined: Matrix,  # the input and the state, side by side
    cells: Matrix,
    quantised: Matrix,
    ranges: Matrix,
    gates: Matrix,
    processor: Processor,
) -> None:
    inputs, hidden, directions = x.width, cells.width, out.width // cells.width

    def run_layer(first: Value, backward: Value, scratch: list[Matrix]) -> None:
        """A few sentences, from `first` on, in one direction."""
        joined, cells, quantised, ranges, gates = scratch
        weights = panels.from_row(backward * (4 * hidden // processor.tile_width)), terms.from_row(backward * 3)
        active, step = Variable(minimum(sentences - first, SENTENCES_AT_ONCE)), Variable(0)

        def place(row: Value) -> Value:
            return starts[first + row, 0] + where(backward > 0, lengths[first + row, 0] - 1 - step, step)

        for _ in loop(lengths[first, 0], counter=step):
            for _ in repeat(lambda: lengths[first + active - 1, 0] <= step):
                active.set(active - 1)
            for row in loop(active):
                for part in parts(inputs):
                    joined[row, part] = x[place(row), part]
            quantise(active, quantised, ranges, joined)
            product(active, gates, quantised, ranges, *weights, None, processor)
            for row in loop(active):
                for unit in parts(hidden):
                    i, f, g, o = (gates[row, Lanes(gate * hidden + unit.start)] for gate in range(4))
                    input_gate, forget_gate, output_gate = sigmoid(i), sigmoid(f), sigmoid(o)
                    cell = fma(forget_gate, cells[row, unit], input_gate * tanh(g))
                    state = output_gate * tanh(cell)
                    cells[row, unit] = cell
                    joined[row, Lanes(inputs + unit.start)] = state
                    out[place(row), Lanes(backward * hidden + unit.start)] = state

    for job in shared(counter, (sentences + (SENTENCES_AT_ONCE - 1)) // SENTENCES_AT_ONCE * directions, 1):
        first, backward = job // directions * SENTENCES_AT_ONCE, job & (directions - 1)
        scratch = joined, cells, quantised, ranges, gates
        run_layer(first, backward, [each.from_row(backward * sentences + first) for each in scratch])
