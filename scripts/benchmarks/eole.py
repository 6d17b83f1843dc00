"""Eole, the successor of OpenNMT-py. docs/benchmarks.md says how its settings were chosen."""

import json
import math
from itertools import accumulate
from pathlib import Path

import torch

from benchmarks.job import Job, Options, Trained, report_every
from benchmarks.peers import KEEP_FREED_MEMORY, install
from benchmarks.process import Finished, run
from benchmarks.suite import THREADS
from nmt.hardware import Hardware
from nmt.text.lines import write_lines

VERSION = "0.6.4"
NAME = f"Eole {VERSION}"


def tuned(preset: str, steps: int, batch_tokens: int) -> Options:
    if preset == "standard":
        training = {"learning_rate": 0.001, "warmup_steps": steps // 3 + 1, "max_grad_norm": 0, "param_init": 0.03}
        return {"training": training | {"batch_size": batch_tokens}}
    return {
        "embeddings": {"position_encoding_type": "Rotary", "normalize": True},
        "model": {"rope_config": {"rotary_interleave": False}},
        "training": {
            "optim": "adamw",
            "learning_rate": 0.004,
            "warmup_steps": steps // 7 + 1,
            "weight_decay": 0.2,
            "max_grad_norm": 1,
            "param_init": 0.05,
            "batch_size": batch_tokens,
            "dropout": [0.0],
            "label_smoothing": 0.1,
        },
    }


def train(job: Job, steps: int, options: Options, folder: Path) -> Trained:
    settings, every = job.settings, report_every(steps)
    folder.mkdir()
    for side in ("source", "target"):
        write_lines(folder / f"{side}.vocabulary", job.vocabulary(side))
    model = {
        "architecture": "transformer",  # its decoder is pre-norm only, which is the same arithmetic
        "hidden_size": settings.d_model,
        "heads": settings.encoder_heads,
        "transformer_ff": settings.d_ff,
        "encoder": {"layers": settings.encoder_layers},
        "decoder": {"layers": settings.decoder_layers},
        "embeddings": {"word_vec_size": settings.d_model} | options.get("embeddings", {}),
        "share_embeddings": settings.joint_vocab,
        "share_decoder_embeddings": settings.tie_embeddings,
    }
    training = {
        "model_path": folder / "model",
        "train_steps": steps,
        "valid_steps": steps,
        "save_checkpoint_steps": 0,
        "batch_type": "tokens",
        "normalization": "tokens",
        "valid_batch_size": 1024,
        "bucket_size": 20_000,
        "num_workers": 0,
        "optim": "adam",
        "adam_beta2": 0.98,
        "decay_method": "cosine",
        "param_init_method": "normal",
        "dropout": [settings.dropout],
        "attention_dropout": [0.0],
        "compute_dtype": "bf16" if Hardware.choose("cpu").dtype == torch.bfloat16 else "fp32",
        "use_amp": False,  # weights in bf16 too
        "self_attn_backend": "pytorch",
        "log_attention_entropy": False,
    }
    config = {
        "seed": settings.seed,
        "report_every": every,
        "data": {
            split: {"path_src": job.pieces(split, "source"), "path_tgt": job.pieces(split, "target")}
            for split in ("train", "valid")
        },
        "src_vocab": folder / "source.vocabulary",
        "tgt_vocab": folder / "target.vocabulary",
        "src_vocab_size": settings.vocab_size,
        "tgt_vocab_size": settings.vocab_size,
        "share_vocab": settings.joint_vocab,
        "model": model | options.get("model", {}),
        "training": training | options.get("training", {}),
    }
    log = _eole("train", config, folder / "train")
    reports = log.find(r"Step +(\d+)/.* bsz: +\d+/ *(\d+)/")  # the mean batch since the last report, unpadded
    tokens = accumulate(every * int(match[2]) for _, match in reports)
    return Trained(
        started=log.find("Start training loop")[0][0],
        progress=[(second, int(match[1]), total) for (second, match), total in zip(reports, tokens, strict=True)],
        valid_nll=math.log(float(log.find(r"Validation perplexity: (\S+)")[-1][1][1])),
        memory_gb=log.memory_gb,
    )


def translate(job: Job, split: str, folder: Path) -> Path:
    output = folder / f"{split}.translated"
    config = {"model_path": folder / "model", "src": job.pieces(split, "source"), "output": output}
    search = {"beam_size": 1, "batch_type": "sents", "batch_size": 128, "max_length": 100}
    _eole("predict", config | search | {"compute_dtype": "fp32", "self_attn_backend": "pytorch"}, folder / split)
    return output


def _eole(command: str, config: Options, stem: Path) -> Finished:
    program = install(f"eole=={VERSION}", "aiohttp") / "eole"
    stem.with_suffix(".yaml").write_text(json.dumps(config, indent=2, default=str), encoding="utf-8")
    environment = KEEP_FREED_MEMORY | {"OMP_NUM_THREADS": str(THREADS)}
    return run([program, command, "-config", stem.with_suffix(".yaml")], stem.with_suffix(".log"), environment)
