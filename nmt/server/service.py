"""From a query to its answer, through the workers. Nothing here knows of HTTP but its errors."""

import re
from collections.abc import Iterable, Sized
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from nmt.errors import UserError
from nmt.server import files, tasks
from nmt.server.files import Original, Written
from nmt.server.gate import too_large
from nmt.server.lanes import Lane
from nmt.server.pairs import AUTO, Pair, Pairs
from nmt.server.schema import Detection, FileQuery, Sentences, SentencesQuery, TextQuery, Translated, TranslateQuery
from nmt.server.settings import MB, Limits
from nmt.server.tasks import Line
from nmt.server.workers import Task

Item = TypeVar("Item")

_LINE_END = re.compile(r"(\r\n?|\n)")


class Service:
    def __init__(self, pairs: Pairs, limits: Limits) -> None:
        self._pairs, self._limits = pairs, limits

    async def translate(self, query: TranslateQuery, lane: Lane) -> Translated:
        if query.format == "html":
            return await self._translate_html(query, lane)
        if query.format and query.format != "text":
            raise UserError(f"{query.format} format is not supported")
        texts, choices = self._texts(query.q), 1 + max(query.alternatives or 0, 0)
        pair, detection = self._pair(query, texts)
        task = tasks.TranslateLines(pair, _terms(query), choices, query.alignments)

        split = [_LINE_END.split(text) for text in texts]  # lines, with their ends between them
        if self._pairs.needs_no_model(pair):
            found = [[Line([line], [], []) for line in parts[::2]] for parts in split]
        else:
            found = await _map_groups(lane, task, [parts[::2] for parts in split])
        wholes = [_wholes(lines, parts[1::2]) for lines, parts in zip(found, split, strict=True)]

        answer = _answer(query, wholes, detection)
        if query.flags:
            answer.flags = _like(query.q, [[line.flags for line in lines] for lines in found])
        if query.alignments:
            answer.alignments = _like(query.q, [[line.alignment for line in lines] for lines in found])
        return answer

    async def translate_file(self, query: FileQuery, lane: Lane) -> tuple[str, Written]:
        """The translation, and a name for it: notes.de.md for notes.md or notes.en.md."""
        name = query.file.name
        if not (name and query.file.data):
            raise UserError("Invalid request: empty file")
        (written,), pair, _ = await self._documents(
            query, [Original(name, query.file.data, None, query.encoding)], lane
        )
        stem, dot, extension = name.rpartition(".")
        if not dot or extension == pair.source:
            return f"{stem or name}.{pair.target}", written
        return f"{stem.removesuffix(f'.{pair.source}')}.{pair.target}.{extension}", written

    async def detect(self, query: TextQuery, _: Lane) -> list[Detection]:
        return self._pairs.detect(self._texts(query.q))

    async def sentences(self, query: SentencesQuery, lane: Lane) -> Sentences:
        task = tasks.SplitLines(self._pairs.named(query.source, query.source).source)
        groups = [_LINE_END.split(text)[::2] for text in self._texts(query.q)]
        return Sentences(_like(query.q, await _map_groups(lane, task, groups)))

    def _texts(self, q: str | list[str]) -> list[str]:
        texts, most = [q] if isinstance(q, str) else q, self._limits.lines
        if len(texts) > most or sum(map(_count_lines, texts)) > most:
            raise too_large(f"it is over the limit of {most:,} lines")
        return texts

    def _pair(self, query: TranslateQuery | FileQuery, texts: list[str]) -> tuple[Pair, Detection | None]:
        if query.source.lower() == AUTO:
            return self._pairs.detected(texts, query.target)
        return self._pairs.named(query.source, query.target), None

    async def _translate_html(self, query: TranslateQuery, lane: Lane) -> Translated:
        if query.alignments:
            raise UserError("Invalid request: alignments are for the format text")
        originals = [Original("q", text.encode(), "html", "utf-8") for text in self._texts(query.q)]
        written, _, detection = await self._documents(query, originals, lane)
        answer = _answer(query, [[one.data.decode()] for one in written], detection)
        if query.flags:
            answer.flags = _like(query.q, [one.flags for one in written])
        return answer

    async def _documents(
        self, query: TranslateQuery | FileQuery, originals: list[Original], lane: Lane
    ) -> tuple[list[Written], Pair, Detection | None]:
        samples = await lane.map(files.Sample(), originals) if query.source.lower() == AUTO else []
        pair, detection = self._pair(query, samples)
        if self._pairs.needs_no_model(pair):
            return [Written(one.data, []) for one in originals], pair, detection
        readings = await lane.map(files.Read(pair), originals)
        if sum(reading.segments for reading in readings) > self._limits.segments:
            raise too_large(f"it is over the limit of {self._limits.segments:,} segments")
        if sum(len(pack) for reading in readings for pack in reading.packs) > self._limits.unpacked_bytes:
            raise too_large(f"its text is over the limit of {self._limits.unpacked_bytes / MB:.3g} MB")
        done = await _map_groups(lane, files.Translate(pair, _terms(query)), [reading.packs for reading in readings])
        originals = [replace(one, translations=packs) for one, packs in zip(originals, done, strict=True)]
        return await lane.map(files.Write(pair), originals), pair, detection


def _terms(query: TranslateQuery | FileQuery) -> tasks.Terms:
    return tuple(query.glossary.items()) if query.glossary else ()


def _answer(query: TranslateQuery, choices: list[list[str]], detection: Detection | None) -> Translated:
    """LibreTranslate's fields, from each text's translations."""
    answer = Translated(_like(query.q, [ranked[0] for ranked in choices]))
    if detection:
        answer.detected_language = _like(query.q, [detection] * len(choices))
    if (query.alternatives or 0) > 0:
        answer.alternatives = _like(query.q, [ranked[1:] for ranked in choices])
    return answer


def _count_lines(text: str) -> int:
    return 1 + text.count("\n") + text.count("\r") - text.count("\r\n")


def _like(q: str | list[str], values: list[Any]) -> Any:
    return values[0] if isinstance(q, str) else values


async def _map_groups(lane: Lane, task: Task, groups: list[list[Any]]) -> list[list[Any]]:
    return _grouped(await lane.map(task, [item for group in groups for item in group]), groups)


def _grouped(items: Iterable[Item], like: Iterable[Sized]) -> list[list[Item]]:
    remaining = iter(items)
    return [list(islice(remaining, len(group))) for group in like]


def _wholes(lines: list[Line], ends: list[str]) -> list[str]:
    """A text's translations, best first. Its second best is made of its lines' second best, and so on."""
    if len(lines) == 1:
        return lines[0].choices
    wholes = []
    for rank in range(max(len(line.choices) for line in lines)):
        chosen = (line.choices[min(rank, len(line.choices) - 1)] for line in lines)
        wholes.append("".join(text + end for text, end in zip(chosen, [*ends, ""], strict=True)))
    return wholes
