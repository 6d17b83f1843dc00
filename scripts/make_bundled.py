"""Make the bundled English-German model: train it in RUN (resumable), then store it compactly in checkpoints/.

DATA holds the folders tatoeba, europarl, bcontrast and geneval, and wmt/newstest2013.{en,de}.gz for validation.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

import nmt
from nmt.folder import CONFIG, RESULTS, WEIGHTS, read_json, read_tensors, write_json, write_tensors
from nmt.progress import show_notes
from nmt.text.lines import read_lines
from nmt.text.sequences import Sequences
from nmt.translation.data.locate import locate
from nmt.translation.data.prepare import prepare
from nmt.translation.inference.runs import BUNDLED, CHECKOUT
from nmt.translation.inference.translator import Translator
from nmt.translation.model import stored
from nmt.translation.scoring import bleu
from nmt.translation.training.results import choose_decoding
from nmt.translation.training.tuning import tune
from nmt.weights import compacted

CORPORA = ("tatoeba", "europarl", "bcontrast", "geneval")
SETTINGS: dict[str, Any] = {
    "preset": "small",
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


def corpora(data: Path, run: Path) -> list[Path]:
    news = run.with_name(f"{run.name}-validation")
    news.mkdir(parents=True, exist_ok=True)
    for language in ("en", "de"):
        shutil.copyfile(data / "wmt" / f"newstest2013.{language}.gz", news / f"valid.{language}.gz")
    return [*(data / name for name in CORPORA), news]


def bundle(data: Path, run: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    weights, notes = read_tensors(run / WEIGHTS)
    write_tensors(folder / WEIGHTS, compacted({name: t.float() for name, t in weights.items()}), notes)
    for name in (stored.SOURCE_SUBWORDS, stored.TARGET_SUBWORDS):
        shutil.copyfile(run / name, folder / name)
    config = read_json(run / CONFIG)
    del config["started"]  # it is not one of the user's runs
    config["data"] |= {"origin": "see README.md", "credit": "see README.md"}
    write_json(folder / CONFIG, config)

    translator = Translator.load(folder, exact=True)  # decoding is chosen for the weights as they are stored
    engine = translator.engine
    corpus = locate(corpora(data, run), [], None, None, data)
    prepared = prepare(corpus, engine.settings, run / "data", (engine.source, engine.target))
    choose_decoding(translator, prepared, folder)
    check_everyday_sentences(translator, prepared.train, data, folder)


def check_everyday_sentences(exact: Translator, pairs: tuple[Sequences, Sequences], data: Path, folder: Path) -> None:
    """They are what the model is for, and they need a wider shortlist than news does."""
    sources, references = (list(read_lines(data / "tatoeba" / f"valid.{language}.gz")) for language in ("en", "de"))
    scores = {beam: bleu(exact.translate(sources, beam), references) for beam in (1, 4)}
    tune(folder, exact.engine.config["decoding"], pairs, (sources, references), scores)
    write_json(folder / CONFIG, exact.engine.config)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    options = parser.parse_args()
    show_notes()
    if not (options.run / RESULTS).exists():
        nmt.train(corpora(options.data, options.run), out=options.run, resume=True, wrap_up=False, **SETTINGS)
    bundle(options.data, options.run, CHECKOUT / "checkpoints" / BUNDLED)
