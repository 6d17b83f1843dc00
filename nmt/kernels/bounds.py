"""The checked mode, in which a kernel that is about to read or write outside an array stops and says so."""

import ctypes
import os
from typing import NamedTuple

from llvmlite import ir


def checking() -> bool:
    return os.environ.get("NMT_CHECK_KERNELS") == "1"


class Fault(ctypes.c_char_p):
    """Where a checked kernel leaves its message. While one is there, the kernels that follow return at once."""

    def raise_if_set(self) -> None:
        if message := self.value:
            self.value = None
            raise IndexError(message.decode())


class Bounds(NamedTuple):
    """An array's extent in memory, as the kernel that is being compiled will find it at run time."""

    start: ir.Value
    end: ir.Value
    fault: ir.Value  # the address of the caller's Fault
    message: ir.Value

    def check(self, emit: ir.IRBuilder, address: ir.Value, accessed: ir.Type) -> None:
        last = emit.gep(self.end, [ir.IntType(64)(-1)], source_etype=accessed)
        # Signed, because an empty tensor is at address 0, which makes `last` negative.
        outside = emit.or_(emit.icmp_signed("<", address, self.start), emit.icmp_signed(">", address, last))
        with emit.if_then(outside, likely=False):
            emit.store(self.message, self.fault)
            emit.ret_void()


def return_if_set(emit: ir.IRBuilder, fault: ir.Value) -> None:
    message = emit.load(fault, typ=ir.PointerType())
    with emit.if_then(emit.icmp_unsigned("!=", message, message.type(None))):
        emit.ret_void()


def c_string(module: ir.Module, text: str) -> ir.Value:
    letters = bytearray(text.encode() + b"\0")
    kind = ir.ArrayType(ir.IntType(8), len(letters))
    string = ir.GlobalVariable(module, kind, module.get_unique_name("string"))
    string.initializer = kind(letters)
    string.linkage = "private"
    string.global_constant = True
    return string
