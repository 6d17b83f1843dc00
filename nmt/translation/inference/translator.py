"""Text in, text out: line i of the result translates line i of the input, whatever it holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from nmt import collector, threads
from nmt.errors import UserError
from nmt.text.cleaning import clean_source
from nmt.text.identifying import Identifier
from nmt.text.lines import one_line
from nmt.text.marked import Marked
from nmt.translation.inference import pairs
from nmt.translation.inference.glossary.enforcing import Enforcer, beam_for_terms
from nmt.translation.inference.glossary.terms import Glossary
from nmt.translation.inference.guards.checks import Verdict, has_letters, is_short, without_loops
from nmt.translation.inference.guards.masking import Passage
from nmt.translation.inference.guards.planning import Plan, Planner
from nmt.translation.inference.guards.splitting import sentences
from nmt.translation.inference.markup.lines import Line, Markup, size
from nmt.translation.inference.results import NO_FLAGS, Attempt, Choices, Flag, Flags, Segment, Step, Translation, join
from nmt.translation.model.options import MAX_LENGTH_PENALTY, SearchOptions
from nmt.workers import Workers

if TYPE_CHECKING:
    from nmt.decoding.search import Hypothesis
    from nmt.translation.inference.engine import Engine

LINES_AT_ONCE = 10_000  # enough to fill batches of equal length, few enough to keep memory flat
CHARACTERS_A_WORKER = 1500  # times the beam; for fewer, handing them over costs more than it saves
RETRY_BEAM = 4
SHORTEST_TO_CUT = 100  # characters in a passage whose translation is too short; smaller parts make little sense


class _Search(NamedTuple):
    options: SearchOptions
    batch_size: int | None
    n_best: int
    glossary: Glossary | None
    aligned: bool = False
    after_cut: bool = False  # parts get no wider beam, or a bad model would take many times as long as a good one

    def at_least(self, beam: int) -> "_Search":
        return self if self.options.beam >= beam else self.with_beam(beam)

    def with_beam(self, beam: int) -> "_Search":
        return self._replace(options=replace(self.options, beam=beam))


class Translator:
    def __init__(self, engine: "Engine", retry: bool = True) -> None:
        """Without `retry` the first result stands, right or wrong: quick, for a model that is still learning."""
        self.engine, self._package = engine, engine.package
        self._retry, self._workers = retry, Workers()
        self._planner = Planner(self._package, engine.source, engine.target)
        self._markup = Markup(engine)
        self._enforcer = Enforcer(engine, self._planner)
        self._identifier = Identifier(self._package.source, self._package.target)

    @classmethod
    def load(
        cls,
        folder: Path | str | Sequence[Path | str] | None = None,
        exact: bool = False,
        threads: int | None = None,
        device: str | None = None,
        source: str | None = None,
        target: str | None = None,
    ) -> Self:
        """A folder or hf:OWNER/NAME, several for an ensemble, or else the default model. `exact` means float32."""
        from nmt.translation.inference.default import default_model
        from nmt.translation.inference.ensemble import load_engine

        named = folder or default_model(source, target)
        models = [named] if isinstance(named, str | PathLike) else list(named)
        return cls(load_engine(models, exact, threads, device, source, target))

    def translate(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
        glossary: Glossary | None = None,
    ) -> list[str]:
        """One line for each line. The default search is the one that scored best on the model's validation set."""
        return [text for text, _ in self.flagged(lines, beam, batch_size, length_penalty, glossary)]

    def flagged(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
        glossary: Glossary | None = None,
    ) -> list[tuple[str, Flags]]:
        """The same translations, each with the flags that tell what went wrong with it."""
        return list(self._lines(lines, self._search(beam, batch_size, length_penalty, 1, glossary), texts_only=True))

    def translate_marked(
        self,
        segments: Iterable[Marked],
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
        glossary: Glossary | None = None,
    ) -> list[tuple[Marked, Flags]]:
        """A document's segments. Each tag comes back once and properly nested, and points keep their order."""
        return list(self._lines(segments, self._search(beam, batch_size, length_penalty, 1, glossary), texts_only=True))

    def translate_file(
        self,
        path: Path | str,
        output: Path | str,
        format: str | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> dict[int, Flags]:
        """A document or plain text, with the options of `translate`. It returns the flags by line number."""
        from nmt.translation.inference.files import translate_file

        return translate_file(self, Path(path), Path(output), format, encoding, **options)

    def trace(
        self,
        lines: Iterable[str],
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
        glossary: Glossary | None = None,
    ) -> list[Translation]:
        """The same translations, each with its flags, its alignment and the pieces that the model read and wrote."""
        return [choices[0] for choices in self.n_best(lines, 1, beam, batch_size, length_penalty, glossary)]

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        beam: int | None = None,
        batch_size: int | None = None,
        length_penalty: float | None = None,
        glossary: Glossary | None = None,
    ) -> list[Choices]:
        """Up to `n` different translations of each line, best first. The beam is at least `n` wide."""
        return list(self._lines(lines, self._search(beam, batch_size, length_penalty, n, glossary)))

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """The natural log of each target's probability, given its source. Targets are scored as written."""
        return pairs.scores(self.engine, sources, targets)

    def align(self, sources: Sequence[str], targets: Sequence[str]) -> list[list[tuple[int, int]]]:
        """For each given pair, the (source word, target word) that translate each other. Whitespace parts words."""
        return pairs.alignments(self.engine, sources, targets)

    def _search(
        self, beam: int | None, batch_size: int | None, length_penalty: float | None, n: int, glossary: Glossary | None
    ) -> _Search:
        if any(number is not None and number < 1 for number in (beam, batch_size, n)):
            raise UserError("The beam, the batch size and the number of translations must be 1 or more.")
        if not isinstance(glossary, Glossary | None):
            raise TypeError("Give the terms as Glossary(terms) or Glossary.load(path, source, target).")
        if length_penalty is None:
            length_penalty = self._package.search.length_penalty
        elif not 0 <= length_penalty < MAX_LENGTH_PENALTY:
            raise UserError(f"The length penalty must be at least 0 and below {MAX_LENGTH_PENALTY}.")
        options = SearchOptions(beam=max(beam or self._package.search.beam, n), length_penalty=length_penalty)
        return _Search(options, batch_size, n, glossary)

    def _lines(self, lines: Iterable[Line], search: _Search, texts_only: bool = False) -> Iterator[Any]:
        if isinstance(lines, str):
            raise TypeError("Give a list of lines, not one string.")
        remaining = iter(lines)
        while block := list(islice(remaining, LINES_AT_ONCE)):
            sizes = list(map(size, block))
            worth = sum(sizes) * search.options.beam // CHARACTERS_A_WORKER
            workers = max(1, min(self.engine.workers, len(block), worth))
            order = sorted(range(len(block)), key=sizes.__getitem__)
            shares = [order[worker::workers] for worker in range(workers)]  # dealt by length, so equally hard
            jobs = [([block[row] for row in share], search, texts_only) for share in shares]
            with threads.limited(self.engine.hardware.threads if workers == 1 else 1):  # for the tokenizer
                results = self._workers.run(self._share, jobs)
            done = dict(zip(chain(*shares), chain(*results), strict=True))
            yield from (done[row] for row in range(len(block)))

    @collector.paused()
    def _share(self, lines: list[Line], search: _Search, texts_only: bool) -> list[Choices] | list[tuple[Line, Flags]]:
        """One worker's lines. Without their segments, they are much quicker to send back."""
        results = self._markup.translate(lines, partial(self._plain, search), aligned=not texts_only)
        if not texts_only:
            return results
        return [(best.text if best.marked is None else best.marked, best.flags) for best, *_ in results]

    def _plain(self, search: _Search, lines: list[str], aligned: bool) -> list[Choices]:
        search = search._replace(aligned=aligned)
        cleaned = [clean_source(line) for line in lines]
        split = [sentences(text, self._package.source) if has_letters(text) else [] for text in cleaned]
        texts = [sentence for line in split for sentence in line]
        done = iter(self._follow(texts, [self._plan(text, search) for text in texts], search))
        results = []
        for line, text, parts in zip(lines, cleaned, split, strict=True):
            if parts:
                choices = join([next(done) for _ in parts], " ")
            else:
                choices = [self._planner.copy(one_line(line) if text else "")]
            if choices[0].flags == {Flag.TARGET_LANGUAGE} and not choices[0].segments:
                choices[0].text = one_line(line).strip()  # with its own quotes, not the cleaned ones
            if aligned and search.glossary:
                terms = [term for match in search.glossary.find(text, self._package.source) for term in match.targets]
                choices = [replace(choice, terms=terms) for choice in choices]
            results.append(choices)
        return results

    def _plan(self, sentence: str, search: _Search) -> Plan:
        if search.glossary and (term := self._enforcer.alone(sentence, search.glossary)):
            return [term]
        if self._identifier.is_in_target_language(sentence):
            return [Translation(sentence, [], frozenset({Flag.TARGET_LANGUAGE}))]
        return self._planner.plan(sentence)

    def _follow(self, texts: list[str], plans: list[Plan], search: _Search) -> list[Choices]:
        """Translate the passages of all plans together, and put each text's parts back in order."""
        done = iter(self._passages([part for plan in plans for part in plan if isinstance(part, Passage)], search))
        results = []
        for text, plan in zip(texts, plans, strict=True):
            parts = [next(done) if isinstance(part, Passage) else [part] for part in plan if part.text]
            results.append(join(parts, ""))
            if len(parts) > 1:
                is_cut = search.after_cut or sum(isinstance(part, Passage) for part in plan) > 1
                for choice in results[-1]:
                    _review_parts(text, choice, is_cut)
        return results

    def _passages(self, passages: list[Passage], search: _Search) -> list[Choices]:
        """Most passages come out right at once. Some of the rest are searched again, and those still bad are cut."""
        if search.glossary:
            self._enforcer.mark(passages, search.glossary)
        attempts = self._attempt(passages, search)
        wider = search if search.after_cut else search.at_least(RETRY_BEAM)
        flawed = [row for row, attempt in enumerate(attempts) if attempt.verdict != Verdict.SOUND]
        retries = {}
        for row in flawed:
            if attempts[row].verdict == Verdict.TERMLESS:
                continue
            passage, stricter = passages[row], self._planner.stricter(passages[row])
            # A wider beam can avoid an invented number. For a lost placeholder, cutting is quicker and scores no worse.
            may_improve = attempts[row].verdict == Verdict.DOUBTFUL or passage.is_term
            if stricter.masked != passage.masked or (may_improve and wider != search):
                retries[row] = stricter
        for row, attempt in zip(retries, self._attempt(list(retries.values()), wider), strict=True):
            if attempt.verdict < attempts[row].verdict:
                attempts[row] = attempt

        for_terms = search.with_beam(beam_for_terms(search.options.beam, search.n_best))
        plans = self._enforcer.enforce(passages, attempts, partial(self._attempt, search=for_terms))
        for row in flawed:
            if attempts[row].verdict == Verdict.WRONG:
                plans[row] = self._planner.simpler(passages[row], search.after_cut)
            elif attempts[row].verdict == Verdict.SHORT and len(passages[row].text) >= SHORTEST_TO_CUT:
                plans[row] = self._planner.halves(passages[row])
        results = [attempt.choices for attempt in attempts]
        if plans:
            texts, after_cut = [passages[row].text for row in plans], search._replace(after_cut=True)
            for row, choices in zip(plans, self._follow(texts, list(plans.values()), after_cut), strict=True):
                results[row] = choices
        return results

    def _attempt(self, passages: list[Passage], search: _Search) -> list[Attempt]:
        if not passages:
            return []
        sources = self.engine.source.encode_by_word([passage.masked for passage in passages])
        aligned = search.n_best if search.aligned else 0
        phrases = [passage.phrases for passage in passages] if search.glossary else []
        found = self.engine.search(sources, search.options, search.batch_size, search.options.beam, aligned, phrases)
        tops = self.engine.target.decode([ranked[0].ids if ranked else [] for ranked in found])  # quicker in one call
        return [self._choose(*each, search) for each in zip(passages, sources, found, tops, strict=True)]

    def _choose(
        self, passage: Passage, source_ids: list[int], hypotheses: list["Hypothesis"], top: str, search: _Search
    ) -> Attempt:
        """The first `n_best` different translations among those that get the best verdict."""
        best, n = Verdict.WRONG, search.n_best
        choices: dict[str, Translation] = {}  # different pieces can spell the same text
        for rank, hypothesis in enumerate(hypotheses):
            text = self.engine.target.decode([hypothesis.ids])[0] if rank else top
            text = without_loops(passage.masked, one_line(text).strip().replace("  ", " "))
            verdict = self._planner.judge(passage, text) if self._retry else Verdict.SOUND
            if self._retry and is_short(passage.masked, text, len(source_ids), len(hypothesis.ids)):
                verdict = max(verdict, Verdict.SHORT)
            if passage.terms and verdict < Verdict.TERMLESS and self._enforcer.lacks_terms(passage, text):
                verdict = Verdict.TERMLESS
            if verdict < best:
                best, choices = verdict, {}
            if verdict == best != Verdict.WRONG and len(choices) < n:
                text = self._planner.finish(passage, text)
                segment = Segment(source_ids, hypothesis.ids, hypothesis.score)
                choice = Translation(text, [segment], _flags(passage, text, verdict))
                if search.aligned:
                    marks = {mark: span.written for mark, span in passage.marks.items()}
                    choice.trail = [Step(segment, marks, hypothesis.links, passage.swaps)]
                choices.setdefault(text, choice)
            if best == Verdict.SOUND and len(choices) == n:
                break
        return Attempt(best, list(choices.values()))


def _flags(passage: Passage, translation: str, verdict: Verdict) -> Flags:
    if verdict == Verdict.SHORT:
        return frozenset({Flag.SHORT})
    if translation == passage.text and sum(map(str.islower, translation.split())) >= 3:  # more than names
        return frozenset({Flag.COPIED})
    return NO_FLAGS


def _review_parts(source: str, whole: Translation, is_cut: bool) -> None:
    """Flag a sentence that was translated in parts. Several may have come out as the same words, which is a loop."""
    if is_cut and whole.segments:
        whole.flags |= {Flag.CUT}
    text = without_loops(source, whole.text)
    if len(text) < len(whole.text) / 2:
        whole.flags |= {Flag.SHORT}
    whole.text = text
