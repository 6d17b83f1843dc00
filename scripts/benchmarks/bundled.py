"""The bundled suite: the model that ships with nmt, beside google-t5/t5-small. Greedy, text in and text out."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.process import run
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup, log
from nmt import Translator
from nmt.text.lines import read_lines, write_lines
from nmt.translation.project import bundled_model
from nmt.translation.scoring import bleu

T5 = "google-t5/t5-small"
TEST_SETS = {"Tatoeba test": "tatoeba/test", "newstest2014": "wmt/newstest2014"}  # beside the --data folder


def beside_t5(setup: Setup) -> Iterator[Row]:
    folder = setup.models[0] if setup.models else bundled_model()
    translator = Translator.load(folder)
    translator.translate(["Loading is not timed, on either side."], beam=1)
    python = peers.install("transformers", "sentencepiece") / "python"
    size = sum(weight.numel() for weight in translator.engine.network.parameters()) / 1e6
    for name, stem in TEST_SETS.items():
        sides = (list(read_lines(setup.data.parent / f"{stem}.{language}.gz")) for language in ("en", "de"))
        sources, references = (lines[: round(len(lines) * setup.scale)] for lines in sides)
        started = time.perf_counter()
        translations = translator.translate(sources, beam=1)
        speed = len(sources) / (time.perf_counter() - started)
        scores = {"bleu": bleu(translations, references), "million_weights": size}
        scores["bleu_default_beam"] = bleu(translator.translate(sources), references)

        log.info("Translating %s with %s", name, T5)
        text, answer = setup.work / "sources.txt", setup.work / "t5.json"
        write_lines(text, sources)
        run([python, Path(__file__).with_name("t5_peer.py"), T5, text, answer], setup.work / "t5.log")
        t5 = json.loads(answer.read_bytes())
        t5_scores = {"bleu": bleu(t5["translations"], references), "million_weights": t5["weights"] / 1e6}
        yield Row(name, "sentences/s", Measure(speed, scores), Measure(len(sources) / t5["seconds"], t5_scores), T5)


PARTS = {"t5": beside_t5}
