"""Marian, through its makers' pymarian package. docs/benchmarks.md says how its settings were chosen."""

import json
from pathlib import Path

from benchmarks.job import Job, Options, Trained, report_every
from benchmarks.peers import install
from benchmarks.process import Finished, run
from benchmarks.suite import THREADS
from nmt.text.lines import write_lines

VERSION = "1.12.42"
NAME = f"Marian {VERSION}"
SIDES = ("source", "target")
REAL_SHARE = 0.9  # Marian sizes a batch without its padding; nmt and Eole count that too


def tuned(preset: str, steps: int, batch_tokens: int) -> Options:
    if preset == "standard":
        return {"learn-rate": 0.001, "lr-warmup": steps // 3 + 1, "mini-batch-words": round(REAL_SHARE * batch_tokens)}
    return {
        "learn-rate": 0.003,
        "lr-warmup": min(250, steps // 3 + 1),
        "exponential-smoothing": 0.0001,  # an average of the weights, in place of a falling rate
        "transformer-depth-scaling": True,
        "mini-batch-words": batch_tokens,
        "transformer-dropout": 0,
        "label-smoothing": 0.1,
    }


def train(job: Job, steps: int, options: Options, folder: Path) -> Trained:
    settings = job.settings
    folder.mkdir()
    for side, path in zip(SIDES, _vocabularies(folder), strict=True):
        write_lines(path, ["</s>", "<unk>", "<s>", "<pad>", *job.vocabulary(side)])
    config = {
        "type": "transformer",  # always post-norm: this version trains pre-norm models but decodes them wrongly
        "dim-emb": settings.d_model,
        "transformer-heads": settings.encoder_heads,
        "transformer-dim-ffn": settings.d_ff,
        "transformer-ffn-activation": "relu",
        "enc-depth": settings.encoder_layers,
        "dec-depth": settings.decoder_layers,
        "tied-embeddings-all" if settings.joint_vocab else "tied-embeddings": settings.tie_embeddings,
        "transformer-dropout": settings.dropout,
        "model": folder / "model.npz",
        "overwrite": True,
        "vocabs": _vocabularies(folder),
        "train-sets": [job.pieces("train", side) for side in SIDES],
        "valid-sets": [job.pieces("valid", side) for side in SIDES],
        "valid-metrics": ["ce-mean-words"],
        "valid-freq": f"{steps + 1}u",  # so only once, when training has finished
        "after": f"{steps}u",
        "disp-freq": f"{report_every(steps)}u",
        "max-length": settings.max_pieces,
        "maxi-batch": 1000,
        "shuffle-in-ram": True,
        "data-threads": 1,
        "cpu-threads": THREADS,
        "sync-sgd": True,
        "workspace": 1024,
        "optimizer-params": [0.9, 0.98, 1e-8],
        "clip-norm": 0,
        "seed": settings.seed,
    }
    log = _marian("train", {**config, **options}, folder / "train")
    reports = log.find(r"Up\. (\d+) : Sen\. .* after ([\d,]+) ")
    return Trained(
        started=log.find("Training started")[0][0],
        progress=[(second, int(match[1]), int(match[2].replace(",", ""))) for second, match in reports],
        valid_nll=float(log.find(r"ce-mean-words : (\S+)")[-1][1][1]),
        memory_gb=log.memory_gb,
    )


def translate(job: Job, split: str, folder: Path) -> Path:
    output = folder / f"{split}.translated"
    files = {"models": [folder / "model.npz"], "vocabs": _vocabularies(folder), "input": [job.pieces(split, "source")]}
    search = {"beam-size": 1, "mini-batch": 64, "maxi-batch": 100, "maxi-batch-sort": "src", "cpu-threads": THREADS}
    _marian("decode", files | search | {"output": output, "quiet-translation": True}, folder / split)
    return output


def _vocabularies(folder: Path) -> list[Path]:
    return [folder / f"{side}.vocabulary" for side in SIDES]


def _marian(command: str, config: Options, stem: Path) -> Finished:
    program = install(f"pymarian=={VERSION}") / "pymarian"
    stem.with_suffix(".yml").write_text(json.dumps(config, indent=2, default=str), encoding="utf-8")
    # Each of its threads trains a copy of the model, so the matrix library must not start more.
    return run([program, command, "-c", stem.with_suffix(".yml")], stem.with_suffix(".log"), {"OMP_NUM_THREADS": "1"})
