"""From a kernel to the address of its machine code, which is kept in the user's cache for the next start."""

import hashlib
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import llvmlite
from llvmlite import binding, ir

from nmt.kernels.bounds import Bounds, c_string, checking, return_if_set
from nmt.kernels.language import ADDRESS, INDEX, Value, builder
from nmt.kernels.matrix import Matrix
from nmt.kernels.processor import Processor
from nmt.text.download import cache_folder

Kernel = Callable[..., None]

# A kernel is called with a list of addresses: that of a Fault, then that of a cell for each argument that is not a
# constant. An integer's cell holds its present value, and a matrix's cell the addresses of its start and of its end.
CALL = ir.FunctionType(ir.VoidType(), [ADDRESS])

DIGEST_BYTES = hashlib.sha256().digest_size
NAME_DIGITS = 24  # of the recipe's hash, in the name of a kernel's function and file


class Parameter(NamedTuple):
    """An argument whose value is given at run time: a matrix, or without `dtype` an integer."""

    dtype: str | None = None
    width: int = 0


_linking = threading.Lock()
# A child that was forked while another thread compiled would find the lock held for ever.
os.register_at_fork(before=_linking.acquire, after_in_parent=_linking.release, after_in_child=_linking.release)


def compiled(kernel: Kernel, signature: tuple[object, ...], processor: Processor) -> int:
    """`signature` has a `Parameter` or a constant for each argument."""
    return _linked(kernel, signature, processor, checking())


@cache
def _linked(kernel: Kernel, signature: tuple[object, ...], processor: Processor, checked: bool) -> int:
    recipe = f"{toolchain()} {kernel.__module__} {signature} {processor} {checked}"
    recipe_hash = hashlib.sha256(recipe.encode()).hexdigest()
    name = f"{kernel.__name__}_{recipe_hash[:NAME_DIGITS]}"
    path = kernels_folder() / name
    with _linking:
        code = _read(path)
        if not code:
            code = _compile(_module(kernel, signature, name, checked), processor)
            _write(path, code)
        linker = _linker()
        linker.add_object_file(binding.ObjectFileRef.from_data(code))
        linker.finalize_object()
        return linker.get_function_address(name)


def kernels_folder() -> Path:
    return cache_folder() / "kernels"


def _module(kernel: Kernel, signature: tuple[object, ...], name: str, checked: bool) -> ir.Module:
    module = ir.Module()
    function = ir.Function(module, CALL, name)
    function.attributes.add("nounwind")
    emit = ir.IRBuilder(function.append_basic_block())
    builder.set(emit)

    def address_in(addresses: ir.Value, slot: int) -> ir.Value:
        return emit.load(emit.gep(addresses, [INDEX(slot)], source_etype=ADDRESS), typ=ADDRESS)

    cells = (address_in(function.args[0], slot) for slot in count())
    fault = next(cells)

    def argument(label: str, kind: object) -> object:
        if not isinstance(kind, Parameter):
            return kind
        cell = next(cells)
        if not kind.dtype:
            return Value(emit.load(cell, typ=INDEX))
        start = address_in(cell, 0)
        if not checked:
            return Matrix(start, kind.dtype, kind.width)
        message = c_string(module, f"The kernel `{kernel.__name__}` reaches outside its array `{label}`.")
        return Matrix(start, kind.dtype, kind.width, Bounds(start, address_in(cell, 1), fault, message))

    if checked:
        return_if_set(emit, fault)
    labels = inspect.signature(kernel).parameters
    kernel(*(argument(label, kind) for label, kind in zip(labels, signature, strict=True)))
    emit.ret_void()
    return module


def _compile(module: ir.Module, processor: Processor) -> bytes:
    machine = _machine(processor.level, processor.vnni and f"+{processor.vnni}")
    parsed = binding.parse_assembly(str(module))
    parsed.triple = machine.triple
    parsed.data_layout = str(machine.target_data)
    parsed.verify()
    options = binding.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_interleaving = False  # the kernels spell their vectors out
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(parsed, passes)
    return machine.emit_object(parsed)


def _machine(level: str = "", features: str = "") -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(level, features, reloc="static", jit=True)


@cache
def _linker() -> binding.ExecutionEngine:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())


@cache
def toolchain() -> str:
    """What all machine code depends on: the kernels' sources, LLVM, and the system's kind of object files."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return f"{sources} {llvmlite.__version__} {binding.get_process_triple()}"


def _read(path: Path) -> bytes | None:
    """A file is its code's digest and then the code, so that a damaged or half-written one is never run."""
    with suppress(OSError):
        content = path.read_bytes()
        digest, code = content[:DIGEST_BYTES], content[DIGEST_BYTES:]
        if digest == hashlib.sha256(code).digest():
            return code
    return None


def _write(path: Path, code: bytes) -> None:
    with suppress(OSError):  # without a cache, each start takes a few seconds longer
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(code).digest() + code)
