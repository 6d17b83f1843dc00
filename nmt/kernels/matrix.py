"""The arrays that kernels read and write."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from llvmlite import ir

from nmt.kernels.bounds import Bounds
from nmt.kernels.language import (
    FLOAT,
    FLOATS,
    INDEX,
    INT,
    INTS,
    LANES,
    Operand,
    Value,
    builder,
    converted,
    intrinsic,
    loop,
    reinterpreted,
    working_type,
)

STORED = {
    "float32": FLOAT,
    "float16": ir.HalfType(),
    "bfloat16": ir.IntType(16),  # the upper half of a float32; in whole vectors only
    "int64": INDEX,
    "int32": INT,
    "int8": ir.IntType(8),
}
BFLOAT_SHIFT = 16  # the bits of a float32 that a bfloat16 leaves off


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
    bounds: Bounds | None = None  # in the checked mode: those of the whole array, also in a view of it

    @property
    def quads(self) -> "Matrix":
        """Bytes, four at a time."""
        return replace(self, dtype="int32", width=self.width // 4)

    def from_row(self, row: Value) -> "Matrix":
        return replace(self, address=self._address(row, 0))

    def prefetch(self, row: Value | int, column: Value | int) -> None:
        """Start to bring that cache line into L2. It is only a hint, so it may lie outside the array."""
        address = self.address
        for offset in (row * self.width, column):
            address = builder.get().gep(address, [converted(offset, INDEX)], source_etype=STORED[self.dtype])
        for_reading, into_l2, data = INT(0), INT(2), INT(1)
        intrinsic("prefetch.p0", ir.VoidType(), address, for_reading, into_l2, data)

    def __getitem__(self, index: Index | tuple[Value | int, Index]) -> Value:
        address, stored = self.place(index)
        loaded = Value(builder.get().load(address, typ=stored, align=1))
        if self.dtype == "bfloat16":
            return reinterpreted(loaded << BFLOAT_SHIFT, FLOATS)
        return Value(converted(loaded, working_type(stored)))

    def __setitem__(self, index: Index | tuple[Value | int, Index], value: Operand) -> None:
        address, stored = self.place(index)
        if self.dtype == "bfloat16":
            bits = reinterpreted(Value(converted(value, FLOATS)), INTS)
            half = 1 << (BFLOAT_SHIFT - 1)  # to round to the nearest
            value = (bits + half) >> BFLOAT_SHIFT
        builder.get().store(converted(value, stored), address, align=1)

    def place(self, index: Index | tuple[Value | int, Index]) -> tuple[ir.Value, ir.Type]:
        """The address and the type of what is about to be read or written. Every access must come through here."""
        row, column = index if isinstance(index, tuple) else (0, index)
        stored = STORED[self.dtype]
        if isinstance(column, Lanes):
            stored = ir.VectorType(stored, LANES)
            column = column.start
        address = self._address(row, column)
        if self.bounds:
            self.bounds.check(builder.get(), address, stored)
        return address, stored

    def _address(self, row: Value | int, column: Value | int) -> ir.Value:
        inbounds = self.bounds is None  # a promise to LLVM, which would let it drop the checks
        address = self.address
        for offset in (row * self.width, column):
            steps = [converted(offset, INDEX)]
            address = builder.get().gep(address, steps, inbounds=inbounds, source_etype=STORED[self.dtype])
        return address


def parts(width: Value | int) -> Iterator[Lanes]:
    """A loop over the vectors of a row."""
    return map(Lanes, loop(width, LANES))
