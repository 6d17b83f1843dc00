"""What kernels are written in: numbers and vectors whose operators emit LLVM instructions.

A kernel is an ordinary function that runs once, when it is compiled. Python's own `for` and `if` therefore unroll and
specialise it, while `loop`, `repeat` and `when` become the loops and branches of the machine code. Nothing is ever
reordered or approximated, so a row's result cannot depend on the rows beside it.

An operator means what it means in Python, or is refused with a TypeError. Only the numbers are the machine's: floats
have 32 bits and give infinity when divided by zero, and integers wrap around at 64 bits, or in a vector at 32.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

from llvmlite import ir

LANES = 16  # of a vector: one AVX-512 register, two of AVX2, or four of Arm

BOOL = ir.IntType(1)
INDEX = ir.IntType(64)
INT = ir.IntType(32)
FLOAT = ir.FloatType()
ADDRESS = ir.PointerType()
INTS = ir.VectorType(INT, LANES)
FLOATS = ir.VectorType(FLOAT, LANES)


builder: ContextVar[ir.IRBuilder] = ContextVar("builder")  # of the kernel that is being compiled

Operator = Callable[["Value", Any], "Value"]


def _arithmetic(on_floats: str, on_ints: str) -> Operator:
    def operator(left: "Value", right: "Operand") -> "Value":
        a, b = alike(left, right)
        instruction = on_floats if _is_float(a.type) else on_ints
        return Value(getattr(builder.get(), instruction)(a, b))

    return operator


def _comparison(sign: str) -> Operator:
    def operator(left: "Value", right: "Operand") -> "Value":
        a, b = alike(left, right)
        if not _is_float(a.type):
            return Value(builder.get().icmp_signed(sign, a, b))
        if sign == "!=":  # the only comparison that is true of a NaN
            return Value(builder.get().fcmp_unordered(sign, a, b))
        return Value(builder.get().fcmp_ordered(sign, a, b))

    return operator


def _shift(instruction: str) -> Operator:
    def operator(left: "Value", bits: int) -> "Value":
        a, b = _integers(left, bits)
        if not (isinstance(bits, int) and 0 <= bits < _element(a.type).width):
            raise TypeError("A kernel shifts only by a constant, from 0 to below the integer's width.")
        return Value(getattr(builder.get(), instruction)(a, b))

    return operator


def _reflected(operator: Operator) -> Operator:
    def reflected(right: "Value", left: "Operand") -> "Value":
        return operator(Value(alike(left, right)[0]), right)

    return reflected


def _in_place(operator: Operator) -> Callable[["Variable", Any], "Variable"]:
    def in_place(variable: "Variable", other: "Operand") -> "Variable":
        variable.set(operator(variable, other))
        return variable

    return in_place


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
    __rsub__ = _reflected(__sub__)
    __lshift__ = _shift("shl")
    __rshift__ = _shift("ashr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __truediv__(self, other: "Operand") -> "Value":
        kind = working_type(_type(self), _type(other), FLOAT)
        return Value(builder.get().fdiv(converted(self, kind), converted(other, kind)))

    __rtruediv__ = _reflected(__truediv__)

    def __floordiv__(self, divisor: int) -> "Value":
        a, b = _integers(self, divisor)
        if not (isinstance(divisor, int) and divisor > 0):
            raise TypeError("In a kernel, the divisor of // must be a positive constant.")
        towards_zero, remainder = Value(builder.get().sdiv(a, b)), Value(builder.get().srem(a, b))
        return where(remainder < 0, towards_zero - 1, towards_zero)

    def __and__(self, other: "Operand") -> "Value":
        if isinstance(other, Value) and _element(_type(self)) == BOOL and _type(other) == _type(self):
            return Value(builder.get().and_(self.code, other.code))  # two conditions make a condition
        return Value(builder.get().and_(*_integers(self, other)))

    __rand__ = __and__

    def __getitem__(self, lane: int) -> "Value":
        return Value(builder.get().extract_element(self.code, INT(range(LANES)[lane])))

    def __bool__(self) -> bool:
        raise TypeError("It has no value until the kernel runs. Use `when` or `where`.")


Operand = Value | int | float


class Variable(Value):
    """A value that loops and branches can change."""

    def __init__(self, start: Operand, kind: ir.Type | None = None) -> None:
        self.kind = kind or _type(start)
        with builder.get().goto_entry_block():
            self.place = builder.get().alloca(self.kind)
        self.set(start)

    @property
    def code(self) -> ir.Value:
        return builder.get().load(self.place)

    def set(self, value: Operand) -> None:
        builder.get().store(converted(value, self.kind), self.place)

    # Without these, Python would bind the name to a new Value, and the variable would stay as it was.
    __iadd__ = _in_place(Value.__add__)
    __isub__ = _in_place(Value.__sub__)
    __imul__ = _in_place(Value.__mul__)
    __itruediv__ = _in_place(Value.__truediv__)
    __ifloordiv__ = _in_place(Value.__floordiv__)
    __iand__ = _in_place(Value.__and__)
    __ilshift__ = _in_place(Value.__lshift__)
    __irshift__ = _in_place(Value.__rshift__)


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
    for _ in repeat(lambda: counter < stop):
        yield Value(counter.code)
        counter.set(counter + step)


def when(condition: Value) -> AbstractContextManager[Any]:
    return builder.get().if_then(condition.code)


def forget_loads() -> None:
    """What is read after this is read anew, and not kept from before. It costs no instruction."""
    builder.get().fence("seq_cst", "singlethread")


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    return Value(builder.get().select(condition.code, *alike(if_true, if_false)))


def shuffled(a: Value, b: Value, lanes: Sequence[int]) -> Value:
    """These lanes of a and b, put end to end."""
    return Value(builder.get().shuffle_vector(a.code, b.code, ir.VectorType(INT, len(lanes))(list(lanes))))


def reinterpreted(value: Value, kind: ir.Type) -> Value:
    return Value(builder.get().bitcast(value.code, kind))


def intrinsic(name: str, result: ir.Type, *arguments: ir.Value) -> Value:
    module = builder.get().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = module.globals.get(f"llvm.{name}") or ir.Function(module, signature, f"llvm.{name}")
    return Value(builder.get().call(function, arguments))


def alike(*operands: Operand) -> list[ir.Value]:
    """The operands in one type."""
    kind = working_type(*map(_type, operands))
    return [converted(operand, kind) for operand in operands]


def converted(operand: Operand, kind: ir.Type) -> ir.Value:
    """To another width, from integer to float, or from a number to a vector."""
    emit = builder.get()
    source, target = _element(_type(operand)), _element(kind)
    if _is_float(source) and not _is_float(target):
        raise TypeError("A float does not become an integer by itself. Use `rounded`.")
    if not isinstance(operand, Value):
        return kind(float(operand) if _is_float(target) else int(operand))
    code = operand.code
    if _is_vector(kind) and not _is_vector(code.type):
        first = Value(emit.insert_element(kind(ir.Undefined), converted(operand, target), INT(0)))
        return shuffled(first, first, [0] * kind.count).code
    if code.type == kind:
        return code
    if source == BOOL:  # as a signed bit, true would be -1
        return emit.uitofp(code, kind) if _is_float(target) else emit.zext(code, kind)
    if _is_float(source):
        return emit.fpext(code, kind) if target == FLOAT else emit.fptrunc(code, kind)
    if _is_float(target):
        return emit.sitofp(code, kind)
    return emit.sext(code, kind) if source.width < target.width else emit.trunc(code, kind)


def _integers(*operands: Operand) -> list[ir.Value]:
    if any(_is_float(_type(operand)) for operand in operands):
        raise TypeError("In a kernel, //, &, << and >> take only integers.")
    return alike(*operands)


def _type(operand: Operand) -> ir.Type:
    if isinstance(operand, Value):
        return operand.code.type
    if isinstance(operand, Integral):
        return INDEX
    if isinstance(operand, Real):
        return FLOAT
    raise TypeError(f"A kernel cannot compute with {operand!r}.")


def working_type(*kinds: ir.Type) -> ir.Type:
    """What arithmetic on these is done in: a vector if there is one among them, and float before integer."""
    is_float = any(map(_is_float, kinds))
    if any(map(_is_vector, kinds)):
        return FLOATS if is_float else INTS
    return FLOAT if is_float else INDEX


def _is_vector(kind: ir.Type) -> bool:
    return isinstance(kind, ir.VectorType)


def _is_float(kind: ir.Type) -> bool:
    return not isinstance(_element(kind), ir.IntType)


def _element(kind: ir.Type) -> ir.Type:
    return kind.element if _is_vector(kind) else kind
