"""Inline tags: how many lines break, whether tags land on the right words, and what they cost in BLEU and time.

The data is a folder of parallel files NAME.en and NAME.de, with XLIFF's inline tags on both sides. LibreTranslate's way
gets the same model and search, and all its texts in one batch.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.process import run
from benchmarks.rows import Measure, Row
from benchmarks.suite import Setup
from benchmarks.timing import in_turn
from nmt import Translator, UserError
from nmt.text.lines import read_lines
from nmt.translation.project import bundled_model
from nmt.translation.scoring import bleu

PEER = "LibreTranslate's way"
ROUNDS = 2

_TAG = re.compile(r"</?\w[^<>]*>")
_EMPTY_PAIR = re.compile(r"<(x|bx|ex)( [^<>]*)></\1>")  # as an HTML parser writes <x/>


def tags(setup: Setup) -> Iterator[Row]:
    sources, references = _pairs(setup)
    bare_sources, bare_references = _bare(sources), _bare(references)
    for model in setup.models or (Path("hf:google-t5/t5-small"), bundled_model()):
        translator = Translator.load(model)
        translator.translate(["Loading is <b>not</b> timed."] * 1000, beam=1)
        texts = _peer(setup, sources, {})["missing"]
        for beam in dict.fromkeys([translator.engine.package.search.beam, 1]):
            sides = [partial(translator.translate, lines, beam) for lines in (sources, bare_sources, texts)]
            (seconds, ours), (bare_seconds, bare), (peer_seconds, translated) = in_turn(sides, ROUNDS)
            answer = _peer(setup, sources, dict(zip(texts, translated, strict=True)))
            if answer["missing"]:
                raise UserError("LibreTranslate asked for other texts the second time.")
            theirs = [_EMPTY_PAIR.sub(r"<\1\2/>", line) for line in answer["lines"]]

            name = f"{model.name}, beam {beam}"
            broken = _broken(sources, ours), _broken(sources, theirs)
            yield Row(f"{name}: broken", "lines", *broken, PEER, lower_is_better=True)
            placed = _placed(sources, references, ours), _placed(sources, references, theirs)
            yield Row(f"{name}: tags exactly on the reference's words", "%", *placed, PEER)
            without = {"bare_text": bleu(bare, bare_references)}
            our_bleu, their_bleu = (Measure(bleu(_bare(found), bare_references), without) for found in (ours, theirs))
            yield Row(f"{name}: without the tags", "BLEU", our_bleu, their_bleu, PEER)
            our_time, their_time = (Measure(each / bare_seconds, {"seconds": each}) for each in (seconds, peer_seconds))
            yield Row(f"{name}: time", "times the bare text's", our_time, their_time, PEER, lower_is_better=True)


def _pairs(setup: Setup) -> tuple[list[str], list[str]]:
    sources: list[str] = []
    references: list[str] = []
    for path in sorted(setup.data.glob("*.en*")):
        sources += read_lines(path)
        references += read_lines(path.with_name(path.name.replace(".en", ".de")))
    if not sources:
        raise UserError(f"{setup.data}: it has no files NAME.en and NAME.de. Give --data a folder of tagged text.")
    kept = round(len(sources) * min(setup.scale, 1))
    return sources[:kept], references[:kept]


def _peer(setup: Setup, lines: list[str], known: dict[str, str]) -> dict[str, list[str]]:
    python = peers.install_in("peers-libretranslate", "libretranslate==1.9.6") / "python"
    job, answer = setup.work / "tags-job.json", setup.work / "tags-answer.json"
    job.write_text(json.dumps({"lines": lines, "known": known}))
    run([python, Path(__file__).with_name("documents_tags_peer.py"), job, answer], setup.work / "tags-peer.log")
    return json.loads(answer.read_bytes())


def _bare(lines: list[str]) -> list[str]:
    return [_TAG.sub("", line).strip() for line in lines]


def _elements(line: str) -> list[tuple[str, str, str]] | None:
    """For each element its tag, its parent's and its text. None unless they are properly nested."""
    found, path = [], [("", 0)]
    for tag in _TAG.finditer(line):
        if tag[0].endswith("/>"):
            found.append((tag[0], path[-1][0], ""))
        elif not tag[0].startswith("</"):
            path.append((tag[0], tag.end()))
        elif re.match(rf"<{re.escape(tag[0][2:-1])}\b", path[-1][0]):
            opening, start = path.pop()
            found.append((opening, path[-1][0], _TAG.sub("", line[start : tag.start()]).strip()))
        else:
            return None
    return sorted(found) if len(path) == 1 else None


def _broken(sources: list[str], translations: list[str]) -> Measure:
    """A line is whole if it has the source's tags, each in the same parent."""

    def tree(line: str) -> list[object]:
        return [sorted(_TAG.findall(line)), [element[:2] for element in _elements(line) or ()]]

    broken = sum(tree(source) != tree(found) for source, found in zip(sources, translations, strict=True))
    return Measure(broken, {"of": len(sources)})


def _placed(sources: list[str], references: list[str], translations: list[str]) -> Measure:
    """Of the pairs that hold part of a line, where the translation has the words that the reference's pair holds."""
    right = []
    # The rules that place a tag were chosen on the other half of the lines.
    for source, reference, translation in zip(sources[::2], references[::2], translations[::2], strict=True):
        given, wanted, found = (
            {tag: text for tag, _, text in _elements(line) or ()} for line in (source, reference, translation)
        )
        whole, written = _bare([source, translation])
        for tag, words in wanted.items():
            is_there = words and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", written)
            if is_there and given.get(tag, whole) != whole:
                right.append(found.get(tag) == words)
    return Measure(100 * sum(right) / max(len(right), 1), {"of": len(right)})


PARTS = {"tags": tags}
