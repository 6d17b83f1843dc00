"""The finetune suite: t5-small on software strings, beside a plain `transformers` loop that gets twice the CPU time.

All models are scored through nmt's Translator, so the peer's has the same guards and the same search.
"""

import gettext
import random
import time
from collections.abc import Iterator
from pathlib import Path

import nmt
from benchmarks import peers
from benchmarks.process import run
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup, log
from nmt.text.download import unpack_debian_package
from nmt.text.lines import read_lines, write_lines
from nmt.translation.scoring import bleu
from nmt.translation.training.fine_tuning import PRETRAINED_RECIPE

T5 = "google-t5/t5-small"
PACKAGES = ("git", "coreutils", "libreoffice-l10n-de")
SPLITS = {"train": slice(4000), "valid": slice(4000, 4400), "test": slice(4400, 5400)}
NEWS = "wmt/newstest2013"  # beside the --data folder
RATES = (3e-4, 1e-3, 3e-3)  # the peer has a whole run with each, and validation chooses


def software_strings(work: Path) -> Path:
    """A corpus of the packages' German messages, with the test set beside it, where training does not see it."""
    unpacked, corpus = work / "debian", work / "software"
    unpacked.mkdir()
    corpus.mkdir()
    for package in PACKAGES:
        unpack_debian_package(package, unpacked)
    translations: dict[str, str] = {}
    for path in sorted(unpacked.glob("**/de/**/*.mo"), key=str):
        for english, german in _messages(path):
            if 3 <= len(english.split()) <= 30 and english != german and not {"\n", "\t"} & set(english + german):
                translations.setdefault(english, german)
    pairs = list(translations.items())
    random.Random(0).shuffle(pairs)
    for split, rows in SPLITS.items():
        for language, lines in zip(("en", "de"), zip(*pairs[rows], strict=True), strict=True):
            write_lines((work if split == "test" else corpus) / f"{split}.{language}", lines)
    return corpus


def _messages(path: Path) -> Iterator[tuple[str, str]]:
    """Without plurals, contexts and the marks of keyboard shortcuts."""
    with path.open("rb") as file:
        catalogue = gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]
    for key, german in catalogue.items():
        if isinstance(key, str) and key and german:
            yield key.split("\x04")[-1].replace("~", "").strip(), german.replace("~", "").strip()


def score(model: Path | str, stem: Path, suffix: str = "") -> float:
    sources, references = (list(read_lines(Path(f"{stem}.{language}{suffix}"))) for language in ("en", "de"))
    return bleu(nmt.Translator.load(model, source="en", target="de").translate(sources), references)


def plain_loop(corpus: Path, rate: float, seconds: float) -> Path:
    log.info("Fine-tuning with transformers at a rate of %g, for %.0f seconds of CPU time", rate, seconds)
    python, out = peers.install("transformers", "sentencepiece") / "python", corpus.with_name(f"transformers-{rate}")
    command = [python, Path(__file__).with_name("finetune_peer.py"), T5, corpus, rate, seconds, out]
    run(command, corpus.with_name(f"{out.name}.log"), peers.KEEP_FREED_MEMORY)
    return out


def beside_transformers(setup: Setup) -> Iterator[Row]:
    corpus, parent = software_strings(setup.work), f"hf:{T5}"
    sets = {"software strings": (setup.work / "test", ""), "newstest2013": (setup.data.parent / NEWS, ".gz")}
    before = {name: score(parent, *files) for name, files in sets.items()}  # which converts it, too

    started, epochs = time.process_time(), PRETRAINED_RECIPE["epochs"] * setup.scale
    ours = nmt.train(corpus, init=parent, epochs=epochs, out=setup.work / "nmt")
    seconds = time.process_time() - started
    runs = {rate: plain_loop(corpus, rate, 2 * seconds) for rate in RATES}
    best = max(runs, key=lambda rate: score(runs[rate], corpus / "valid"))
    for name, files in sets.items():
        own = Measure(score(ours, *files), {"bleu_before": before[name], "cpu_seconds": seconds})
        peer = Measure(score(runs[best], *files), {"cpu_seconds": 2 * seconds})
        yield Row(name, "BLEU", own, peer, f"transformers, AdamW at {best}")


PARTS = {"t5": beside_transformers}
