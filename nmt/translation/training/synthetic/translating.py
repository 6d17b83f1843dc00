"""A stage's translations, stored a chunk at a time, so that a stop loses one chunk at most."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from nmt.folder import damaged, read_json, write_json
from nmt.progress import bar
from nmt.translation.data.monolingual import Line
from nmt.translation.data.survey import LONGEST_PIECE
from nmt.translation.inference.guards.checks import has_letters
from nmt.translation.inference.guards.splitting import sentences
from nmt.translation.inference.translator import Translator
from nmt.translation.training.settings import TranslationSettings
from nmt.translation.training.synthetic.plan import Stage
from nmt.translation.training.synthetic.texts import HeldOut, ShuffledLines

PAIRS, PROGRESS = "pairs.jsonl", "progress.json"
FIRST_CHUNK = 32  # lines; chunks double from there, so that a slow teacher's speed is known in time
LARGEST_CHUNK = {"cpu": 4096, "mps": 4096, "cuda": 32768}
SPEED_IS_KNOWN = 0.1  # after this share of the time; the first chunks also pay for compiling


@dataclass
class Progress:
    """It is replaced after each chunk is on disk, and so vouches for the first `size` bytes of the pairs."""

    lines: int = 0  # different ones, in all
    lines_done: int = 0
    pairs: int = 0
    size: int = 0
    seconds: float = 0.0
    greedy_from: int | None = None  # the line at which time grew too short for a beam
    left_out: dict[str, int] = field(default_factory=dict)
    finished: bool = False

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / PROGRESS).exists():
            return cls()
        try:
            progress = cls(**read_json(folder / PROGRESS)["progress"])
        except (KeyError, TypeError) as error:
            raise damaged(folder / PROGRESS, error) from None
        is_whole = (folder / PAIRS).exists() and (folder / PAIRS).stat().st_size >= progress.size
        return progress if is_whole else cls()

    def write(self, folder: Path) -> None:
        write_json(folder / PROGRESS, {"progress": asdict(self)})


@dataclass(frozen=True)
class Translating:
    stage: Stage
    translator: Translator
    held_out: HeldOut
    settings: TranslationSettings

    def chunks(self, lines: ShuffledLines, folder: Path, seconds: float) -> Iterator[None]:
        """Go on until the lines or the `seconds` run out. It pauses after each chunk."""
        progress = Progress.read(folder)
        progress.lines = len(lines)
        left_out = Counter(progress.left_out or {"repeated": lines.repeated})
        began = time.monotonic() - progress.seconds
        folder.mkdir(parents=True, exist_ok=True)
        description = f"Translating {self.stage.source} to {self.stage.target}"
        with (
            (folder / PAIRS).open("ab") as file,
            bar(None, description, total=len(lines), initial=progress.lines_done, unit=" lines") as shown,
        ):
            file.truncate(progress.size)
            speed = None  # lines a second, in the last chunk
            while not progress.finished:
                chunk = lines.take(progress.lines_done, self._chunk_size(progress, speed, seconds))
                beam = self.settings.teacher_beam if progress.greedy_from is None else 1
                pairs = self._pairs(chunk, beam, left_out)
                progress.size += file.write("".join(pairs).encode())
                file.flush()
                os.fsync(file.fileno())

                spent = time.monotonic() - began
                speed = len(chunk) / (spent - progress.seconds)
                progress.lines_done += len(chunk)
                progress.pairs += len(pairs)
                progress.seconds, progress.left_out = spent, dict(+left_out)
                progress.finished = progress.lines_done == len(lines) or spent >= seconds
                is_late = len(lines) - progress.lines_done > speed * (seconds - spent)
                if beam is None and is_late and spent > SPEED_IS_KNOWN * seconds and not progress.finished:
                    progress.greedy_from = progress.lines_done
                progress.write(folder)
                shown.update(len(chunk))
                yield

    def _chunk_size(self, progress: Progress, speed: float | None, seconds: float) -> int:
        largest = LARGEST_CHUNK[self.translator.engine.hardware.device.type]
        affordable = (seconds - progress.seconds) * speed if speed else largest
        return max(FIRST_CHUNK, int(min(progress.lines_done, largest, affordable)))

    def _pairs(self, lines: list[Line], beam: int | None, left_out: Counter[str]) -> list[str]:
        """As lines of JSON. What makes no pair is counted in `left_out`."""
        wanted = []
        for path, number, line in lines:
            for text in sentences(line, self.stage.source) if self.stage.texts else [line]:
                if fault := self._fault(text):
                    left_out[fault] += 1
                else:
                    wanted.append((path, number, text))

        translations = self.translator.flagged([text for _, _, text in wanted], beam=beam)
        pairs = []
        for (path, number, text), (translation, flags) in zip(wanted, translations, strict=True):
            if fault := f"flagged {min(flags)}" if flags else self._fault(translation):
                left_out[fault] += 1
                continue
            if self.stage.is_backward:
                pair = {"source": translation, "target": text, "synthetic": "source"}
            else:
                pair = {"source": text, "target": translation, "synthetic": "target"}
            pairs.append(json.dumps(pair | {"file": str(path), "line": number}, ensure_ascii=False) + "\n")
        return pairs

    def _fault(self, text: str) -> str | None:
        if len(text) > LONGEST_PIECE * self.settings.max_pieces:
            return "too long"
        if not has_letters(text):
            return "without words"
        return "held out" if text in self.held_out else None
