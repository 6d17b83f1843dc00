"""t5_peer.py MODEL SOURCES ANSWER: translate with `transformers`, in the peers' environment, and time it."""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

BATCH = 64
PROMPT = "translate English to German: "


def main(name: str, sources: str, answer: str) -> None:
    dtype = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name, dtype=dtype)
    lines = Path(sources).read_text(encoding="utf-8").split("\n")[:-1]
    found: dict[int, str] = {}
    started, order = time.perf_counter(), sorted(range(len(lines)), key=lambda row: len(lines[row]))
    for first in range(0, len(order), BATCH):
        rows = order[first : first + BATCH]
        inputs = tokenizer([PROMPT + lines[row] for row in rows], padding=True, return_tensors="pt")
        outputs = model.generate(**inputs, num_beams=1, max_new_tokens=2 * inputs.input_ids.size(1))
        found.update(zip(rows, tokenizer.batch_decode(outputs, skip_special_tokens=True), strict=True))
    result = {"seconds": time.perf_counter() - started, "weights": model.num_parameters()}
    Path(answer).write_text(json.dumps(result | {"translations": [found[row] for row in range(len(lines))]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
