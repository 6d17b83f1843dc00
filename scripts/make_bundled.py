"""Make the bundled English-German model: train it in RUN (resumable), then store it compactly in checkpoints/.

It learns the real pairs first, and then those together with a teacher's translations of TEXT. A new model must keep the
shape and the subwords, or stopped runs that were fine-tuning it could not resume.
DATA holds the folders tatoeba, europarl, bcontrast and geneval, and wmt/newstest2013.{en,de}.gz for validation.
TEXT is English, from framenet_text.py.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.folder import CONFIG, RESULTS, WEIGHTS, read_json, read_tensors, write_json, write_tensors
from nmt.hardware import Hardware
from nmt.progress import show_notes
from nmt.text.batching import sample_rows
from nmt.text.lines import read_lines
from nmt.text.sequences import Sequences
from nmt.translation.inference.engine import Engine
from nmt.translation.model.package import Package
from nmt.translation.project import BUNDLED, CHECKOUT
from nmt.translation.training import tuning
from nmt.translation.training.closing import CHOOSING_PAIRS
from nmt.translation.training.request import Arguments
from nmt.translation.training.train import train_to_compare
from nmt.weights import compacted

CORPORA = ("tatoeba", "europarl", "bcontrast", "geneval")
TEACHER = Path("hf:google-t5/t5-small")  # t5-base would translate a quarter as much text in the time
FIRST: dict[str, Any] = {
    "vocab_size": 10_000,
    "d_model": 320,
    "d_k": 64,
    "d_ff": 1024,
    "encoder_layers": 5,
    "encoder_heads": 5,
    "decoder_heads": 5,
    "cross_heads": 5,
    "dropout": 0.15,
    "learning_rate": 0.005,
    "weight_decay": 0.2,
    "warmup_steps": 200,
    "batch_tokens": 16_384,
    "steps": 3600,
    "validate_every": 3600,
}
TAUGHT: dict[str, Any] = {
    "teacher_beam": 1,
    "optimizer": "muon",
    "dropout": 0.0,
    "learning_rate": 0.004,
    "weight_decay": 0.1,
    "warmup_steps": 50,
    "batch_tokens": 8192,
    "steps": 1700,
    "validations": 4,
    "scored_pairs": 1000,
}


def corpora(data: Path, run: Path) -> list[Path]:
    news = run / "validation"
    news.mkdir(parents=True, exist_ok=True)
    for language in ("en", "de"):
        shutil.copyfile(data / "wmt" / f"newstest2013.{language}.gz", news / f"valid.{language}.gz")
    return [*(data / name for name in CORPORA), news]


def trained(arguments: Arguments, folder: Path) -> Path:
    return folder if (folder / RESULTS).exists() else train_to_compare(arguments, folder)


def bundle(data: Path, run: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    weights, notes = read_tensors(run / WEIGHTS)
    write_tensors(folder / WEIGHTS, compacted({name: t.float() for name, t in weights.items()}), notes)
    Package.load(run).tokenizer.save(folder)
    config = read_json(run / CONFIG)
    del config["started"]  # it is not one of the user's runs
    config["parent"] = None
    config["settings"]["dropout"] = FIRST["dropout"]  # fine-tuning inherits it, and a small corpus needs some
    del config["data"]["synthetic"]  # which names the text by its path
    config["data"] |= {"origin": "see README.md", "credit": "see README.md"}
    write_json(folder / CONFIG, config)

    hardware = Hardware.choose()
    package = Package.load(folder, hardware.device)  # decoding is chosen for the weights as they are stored
    sources, references = read_pairs(data / "wmt" / "newstest2013")
    rows = sample_rows(len(sources), CHOOSING_PAIRS)
    news = [sources[row] for row in rows], [references[row] for row in rows]
    package = replace(package, search=tuning.choose_search(Engine(package, hardware), news)[0])

    # Everyday sentences are what the model is for, and they need a wider shortlist than news does.
    check = tuning.Check.at((1, 4), package, hardware, read_pairs(data / "tatoeba" / "valid"))
    pairs = Sequences.open(run / "data" / "train.source"), Sequences.open(run / "data" / "train.target")
    package, _ = tuning.choose_fast_paths(check, pairs)
    package.write_decoding(folder)


def read_pairs(stem: Path) -> tuning.Text:
    return list(read_lines(Path(f"{stem}.en.gz"))), list(read_lines(Path(f"{stem}.de.gz")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("run", type=Path)
    options = parser.parse_args()
    show_notes()
    data = corpora(options.data, options.run)
    first = trained(Arguments(data=data, preset="small", overrides=FIRST), options.run / "first")
    lessons = Arguments(data=data, init=first, monolingual=[options.text], teachers=[TEACHER], overrides=TAUGHT)
    bundle(options.data, trained(lessons, options.run / "taught"), CHECKOUT / "checkpoints" / BUNDLED)
