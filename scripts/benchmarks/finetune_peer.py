"""finetune_peer.py MODEL CORPUS RATE SECONDS OUT: fine-tune with a plain `transformers` loop for so much CPU time."""

import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

PROMPT = "translate English to German: "
BATCH_TOKENS = 1024
WARMUP_SHARE = 0.05

Pair = tuple[list[int], list[int]]


def batches(pairs: list[Pair]) -> Iterator[list[Pair]]:
    """Of pairs of like lengths, epoch after epoch."""
    while True:
        random.shuffle(pairs)
        epoch: list[list[Pair]] = [[]]
        for pair in sorted(pairs, key=lambda pair: (max(map(len, pair)), len(pair[0]) - len(pair[1]))):
            if (len(epoch[-1]) + 1) * max(map(len, pair)) > BATCH_TOKENS:
                epoch.append([])
            epoch[-1].append(pair)
        random.shuffle(epoch)
        yield from epoch


def padded(rows: list[list[int]], value: int) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, value)


def main(name: str, corpus: str, rate: str, seconds: str, out: str) -> None:
    random.seed(1)
    torch.manual_seed(1)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dropout_rate=0.0).train()
    english, german = (Path(corpus, f"train.{side}").read_text("utf-8").split("\n")[:-1] for side in ("en", "de"))
    sources, targets = tokenizer([PROMPT + line for line in english]).input_ids, tokenizer(german).input_ids
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    has_bf16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    started = time.process_time()
    for step, batch in enumerate(batches(list(zip(sources, targets, strict=True)))):
        progress = (time.process_time() - started) / float(seconds)
        if progress >= 1:
            print(f"{step} steps")
            break
        optimizer.param_groups[0]["lr"] = float(rate) * min(
            progress / WARMUP_SHARE, (1 - progress) / (1 - WARMUP_SHARE)
        )
        source = padded([source for source, _ in batch], tokenizer.pad_token_id)
        labels = padded([target for _, target in batch], -100)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16):
            loss = model(source, source != tokenizer.pad_token_id, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
