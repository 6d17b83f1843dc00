"""Measure nmt beside its peers, on this machine and in one run. See docs/benchmarks.md."""

import argparse
import importlib
import json
import sys
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.rows import Row, table_head, table_lines
from benchmarks.suite import Part, Setup, hardware

from nmt.errors import UserError
from nmt.progress import show_notes
from nmt.translation.data.named import corpus_folder

# Each is a module of benchmarks/ whose PARTS maps names to functions from a Setup to rows.
SUITES = {
    "train": "training speed, and BLEU for the time, beside Eole and Marian; and on a shared machine",
    "decode": "translation speed, latency, start-up and memory, beside CTranslate2",
    "quality": "BLEU of the presets, and what synthetic pairs add",
    "serve": "the server's speed beside LibreTranslate and CTranslate2, and how it bears twice its capacity",
    "gpu": "training speed on a CUDA GPU, beside a plain nn.Transformer loop",
    "bundled": "BLEU and speed of the bundled model, beside t5-small",
    "finetune": "BLEU of t5-small fine-tuned on software strings, beside a tuned transformers loop",
    "guards": "what the Translator's guards gain and cost, beside the same model without them",
    "documents": "tags, glossaries and real files, beside LibreTranslate's way and the bare text",
    "scale": "time and memory at 0.5, 1 and 5 million generated pairs",
    "tag": "words a second when tagging, beside UDPipe 1",
    "treebanks": "the default tagger's errors in each language, beside UDPipe 1",
    "lm": "a character model's loss for the time, beside a plain GPT",
    "sweep": "time and memory of every command and Python call, on a small input and a large one",
}
LOCAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OWN_DATA = {
    "tag": "pos/af",
    "treebanks": "pos",
    "lm": "lm/tinyshakespeare.txt.gz",
    "sweep": "mt/europarl",
    "documents": "mt/eurlex-tags",
    "serve": "mt/tatoeba",
}  # or else Multi30k


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES, help="; ".join(f"{name}: {what}" for name, what in SUITES.items()))
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")
    parser.add_argument("--only", action="append", metavar="PART", help="run this part of the suite alone")
    parser.add_argument("--data", type=Path, help="the suite's corpus, treebanks or text")
    parser.add_argument("--model", action="append", type=Path, default=[], help="use this model and train none")
    parser.add_argument("--peer", action="append", default=[], choices=["eole", "marian"], help="train: only this peer")
    parser.add_argument(
        "--peer-batch", action="append", default=[], type=int, metavar="TOKENS", help="train: try only this batch size"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every duration; 0.05 tries a suite out")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep settings, logs and models in this new folder")
    return parser.parse_args()


def chosen_parts(suite: str, only: list[str] | None) -> list[Part]:
    parts = importlib.import_module(f"benchmarks.{suite}").PARTS
    for name in only or []:
        if name not in parts:
            raise UserError(f"The {suite} suite has no part {name!r}. Choose from {', '.join(parts)}.")
    return [part for name, part in parts.items() if not only or name in only]


def default_data(suite: str) -> Path:
    if (local := LOCAL_DATA / OWN_DATA.get(suite, "mt/multi30k")).exists():
        return local
    if suite in OWN_DATA:
        raise UserError(f"The {suite} suite needs --data. docs/benchmarks.md says what it takes.")
    return corpus_folder("multi30k")


def main() -> None:
    options = parse()
    show_notes()
    parts = chosen_parts(options.suite, options.only)
    if not options.scale > 0:
        raise UserError("--scale must be above 0.")
    data = options.data or default_data(options.suite)
    if options.keep:
        options.keep.mkdir(parents=True)
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(prefix="nmt-bench-") as work:
        chosen = tuple(options.model), tuple(options.peer), tuple(options.peer_batch)
        setup = Setup(data.resolve(), Path(work).resolve(), options.scale, *chosen)
        report(chain.from_iterable(part(setup) for part in parts), options.json)


def report(rows: Iterable[Row], as_json: bool) -> None:
    """Each row as it comes, so that a suite that is stopped or fails has not run in vain."""
    show = partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)
    done: list[Row] = []
    try:
        for row in rows:
            if not done:
                show(f"{hardware()}. A ratio above 1 means that nmt is ahead.\n\n{table_head()}")
            done.append(row)
            show(table_lines(row))
    finally:
        if as_json:
            print(json.dumps([row.as_json() | {"hardware": hardware()} for row in done], indent=2))


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
