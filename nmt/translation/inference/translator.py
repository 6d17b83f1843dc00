"""Text in, text out: line i of the result translates line i of the input, whatever it holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from nmt import threads
from nmt.errors import UserError
from nmt.text.cleaning import clean_source
from nmt.text.lines import check_aligned, one_line
from nmt.translation.inference.guards.checks import Verdict, has_letters, judge, without_loops
from nmt.translation.inference.guards.planning import Passage, Plan, Planner
from nmt.translation.inference.guards.spans import WORD_CHARACTER
from nmt.translation.inference.guards.splitting import sentences
from nmt.translation.model.options import MAX_LENGTH_PENALTY, SearchOptions
from nmt.workers import Workers

if TYPE_CHECKING:
    from nmt.decoding.search import Hypothesis
    from nmt.translation.inference.engine import Engine

LINES_AT_ONCE = 10_000  # enough to fill batches of equal length, few enough to keep memory flat
CHARACTERS_A_WORKER = 1500  # times the beam; for fewer, handing them over costs more than it saves
RETRY_BEAM = 4
MAX_SCORED_PIECES = 1024  # a pair is scored whole, and attention is quadratic

_WORDS_TOUCH = re.compile(WORD_CHARACTER * 2).match


class Segment(NamedTuple):
    """One run of the model."""

    source_ids: list[int]
    target_ids: list[int]
    score: float = 0.0  # the search's: a log-probability, normalised for length


@dataclass(slots=True)
class Translation:
    text: str
    segments: list[Segment]  # none where the text was copied

    @property
    def score(self) -> float:
        return fmean(segment.score for segment in self.segments) if self.segments else 0.0


Choices = list[Translation]  # for one text, best first; never empty


class _Search(NamedTuple):
    options: SearchOptions
    batch_size: int | None
    n_best: int
    after_cut: bool = False  # parts get no wider beam, or a bad model would take many times as long as a good one

    def at_least(self, beam: int) -> "_Search":
        return self if self.options.beam >= beam else self._replace(options=replace(self.options, beam=beam))


class _Attempt(NamedTuple):
    verdict: Verdict
    choices: list[Translation]  # none if the verdict is WRONG


class Translator:
    def __init__(self, engine: "Engine", retry: bool = True) -> None:
        """Without `retry` the first result stands, right or wrong: quick, for a model that is still learning."""
        self.engine, self._package = engine, engine.package
        self._retry, self._workers = retry, Workers()
        self._planner = Planner(self._package.conventions, engine.source, engine.target, self._package.max_pieces)

    @classmethod
    def load(
        cls,
        folder: Path | str | None = None,
        exact: bool = False,
        threads: int | None = None,
        device: str | None = None,
        source: str | None = None,
        target: str | None = None,
    ) -> Self:
        """A folder or hf:OWNER/NAME, or else the default model for the languages. `exact` takes the float path."""
        from nmt.translation.inference.default import default_model
        from nmt.translation.inference.engine import Engine

        return cls(Engine.load(folder or default_model(source, target), exact, threads, device, source, target))

    def translate(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
    ) -> list[str]:
        """One line for each line. The default search is the one that scored best on the model's validation set."""
        return list(self._lines(lines, self._search(beam, batch_size, length_penalty, 1), texts_only=True))

    def trace(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
    ) -> list[Translation]:
        """The same translations, each with the pieces that the model really read and wrote."""
        return [choices[0] for choices in self.n_best(lines, 1, beam, batch_size, length_penalty)]

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
    ) -> list[Choices]:
        """Up to `n` different translations of each line, best first. The beam is at least `n` wide."""
        return list(self._lines(lines, self._search(beam, batch_size, length_penalty, n)))

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """The natural log of each target's probability, given its source. Targets are scored as written."""
        pairs = check_aligned({"the list of sources": sources, "the list of translations": targets})
        sources, targets = sources[:pairs], targets[:pairs]
        scores: list[float] = []
        for first in range(0, len(sources), LINES_AT_ONCE):
            block = slice(first, first + LINES_AT_ONCE)
            with threads.limited(self.engine.hardware.threads):
                source_ids = self.engine.source.encode([clean_source(line) for line in sources[block]])
                target_ids = self.engine.target.encode(list(targets[block]))
            for number, pair in enumerate(zip(source_ids, target_ids, strict=True), first + 1):
                if max(map(len, pair)) > MAX_SCORED_PIECES:
                    raise UserError(f"Line {number} is over {MAX_SCORED_PIECES:,} pieces. Score one sentence a line.")
            scores += self.engine.log_probabilities(source_ids, target_ids)
        return scores

    def _search(self, beam: int | None, batch_size: int | None, length_penalty: float | None, n: int) -> _Search:
        if any(number is not None and number < 1 for number in (beam, batch_size, n)):
            raise UserError("The beam, the batch size and the number of translations must be 1 or more.")
        if length_penalty is None:
            length_penalty = self._package.search.length_penalty
        elif not 0 <= length_penalty < MAX_LENGTH_PENALTY:
            raise UserError(f"The length penalty must be at least 0 and below {MAX_LENGTH_PENALTY}.")
        options = SearchOptions(beam=max(beam or self._package.search.beam, n), length_penalty=length_penalty)
        return _Search(options, batch_size, n)

    def _lines(self, lines: Iterable[str], search: _Search, texts_only: bool = False) -> Iterator[Any]:
        if isinstance(lines, str):
            raise TypeError("Give a list of lines, not one string.")
        remaining = iter(lines)
        while block := list(islice(remaining, LINES_AT_ONCE)):
            worth = sum(map(len, block)) * search.options.beam // CHARACTERS_A_WORKER
            workers = max(1, min(self.engine.workers, len(block), worth))
            order = sorted(range(len(block)), key=lambda row: len(block[row]))
            shares = [order[worker::workers] for worker in range(workers)]  # dealt by length, so equally hard
            jobs = [([block[row] for row in share], search, texts_only) for share in shares]
            with threads.limited(self.engine.hardware.threads if workers == 1 else 1):  # for the tokenizer
                results = self._workers.run(self._share, jobs)
            done = dict(zip(chain(*shares), chain(*results), strict=True))
            yield from (done[row] for row in range(len(block)))

    def _share(self, lines: list[str], search: _Search, texts_only: bool) -> list[Choices] | list[str]:
        """One worker's lines. Texts alone are much quicker to send back."""
        cleaned = [clean_source(line) for line in lines]
        split = [sentences(text, self._package.source) if has_letters(text) else [] for text in cleaned]
        texts = [sentence for line in split for sentence in line]
        done = iter(self._follow(texts, [self._planner.plan(text) for text in texts], search))
        results = [
            _join([next(done) for _ in parts], " ") if parts else [Translation(one_line(line) if text else "", [])]
            for line, text, parts in zip(lines, cleaned, split, strict=True)
        ]
        return [choices[0].text for choices in results] if texts_only else results

    def _follow(self, texts: list[str], plans: list[Plan], search: _Search) -> list[Choices]:
        """Translate the passages of all plans together, and put each text's parts back in order."""
        done = iter(self._passages([part for plan in plans for part in plan if isinstance(part, Passage)], search))
        results = []
        for text, plan in zip(texts, plans, strict=True):
            parts = [[Translation(part, [])] if isinstance(part, str) else next(done) for part in plan if part]
            results.append(_join(parts, ""))
            if len(parts) > 1:  # several parts may each have come out as the same words
                for choice in results[-1]:
                    choice.text = without_loops(text, choice.text)
        return results

    def _passages(self, passages: list[Passage], search: _Search) -> list[Choices]:
        """Most passages come out right at once. Some of the rest are searched again, and the wrong ones are cut."""
        attempts = self._attempt(passages, search)
        wider = search if search.after_cut else search.at_least(RETRY_BEAM)
        flawed = [row for row, attempt in enumerate(attempts) if attempt.verdict != Verdict.SOUND]
        retries = {}
        for row in flawed:
            stricter = self._planner.stricter(passages[row])
            # A wider beam can avoid an invented number. For a lost placeholder, cutting is quicker and scores no worse.
            if stricter != passages[row] or (attempts[row].verdict == Verdict.DOUBTFUL and wider != search):
                retries[row] = stricter
        for row, attempt in zip(retries, self._attempt(list(retries.values()), wider), strict=True):
            if attempt.verdict < attempts[row].verdict:
                attempts[row] = attempt
        results = [attempt.choices for attempt in attempts]
        if failed := {row: passages[row] for row in flawed if not results[row]}:
            plans = [self._planner.simpler(passage, search.after_cut) for passage in failed.values()]
            texts = [passage.text for passage in failed.values()]
            for row, choices in zip(failed, self._follow(texts, plans, search._replace(after_cut=True)), strict=True):
                results[row] = choices
        return results

    def _attempt(self, passages: list[Passage], search: _Search) -> list[_Attempt]:
        sources = self.engine.source.encode_by_word([passage.masked for passage in passages])
        found = self.engine.search(sources, search.options, search.batch_size, search.options.beam) if sources else []
        tops = self.engine.target.decode([ranked[0].ids if ranked else [] for ranked in found])  # quicker in one call
        return [self._choose(*each, search.n_best) for each in zip(passages, sources, found, tops, strict=True)]

    def _choose(
        self, passage: Passage, source_ids: list[int], hypotheses: list["Hypothesis"], top: str, n: int
    ) -> _Attempt:
        """The first `n` different translations among those that get the best verdict."""
        best = Verdict.WRONG
        choices: dict[str, Translation] = {}  # different pieces can spell the same text
        for rank, hypothesis in enumerate(hypotheses):
            text = self.engine.target.decode([hypothesis.ids])[0] if rank else top
            text = without_loops(passage.masked, one_line(text).strip().replace("  ", " "))
            verdict = judge(passage.masked, text, self._package.conventions) if self._retry else Verdict.SOUND
            if verdict < best:
                best, choices = verdict, {}
            if verdict == best != Verdict.WRONG and len(choices) < n:
                text = self._planner.finish(passage, text)
                choices.setdefault(text, Translation(text, [Segment(source_ids, hypothesis.ids, hypothesis.score)]))
            if best == Verdict.SOUND and len(choices) == n:
                break
        return _Attempt(best, list(choices.values()))


def _join(parts: list[Choices], separator: str) -> Choices:
    """The parts one after another. The whole's second best is made of the parts' second best, and so on."""
    if len(parts) == 1:
        return parts[0]
    joined: dict[str, Translation] = {}
    for rank in range(max(map(len, parts))):
        chosen = [choices[min(rank, len(choices) - 1)] for choices in parts]
        texts = [chosen[0].text]
        for part in chosen[1:]:
            texts += [" " if _WORDS_TOUCH(texts[-1][-1:] + part.text[:1]) else separator, part.text]
        text = "".join(texts)
        joined.setdefault(text, Translation(text, [segment for part in chosen for segment in part.segments]))
    return list(joined.values())
