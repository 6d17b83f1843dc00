"""The kernels on machines that are not at hand. scripts/test_arm.sh runs them under emulation."""

import os

import pytest
import torch
from random_models import random_model

from nmt.kernels import processor as kinds
from nmt.kernels.processor import ARM_DOT, measured_processor, processors, this_processor

if not processors():
    pytest.skip("there are no kernels for this processor", allow_module_level=True)

from llvmlite import binding

from nmt.kernels import compiler, program, self_test
from nmt.translation.backends.int8 import Int8

WRONG_PRODUCTS = """
from nmt.kernels import product, self_test
product.fma = lambda a, b, c: a * b - c
self_test.main()
"""
CRASH = "import ctypes, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); ctypes.CFUNCTYPE(None)(1)()"


@pytest.mark.parametrize(
    ("system", "has_dot", "expected"),
    [("linux", True, [ARM_DOT]), ("darwin", True, [ARM_DOT]), ("linux", False, []), ("win32", True, [])],
)
def test_arm_has_kernels_but_not_for_training_or_tagging(monkeypatch, system, has_dot, expected):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"neon": True, "dot": has_dot})
    monkeypatch.setattr("sys.platform", system)
    assert processors() == expected and measured_processor() is None


def test_the_kernels_compile_for_apples_processors(monkeypatch):
    modules, idle = {}, compiler.compiled(do_nothing, (), this_processor())

    def collect(kernel, signature, _):
        if kernel.__name__ not in modules:
            modules[kernel.__name__] = compiler._module(kernel, signature, kernel.__name__, checked=False)
        return idle

    monkeypatch.setattr(program, "compiled", collect)
    Int8(random_model("post-norm"), None, ARM_DOT).new_decoder().decoder.compile(threads=2)

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    monkeypatch.setattr(binding, "get_process_triple", lambda: "arm64-apple-darwin23")
    monkeypatch.setattr(binding.TargetMachine, "emit_object", binding.TargetMachine.emit_assembly)
    assert not [name for name, module in modules.items() if "llvm.x86" in str(module)]  # LLVM would end the process
    code = {name: compiler._compile(module, ARM_DOT) for name, module in modules.items()}
    assert "sdot" in code["product"] and "sdot" in code["own_logits"] and "isb" in code["together"]


def do_nothing():
    pass


def test_a_pass_is_remembered(monkeypatch):
    assert this_processor() == processors()[0]
    monkeypatch.setattr(self_test, "COMMAND", ["-c", CRASH])
    assert self_test.fault(this_processor()) is None


def test_an_embedded_python_tests_the_kernels_itself(monkeypatch):
    monkeypatch.setattr("sys.executable", os.devnull)
    monkeypatch.delattr("subprocess.run")
    assert not any(map(self_test.fault, processors()))


@pytest.mark.parametrize(
    ("code", "cause"),
    [(WRONG_PRODUCTS, "(a product came out wrong)"), (CRASH, ""), ("import absent", "No module named 'absent'")],
    ids=["wrong", "crash", "error"],
)
def test_kernels_that_fail_give_way_to_float(cli, toy_model, tmp_path, monkeypatch, code, cause):
    monkeypatch.setenv("NMT_CACHE", str(tmp_path))
    monkeypatch.setattr(self_test, "COMMAND", ["-c", code])
    monkeypatch.setattr(kinds, "_passes", kinds.cache(kinds._passes.__wrapped__))  # as in a new process
    monkeypatch.delattr(Int8, "new_decoder")
    result = cli("translate", "--model", toy_model, "--device", "cpu", stdin="The cat sees the dog.\n")
    assert result.stdout == "Der Kater sieht der Hund.\n"
    assert result.stderr.count("failed their self-test") == 1 and cause in result.stderr
    assert not list(tmp_path.glob("kernels/passed_*"))
