"""Training beside other programs."""

import os

import pytest
import torch
import toy

import nmt
from nmt.folder import read_json
from nmt.hardware import Hardware
from nmt.training import sharing
from nmt.training.sharing import free_cores, giving_way
from nmt.translation.inference.translator import Translator
from nmt.translation.training.request import Arguments
from nmt.translation.training.task import TranslationTask
from nmt.translation.training.train import train_to_compare


class Machine:
    """Its clocks, and what each probe will find."""

    def __init__(self, monkeypatch, *findings):
        self.wall = self.cpu = 0.0
        self.findings = list(findings)
        monkeypatch.setattr(sharing, "perf_counter", lambda: self.wall)
        monkeypatch.setattr(sharing, "process_time", lambda: self.cpu)
        monkeypatch.setattr(sharing, "free_cores", lambda most: self.findings.pop(0))

    def threads_after(self, share, seconds, cores):
        self.wall, self.cpu = self.wall + seconds, self.cpu + cores * seconds
        share.adapt()
        return torch.get_num_threads()


@pytest.fixture
def four_cores():
    hardware = Hardware.choose("cpu", threads=4)
    with hardware.in_use():
        yield hardware


def test_it_leaves_the_cores_that_are_taken_and_returns_to_them(monkeypatch, four_cores):
    machine = Machine(monkeypatch, 2, 3, 3, 3, 4, 4, 4)
    with giving_way(4) as share:
        assert machine.threads_after(share, 1, cores=3.9) == 4
        assert [machine.threads_after(share, 1, cores=3.5) for _ in range(3)] == [4, 4, 3]
        with four_cores.in_use():  # as in a validation
            assert torch.get_num_threads() == 3
        assert [machine.threads_after(share, 3, cores=3) for _ in range(5)] == [3, 3, 3, 3, 4]
    assert not machine.findings


def test_neither_a_passing_program_nor_idle_threads_change_the_count(monkeypatch, four_cores):
    machine = Machine(monkeypatch, 1, 1, 4, 1, 4)
    with giving_way(4) as share:
        assert [machine.threads_after(share, 6, cores=1) for _ in range(5)] == [4] * 5
    assert not machine.findings


@pytest.mark.parametrize("crowded_by_each", [1, 2])
@pytest.mark.parametrize("free", [1, 8, 15, 16])
def test_the_team_fills_the_free_cores_whomever_its_surplus_crowds(monkeypatch, free, crowded_by_each):
    monkeypatch.setattr(sharing, "_crowded", lambda team: min(team, crowded_by_each * max(team - free, 0)))
    assert free_cores(16) == free


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs to choose its cores")
def test_threads_on_one_core_find_one_core():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert free_cores(3) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("given", "variable", "used", "fewer"), [(None, None, 1, 2), (2, None, 2, 0), (None, "2", 2, 0)]
)
def test_a_run_gives_way_unless_it_was_told_its_threads(toy_data, tmp_path, monkeypatch, given, variable, used, fewer):
    seen, before = set(), torch.get_num_threads()

    def loss(*arguments, real=TranslationTask.loss):
        seen.add(torch.get_num_threads())
        return real(*arguments)

    monkeypatch.setattr(TranslationTask, "loss", loss)
    monkeypatch.setattr(sharing, "free_cores", lambda most: 1)
    monkeypatch.setattr(Translator, "translate", lambda self, lines, beam: lines)  # slow on two crowded threads
    monkeypatch.setattr(sharing, "PROBES_TO_CHANGE", 1)
    monkeypatch.setattr(sharing, "process_time", lambda: 0.0)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if variable:
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(nmt.threads, "count", lambda: 2)
    with nmt.threads.limited(given):
        run = train_to_compare(
            Arguments(data=[toy_data], overrides=toy.TINY | {"steps": 2, "validations": 1}), tmp_path
        )
    assert seen == {used}
    assert read_json(run / "results.json")["steps_on_fewer_threads"] == fewer
    assert torch.get_num_threads() == before
