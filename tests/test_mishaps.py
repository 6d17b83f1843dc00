"""No run is lost: kills, full disks, taken folders, divergence and damaged models."""

import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import toy

import nmt
from nmt.folder import locked, read_json, read_tensors
from nmt.training.request import Request
from nmt.translation.training.task import TranslationTask

# Everything that has state to restore: two optimizers, an average, dropout and the sampled loss.
STATEFUL = {"optimizer": "muon", "average": 0.3, "dropout": 0.1, "sampled_pieces": 64, "validate_every": 20}
STEPS = 120


def arguments(data, out, **settings):
    return ["train", "--data", data, "--out", out, *toy.options(**{"steps": STEPS} | STATEFUL | settings)]


def log_of(run):
    records = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return [(record["step"], record["train_nll"], record["valid_nll"], record["bleu"]) for record in records]


def assert_same_run(one, other):
    assert (one / "model.safetensors").read_bytes() == (other / "model.safetensors").read_bytes()
    assert log_of(one) == log_of(other)


def stop(command, when, how):
    """Run nmt in a real process, and signal it once `when()` holds."""
    command = [sys.executable, "-m", "nmt", *map(str, command), "--threads", str(torch.get_num_threads())]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not when():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        process.send_signal(how)
        return process.communicate()[1], process.returncode


def at_call(monkeypatch, action):
    """Let `action(number of the call, source)` run before each loss; what it returns scales that loss."""
    real, calls = TranslationTask.loss, []

    def loss(self, model, source, target):
        calls.append(None)
        return (action(len(calls), source) or 1) * real(self, model, source, target)

    monkeypatch.setattr(TranslationTask, "loss", loss)


@pytest.fixture(scope="module")
def unbroken(toy_data, tmp_path_factory):
    return nmt.train(toy_data, out=tmp_path_factory.mktemp("unbroken"), steps=STEPS, **toy.TINY | STATEFUL)


@pytest.fixture
def interrupted(cli, toy_data, tmp_path):
    data, run = shutil.copytree(toy_data, tmp_path / "corpus"), tmp_path / "checkpoints" / "run"
    with pytest.MonkeyPatch.context() as patch:
        at_call(patch, lambda call, _: call == 7 and os.kill(os.getpid(), signal.SIGINT))
        result = cli(*arguments(data, run))
    assert result.exit_code == 130
    assert f"Stopped at step 7. Go on with: nmt train --resume --out {run}" in result.stderr
    return run


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(cli, toy_data, unbroken, tmp_path):
    run = tmp_path / "run"
    command = [*arguments(toy_data, run), "--resume"]
    assert stop(command, (run / "request.json").exists, signal.SIGKILL)[1] == -9  # while preparing
    notes, status = stop(command, (run / "checkpoint.safetensors").exists, signal.SIGTERM)
    assert status == 130
    assert "Stopped at step" in notes and "Traceback" not in notes
    assert stop(command, lambda: len(log_of(run)) >= 3, signal.SIGKILL)[1] == -9  # between the log and the checkpoint

    result = cli("train", "--resume", "--out", run)
    assert "from step 0" not in result.stderr
    assert_same_run(run, unbroken)


def test_after_ctrl_c_the_run_translates_and_is_named_until_it_is_resumed(cli, project, interrupted, unbroken):
    assert cli("translate", stdin="The cat sees the dog.\n").stdout.count("\n") == 1
    second = cli("train", "--data", project / "corpus", *toy.options(steps=60, validate_every=60))
    assert "nmt train --resume --out checkpoints/run" in second.stderr
    assert second.stdout.strip() not in ("", "checkpoints/run")
    assert cli("train", "--resume").stdout == "checkpoints/run\n"
    assert_same_run(interrupted, unbroken)


@pytest.mark.parametrize(
    "stage",
    ["data.prepare._learn", "training.task.TranslationTask.validate", "training.results._test"],
    ids=lambda s: s.split(".")[1],
)
def test_a_signal_outside_the_steps_stops_the_run_and_says_how_to_go_on(cli, toy_data, tmp_path, stage):
    run, real = tmp_path / "my run", pkgutil.resolve_name(f"nmt.translation.{stage}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"nmt.translation.{stage}", lambda *given: signal.raise_signal(signal.SIGTERM) or real(*given))
        result = cli(*arguments(toy_data, run, steps=1))
    assert (result.exit_code, result.stdout) == (130, "")
    assert result.stderr.endswith(f"Go on with: nmt train --resume --out '{run}'\n")
    assert cli("train", "--resume", "--out", run).exit_code == 0
    assert read_json(run / "results.json")["steps"] == 1


def test_resuming_says_what_changed(cli, interrupted, tmp_path):
    resume = ["train", "--resume", "--out", interrupted]
    assert "dropout was 0.1 and is now 0.2" in cli(*resume, "--set", "dropout=0.2").stderr
    references = tmp_path / "corpus" / "train.de"
    references.write_text(references.read_text().replace("Hund", "Wolf", 1))
    result = cli(*resume)
    assert result.exit_code == 2
    assert f"the data has changed: {references} was written after the run began" in result.stderr
    assert "did not start from other" in cli(*resume, "--init", "other").stderr


def test_a_run_that_goes_on_elsewhere_keeps_its_loss_and_its_batches(cli, toy_data, tmp_path, stop_at_step):
    """It begins as on a GPU, which has the exact loss and padded batches, and ends on the CPU."""
    tasks, real = [], TranslationTask.__init__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TranslationTask, "__init__", lambda task, *given: tasks.append(task) or real(task, *given))
        with pytest.MonkeyPatch.context() as gpu, stop_at_step(2):
            gpu.setattr(Request, "record", lambda request, _, ranks, real=Request.record: real(request, "cuda", ranks))
            cli(*arguments(toy_data, tmp_path, steps=4, sampled_pieces="auto"))
        assert cli("train", "--resume", "--out", tmp_path, "--device", "cpu").exit_code == 0
    assert [(task.few_shapes, task.settings.sampled_pieces) for task in tasks] == [(True, 0), (True, 0)]


def test_resuming_with_another_number_of_processes_is_refused(cli, interrupted):
    (interrupted / "request.json").write_text(json.dumps(read_json(interrupted / "request.json") | {"processes": 4}))
    assert "1 of its 4 processes" in cli("train", "--resume", "--out", interrupted).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's mappings")
def test_a_resumed_run_does_not_keep_its_checkpoint_mapped(cli, interrupted, monkeypatch):
    mapped = []

    def look(*_):
        mapped.append(str(interrupted / "checkpoint.safetensors") in Path("/proc/self/maps").read_text())
        signal.raise_signal(signal.SIGINT)

    at_call(monkeypatch, look)
    cli("train", "--resume", "--out", interrupted)
    assert mapped == [False]


def test_resuming_a_mistyped_folder_starts_nothing(cli, project):
    result = cli("train", "--resume", "--out", "mistyped")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "mistyped: no run to resume" in result.stderr
    assert not (project / "mistyped").exists()


def test_a_taken_folder_is_refused_and_left_alone(cli, toy_data, interrupted, tmp_path):
    before = (interrupted / "checkpoint.safetensors").read_bytes()
    assert "Add --resume" in cli(*arguments(toy_data, interrupted)).stderr
    assert "already in use" in cli(*arguments(toy_data, tmp_path / "corpus")).stderr
    with locked(interrupted):
        result = cli("train", "--resume", "--out", interrupted)
    assert result.exit_code == 2
    assert "another process" in result.stderr
    assert (interrupted / "checkpoint.safetensors").read_bytes() == before


def test_refused_data_leaves_the_folder_free(cli, project, toy_data, tmp_path):
    data = shutil.copytree(toy_data, tmp_path / "corpus")
    (data / "train.de").write_text("Zu kurz.\n")
    assert cli(*arguments(data, tmp_path / "run")).exit_code == 2
    assert not [path for path in (tmp_path / "run").glob("*") if not path.name.startswith(".")]
    assert cli("train", "--data", data).exit_code == 2
    assert not list((project / "checkpoints").iterdir())


def test_resuming_removes_what_a_kill_left_behind(cli, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    for name in ("checkpoint.safetensors", ".partial-checkpoint.safetensors", ".tmpAb3xYz"):
        (run / name).touch()
    assert "has finished already" in cli("train", "--resume", "--out", run).stderr
    assert sorted(path.name for path in run.iterdir()) == sorted(path.name for path in unbroken.iterdir())


def test_a_full_disk_leaves_the_previous_checkpoint(cli, interrupted, unbroken):
    resource = pytest.importorskip("resource")
    checkpoint, limits = interrupted / "checkpoint.safetensors", resource.getrlimit(resource.RLIMIT_FSIZE)
    before = checkpoint.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))  # writes fail part of the way through
    try:
        result = cli("train", "--resume", "--out", interrupted)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 2
    assert "checkpoint.safetensors: cannot be written" in result.stderr
    assert checkpoint.read_bytes() == before
    cli("train", "--resume", "--out", interrupted)
    assert_same_run(interrupted, unbroken)


def test_a_non_finite_loss_is_skipped_and_if_it_persists_the_best_model_is_kept(cli, toy_data, tmp_path, monkeypatch):
    at_call(monkeypatch, lambda call, _: torch.nan if call == 5 or call > 25 else 1)
    result = cli(*arguments(toy_data, tmp_path))
    assert result.exit_code == 2
    assert "Step 5 skipped" in result.stderr and "Step 6 skipped" not in result.stderr
    assert "The model of step 20 is kept" in result.stderr
    assert all(tensor.isfinite().all() for tensor in read_tensors(tmp_path / "model.safetensors")[0].values())


def test_out_of_memory_splits_the_batch_and_changes_nothing_else(cli, toy_data, tmp_path, monkeypatch):
    def small_gpu(_, source):
        if source.numel() > 200:
            raise torch.OutOfMemoryError

    settings = {"optimizer": "sgd", "dropout": 0, "sampled_pieces": 0, "steps": 5, "learning_rate": 0.1}
    cli(*arguments(toy_data, tmp_path / "whole", **settings))
    at_call(monkeypatch, small_gpu)
    assert "computed in 4 parts" in cli(*arguments(toy_data, tmp_path / "split", **settings)).stderr
    torch.testing.assert_close(*(read_tensors(tmp_path / run / "model.safetensors")[0] for run in ("whole", "split")))


def edit_config(folder, change):
    config = read_json(folder / "config.json")
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def link_outside(folder):
    (folder / "source.spm").symlink_to((folder / "source.spm").rename(folder.parent / "outside.spm"))


DAMAGE = {
    "no such model folder": shutil.rmtree,
    "model.safetensors is missing": lambda folder: (folder / "model.safetensors").unlink(),
    "model.safetensors: damaged": lambda folder: os.truncate(folder / "model.safetensors", 5000),
    "config.json: damaged": lambda folder: os.truncate(folder / "config.json", 50),
    "target.spm: the subword model is missing or damaged": lambda folder: os.truncate(folder / "target.spm", 50),
    "newer nmt": lambda folder: edit_config(folder, lambda config: config.update(format=99)),
    "'decoding' is missing": lambda folder: edit_config(folder, lambda config: config.pop("decoding")),
    "does not fit": lambda folder: edit_config(folder, lambda config: config["spec"].update(d_ff=2**16)),
    "d_k = 10000": lambda folder: edit_config(folder, lambda config: config["spec"].update(d_k=10**18)),
    "beam = 1000000": lambda folder: edit_config(folder, lambda config: config["decoding"].update(beam=10**6)),
    "beam = '4'": lambda folder: edit_config(folder, lambda config: config["decoding"].update(beam="4")),
    "not language codes": lambda folder: edit_config(folder, lambda config: config.update(source="a/../../b")),
    "wrong type": lambda folder: edit_config(folder, lambda config: config["conventions"].update(longest=None)),
    "leads out of the model folder": link_outside,
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_model_gives_one_clear_message(cli, toy_model, tmp_path, message):
    folder = shutil.copytree(toy_model, tmp_path / "model")
    DAMAGE[message](folder)
    result = cli("translate", "--model", folder, stdin="The cat.\n")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
