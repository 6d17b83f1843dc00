"""Devices and threads: what is asked for is used, and the process is left as it was found."""

import ctypes
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sentencepiece
import torch
import toy
import treebank

import nmt
from nmt import hardware
from nmt.folder import read_json
from nmt.hardware import Hardware
from nmt.translation.training.task import TranslationTask

SOURCES = [source for source, _ in toy.pairs(300, seed=5)]


@pytest.fixture
def old_gpu(monkeypatch):
    """One that torch reports, and cannot compute on."""

    def ones(*size, device=None, real=torch.ones, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice.")
        return real(*size, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    hardware._gpu_has_kernels.cache_clear()
    yield
    hardware._gpu_has_kernels.cache_clear()


def test_a_gpu_without_kernels_gives_way_to_the_cpu(cli, toy_model, old_gpu):
    result = cli("translate", "--model", toy_model, stdin="The cat sees the dog.\n")
    assert result.stdout == "Der Kater sieht der Hund.\n"
    assert "no kernel image is available for execution on the device), which leaves the CPU" in result.stderr
    assert cli("translate", "--model", toy_model, "--device", "cuda").exit_code == 2


def test_the_cpu_stays_the_device_to_the_end_of_a_run_and_in_every_command(cli, toy_data, tmp_path, monkeypatch):
    def only_the_cpu(device):
        assert device == "cpu"
        return True

    monkeypatch.setattr(hardware, "_is_usable", only_the_cpu)
    monkeypatch.setenv("PATH", "")  # no pdflatex
    bank, run, tagger, lm = treebank.write(tmp_path), tmp_path / "run", tmp_path / "tagger", tmp_path / "lm"
    commands = [
        ["train", "--data", toy_data, *toy.options(steps=60, validate_every=60), "--out", run],
        ["translate", "valid.en", "--model", run],
        ["heads", "--model", run, "--sentences", 2],
        ["report", "--model", run],
        ["tag", "train", bank / "toy-train.txt", "--steps", 1, "--out", tagger],
        ["tag", "run", bank / "toy-dev.txt", "--model", tagger],
        ["lm", "train", bank / "toy-train.txt", "--steps", 1, "--preset", "ngram-bag", "--out", lm],
        ["lm", "perplexity", "--model", lm],
        ["lm", "generate", "--model", lm, "--length", 2],
    ]
    assert [cli(*command, "--device", "cpu", "--threads", 1).exit_code for command in commands] == [0] * len(commands)


def test_apples_gpu_is_the_default_only_for_training(monkeypatch):
    monkeypatch.setattr(hardware, "_is_usable", lambda device: device != "cuda")
    chosen = Hardware.choose(), Hardware.choose("mps"), Hardware.for_training(None, None, None)
    assert [each.device.type for each in chosen] == ["cpu", "mps", "mps"]


def test_the_default_is_the_containers_quota(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    assert (Hardware.choose().threads, Hardware.choose(threads=3).threads) == (1, 3)


def test_training_uses_the_threads_that_it_is_given_and_puts_everything_back(toy_data, tmp_path, monkeypatch):
    seen, wanted = set(), torch.get_num_threads() + 1

    def loss(*given, real=TranslationTask.loss):
        seen.add(("torch", torch.get_num_threads()))
        return real(*given)

    def encode(processor, text, num_threads=None, real=sentencepiece.SentencePieceProcessor.Encode):
        if isinstance(text, list):
            seen.add(("sentencepiece", num_threads))
        return real(processor, text)

    def process():
        return torch.get_num_threads(), dict(os.environ), torch.get_rng_state().tolist()

    monkeypatch.setattr(TranslationTask, "loss", loss)
    monkeypatch.setattr(sentencepiece.SentencePieceProcessor, "Encode", encode)
    before = process()
    run = nmt.train(toy_data, out=tmp_path, steps=1, threads=wanted, **toy.TINY)
    nmt.Translator.load(run, threads=wanted).score(SOURCES, SOURCES)
    assert seen == {("torch", wanted), ("sentencepiece", wanted)}
    assert f"{wanted} threads" in read_json(run / "results.json")["hardware"]
    assert process() == before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_after_training_freed_memory_goes_back_to_the_system(toy_model):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    ctypes.CDLL(None).malloc_trim(0)
    before = resident()
    torch.ones(100_000_000)
    assert resident() - before < 100e6


@pytest.mark.parametrize("exact", [False, True])
def test_one_translator_serves_several_threads(toy_model, exact):
    translator = nmt.Translator.load(toy_model, exact=exact)
    jobs = [(SOURCES[start::8], 1 + start % 3) for start in range(8)] * 2
    expected = [translator.translate(*job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: translator.translate(*job), jobs)) == expected


FORKING = """
import multiprocessing, nmt
from nmt.translation.project import bundled_model

def work(exact):
    return nmt.Translator.load(bundled_model(), exact, threads=2, device="cpu").translate(["Where is the station?"])

work(True)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map_async(work, [False, True]).get(100))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_a_forked_pool_translates_after_its_parent_has():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert done.stdout == "['Wo ist der Bahnhof?'] ['Wo ist der Bahnhof?']\n", done.stderr
