"""Running a tape of kernel calls, on one thread or on several."""

from collections.abc import Callable
from time import perf_counter, thread_time

from llvmlite import ir

from nmt.kernels.compiler import CALL
from nmt.kernels.language import ADDRESS, INT, Value, builder, intrinsic, loop, repeat, when
from nmt.kernels.matrix import Matrix
from nmt.kernels.processor import Processor

KERNEL, ARGUMENTS, AFTER = 0, 1, 2  # the columns of a tape; a call may start once AFTER calls have ended
STARTED, ENDED = 0, 1  # the two counts of `progress`
WHOLE_SYSTEM = 15  # the only option that Arm's `isb` has

STEPS_TO_WAKE = 2  # what a sleeping team may lose at first
REST_FACTOR, LONGEST_REST = 100, 5.0  # seconds of rest for each second lost, and at most


def alone(tape: Matrix, calls: Value) -> None:
    for call in loop(calls):
        _call(tape, call)


def together(tape: Matrix, calls: Value, progress: Matrix, processor: Processor) -> None:
    """Each thread takes the next call that is ready. So none waits for one that lost its core between calls."""
    emit = builder.get()
    (started, word), (ended, _) = progress.place(STARTED), progress.place(ENDED)

    def read(count: ir.Value) -> Value:
        return Value(emit.load_atomic(count, "acquire", align=8, typ=word))

    for _ in repeat(lambda: read(started) < calls):
        call = read(started)
        with when(call < calls), when(read(ended) >= tape[call, AFTER]):
            exchange = emit.cmpxchg(started, call.code, (call + 1).code, "acq_rel", "acquire")
            with when(Value(emit.extract_value(exchange, 1))):
                _call(tape, call)
                emit.atomic_rmw("add", ended, word(1), "acq_rel")
        _pause(processor)


def _pause(processor: Processor) -> None:
    """A short wait in a spinning loop. Most Arm cores ignore their `yield`, so a barrier takes its place."""
    if processor.is_arm:
        intrinsic("aarch64.isb", ir.VoidType(), INT(WHOLE_SYSTEM))
    else:
        intrinsic("x86.sse2.pause", ir.VoidType())


def _call(tape: Matrix, call: Value) -> None:
    emit = builder.get()
    kernel = emit.inttoptr(tape[call, KERNEL].code, CALL.as_pointer())
    emit.call(kernel, [emit.inttoptr(tape[call, ARGUMENTS].code, ADDRESS)])


class Pace:
    """How many threads a search's steps get. On a busy machine a team is slower than one thread, and then it rests."""

    def __init__(self) -> None:
        self._most, self._rest_until = 1, 0.0
        self._alone, self._saved = 0.0, 0.0

    def start(self, most: int) -> None:
        self._most, self._alone = most, 0.0

    @property
    def threads(self) -> int:
        return self._most if self._most > 1 and perf_counter() > self._rest_until else 1

    def step(self, run: Callable[[int], None]) -> None:
        if self.threads == 1:
            run(1)
        elif not self._alone:  # the first step sets the time to beat
            started = thread_time()
            run(1)
            self._alone = thread_time() - started
            self._saved = STEPS_TO_WAKE * self._alone
        else:
            started = perf_counter()
            run(self._most)
            self._saved += self._alone - (perf_counter() - started)
            if self._saved < 0:
                self._rest_until = perf_counter() + min(REST_FACTOR * -self._saved, LONGEST_REST)
