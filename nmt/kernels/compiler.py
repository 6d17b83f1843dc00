"""From a kernel to the address of its machine code, which is kept in the user's cache for the next start."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import llvmlite
from llvmlite import binding, ir

from nmt.kernels.language import ADDRESS, INDEX, Matrix, Value, builder
from nmt.kernels.processor import Processor
from nmt.text.download import cache_folder

Kernel = Callable[..., None]

# A kernel is called with a list of addresses, one for each argument that is not a constant: where its value is now.
CALL = ir.FunctionType(ir.VoidType(), [ADDRESS])


class Parameter(NamedTuple):
    """An argument whose value is given at run time: a matrix, or without `dtype` an integer."""

    dtype: str | None = None
    width: int = 0


_linking = threading.Lock()


@cache
def compiled(kernel: Kernel, signature: tuple[object, ...], processor: Processor) -> int:
    """`signature` has a `Parameter` or a constant for each argument."""
    recipe = f"{_sources()} {llvmlite.__version__} {kernel.__module__} {signature} {processor}"
    name = f"{kernel.__name__}_{hashlib.sha256(recipe.encode()).hexdigest()[:24]}"
    path = cache_folder() / "kernels" / name
    with _linking:
        if not (code := _read(path)):
            code = _compile(_module(kernel, signature, name), processor)
            _write(path, code)
        linker = _linker()
        linker.add_object_file(binding.ObjectFileRef.from_data(code))
        linker.finalize_object()
        return linker.get_function_address(name)


def _module(kernel: Kernel, signature: tuple[object, ...], name: str) -> ir.Module:
    function = ir.Function(ir.Module(), CALL, name)
    function.attributes.add("nounwind")
    emit = ir.IRBuilder(function.append_basic_block())
    builder.set(emit)
    places = (emit.gep(function.args[0], [INDEX(slot)], source_etype=ADDRESS) for slot in range(len(signature)))

    def argument(kind: object) -> object:
        if not isinstance(kind, Parameter):
            return kind
        value = emit.load(emit.load(next(places), typ=ADDRESS), typ=ADDRESS if kind.dtype else INDEX)
        return Matrix(value, kind.dtype, kind.width) if kind.dtype else Value(value)

    kernel(*map(argument, signature))
    emit.ret_void()
    return function.module


def _compile(module: ir.Module, processor: Processor) -> bytes:
    machine = _machine(processor.level, "+avx512vnni" if processor.vnni else "")
    parsed = binding.parse_assembly(str(module))
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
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
def _sources() -> str:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _read(path: Path) -> bytes | None:
    """A file is its code's digest and then the code, so that a damaged or half-written one is never run."""
    with suppress(OSError):
        content = path.read_bytes()
        if content[:32] == hashlib.sha256(content[32:]).digest():
            return content[32:]
    return None


def _write(path: Path, code: bytes) -> None:
    with suppress(OSError):  # without a cache, each start takes a few seconds longer
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(code).digest() + code)
