"""What kernels are written in: numbers and vectors whose operators emit LLVM instructions.

A kernel is an ordinary function that runs once, when it is compiled. Python's own `for` and `if` therefore unroll and
specialise it, while `loop`, `repeat` and `when` become the loops and branches of the machine code. Nothing is ever
reordered or approximated, so a row's result cannot depend on the rows beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from llvmlite import ir

LANES = 16  # of a vector: one AVX-512 register, or two of AVX2

INDEX, INT, FLOAT, ADDRESS = ir.IntType(64), ir.IntType(32), ir.FloatType(), ir.PointerType()
INTS, FLOATS = ir.VectorType(INT, LANES), ir.VectorType(FLOAT, LANES)
STORED = {"float32": FLOAT, "float16": ir.HalfType(), "int64": INDEX, "int32": INT, "int8": ir.IntType(8)}
STORED["bfloat16"] = ir.IntType(16)  # the upper half of a float32; in whole vectors only

builder: ContextVar[ir.IRBuilder] = ContextVar("builder")  # of the kernel that is being compiled


def _arithmetic(on_floats: str, on_ints: str) -> Callable[["Value", "Operand"], "Value"]:
    def operator(left: "Value", right: "Operand") -> "Value":
        a, b = alike(left, right)
        return Value(getattr(builder.get(), on_floats if _element(a.type) == FLOAT else on_ints)(a, b))

    return operator


def _comparison(sign: str) -> Callable[["Value", "Operand"], "Value"]:
    def operator(left: "Value", right: "Operand") -> "Value":
        a, b = alike(left, right)
        emit = builder.get().fcmp_ordered if _element(a.type) == FLOAT else builder.get().icmp_signed
        return Value(emit(sign, a, b))

    return operator


class Value:
    """A number or a vector. Beside a vector, a number stands for one with itself in every lane."""

    def __init__(self, code: ir.Value) -> None:
        self._code = code

    @property
    def code(self) -> ir.Value:
        return self._code

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__ = _arithmetic("fsub", "sub")
    __truediv__ = __floordiv__ = _arithmetic("fdiv", "sdiv")
    __and__, __lshift__, __rshift__ = _arithmetic("", "and_"), _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    differs_from = _comparison("!=")

    def __rtruediv__(self, other: float) -> "Value":
        return Value(alike(other, self)[0]) / self

    def __getitem__(self, lane: int) -> "Value":
        return Value(builder.get().extract_element(self.code, INT(lane)))

    def __bool__(self) -> bool:
        raise TypeError("It has no value until the kernel runs. Use `when` or `where`.")


Operand = Value | int | float


class Variable(Value):
    """A value that loops and branches can change."""

    def __init__(self, start: Operand, kind: ir.Type | None = None) -> None:
        self.kind = kind or alike(start)[0].type
        with builder.get().goto_entry_block():
            self.place = builder.get().alloca(self.kind)
        self.set(start)

    @property
    def code(self) -> ir.Value:
        return builder.get().load(self.place)

    def set(self, value: Operand) -> None:
        builder.get().store(converted(value, self.kind), self.place)

    def __iadd__(self, other: Operand) -> Self:
        self.set(self + other)
        return self


@dataclass(frozen=True)
class Lanes:
    """As an index, the slice start:start + LANES."""

    start: Value | int


Index = Value | int | Lanes


@dataclass(frozen=True)
class Matrix:
    """An array in memory. Its width is fixed at compile time; one index counts through all rows."""

    address: ir.Value
    dtype: str
    width: int

    @property
    def quads(self) -> "Matrix":
        """Bytes, four at a time."""
        return Matrix(self.address, "int32", self.width // 4)

    def from_row(self, row: Value) -> "Matrix":
        return Matrix(self.place((row, 0))[0], self.dtype, self.width)

    def __getitem__(self, index: Index | tuple[Value | int, Index]) -> Value:
        place, stored = self.place(index)
        loaded = Value(builder.get().load(place, typ=stored, align=1))
        if self.dtype == "bfloat16":
            return reinterpreted(Value(converted(loaded, INTS)) << 16, FLOATS)
        is_vector, is_float = isinstance(stored, ir.VectorType), self.dtype.startswith("float")
        return Value(converted(loaded, [[INDEX, FLOAT], [INTS, FLOATS]][is_vector][is_float]))

    def __setitem__(self, index: Index | tuple[Value | int, Index], value: Operand) -> None:
        place, stored = self.place(index)
        if self.dtype == "bfloat16":
            value = (reinterpreted(Value(converted(value, FLOATS)), INTS) + 0x8000) >> 16  # to the nearest
        builder.get().store(converted(value, stored), place, align=1)

    def place(self, index: Index | tuple[Value | int, Index]) -> tuple[ir.Value, ir.Type]:
        row, column = index if isinstance(index, tuple) else (0, index)
        element, place = STORED[self.dtype], self.address
        for offset in (row * self.width, column.start if isinstance(column, Lanes) else column):
            place = builder.get().gep(place, [converted(offset, INDEX)], inbounds=True, source_etype=element)
        return place, ir.VectorType(element, LANES) if isinstance(column, Lanes) else element


def repeat(condition: Callable[[], Value]) -> Iterator[None]:
    """`for _ in repeat(lambda: x > 0):` is a while loop."""
    emit = builder.get()
    test, body, after = (emit.append_basic_block() for _ in range(3))
    emit.branch(test)
    emit.position_at_end(test)
    emit.cbranch(condition().code, body, after)
    emit.position_at_end(body)
    yield
    emit.branch(test)
    emit.position_at_end(after)


def loop(stop: Value | int, step: int = 1, counter: Variable | None = None) -> Iterator[Value]:
    """Like range(0, stop, step), or from wherever a given `counter` stands."""
    counter = Variable(0) if counter is None else counter
    for _ in repeat(partial(counter.__lt__, stop)):
        yield Value(counter.code)
        counter += step


def parts(width: Value | int) -> Iterator[Lanes]:
    """A loop over the vectors of a row."""
    return map(Lanes, loop(width, LANES))


def when(condition: Value) -> AbstractContextManager[Any]:
    return builder.get().if_then(condition.code)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    return Value(builder.get().select(condition.code, *alike(if_true, if_false)))


def shuffled(a: Value, b: Value, lanes: Sequence[int]) -> Value:
    """These lanes of a and b, put end to end."""
    return Value(builder.get().shuffle_vector(a.code, b.code, ir.VectorType(INT, len(lanes))(list(lanes))))


def reinterpreted(value: Value, kind: ir.Type) -> Value:
    return Value(builder.get().bitcast(value.code, kind))


def intrinsic(name: str, result: ir.Type, *arguments: ir.Value) -> Value:
    module, signature = builder.get().module, ir.FunctionType(result, [argument.type for argument in arguments])
    function = module.globals.get(f"llvm.{name}") or ir.Function(module, signature, f"llvm.{name}")
    return Value(builder.get().call(function, arguments))


def alike(*operands: Operand) -> list[ir.Value]:
    """The operands in one type: that of a vector if there is one, and float before integer."""
    kinds = [x.code.type if isinstance(x, Value) else FLOAT if isinstance(x, float) else INDEX for x in operands]
    kind = max(kinds, key=lambda kind: (isinstance(kind, ir.VectorType), _element(kind) == FLOAT))
    return [converted(operand, kind) for operand in operands]


def converted(operand: Operand, kind: ir.Type) -> ir.Value:
    """To another width, from integer to float, or from a number to a vector."""
    emit, element = builder.get(), _element(kind)
    if not isinstance(operand, Value):
        return kind(operand if isinstance(element, ir.IntType) else float(operand))
    code = operand.code
    if isinstance(kind, ir.VectorType) and not isinstance(code.type, ir.VectorType):
        first = Value(emit.insert_element(kind(ir.Undefined), converted(operand, element), INT(0)))
        return shuffled(first, first, [0] * kind.count).code
    if code.type == kind:
        return code
    if not isinstance(_element(code.type), ir.IntType):
        return (emit.fpext if element == FLOAT else emit.fptrunc)(code, kind)
    if not isinstance(element, ir.IntType):
        return emit.sitofp(code, kind)
    return (emit.sext if _element(code.type).width < element.width else emit.trunc)(code, kind)


def _element(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind
