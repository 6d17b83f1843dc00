"""CTranslate2 on an exported model, text in and text out. As a program: FOLDER FILE CORES BEAM BATCH_SIZE."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import ctranslate2
from sentencepiece import SentencePieceProcessor

Found = tuple[int, list[str]]  # a line's number, and the pieces of its translation
BATCHED_FROM = 32  # lines; for a list, SentencePiece starts threads, which would cost a few lines more than it saves


class Peer:
    def __init__(self, folder: Path, workers: int, compute_type: str = "int8", threads: int = 1) -> None:
        self.source, self.target = (SentencePieceProcessor(str(folder / f"{s}.spm")) for s in ("source", "target"))
        around = folder / "around.json"  # the pieces that a pretrained model expects before a sentence, and after it
        self.around: list[list[str]] = json.loads(around.read_bytes()) if around.exists() else [[], []]
        self.has_vmap, self.workers = (folder / "vmap.txt").exists(), workers
        self.translator = ctranslate2.Translator(
            str(folder), compute_type=compute_type, inter_threads=workers, intra_threads=threads, max_queued_batches=-1
        )

    def translate(self, lines: list[str], beam: int, batch_size: int, use_vmap: bool = True) -> list[str]:
        """With our shortlist, if the model has one."""
        found = self.search(lines, beam, batch_size, use_vmap and self.has_vmap)
        pieces = [own for _, own in sorted(found)]
        if len(lines) < BATCHED_FROM:
            return [self.target.decode(own) for own in pieces]
        return self.target.decode(pieces, num_threads=self.workers)

    def search(self, lines: list[str], beam: int, batch_size: int, use_vmap: bool) -> Iterator[Found]:
        """Each batch gets our length cap. With its own, of 256, one line that loops would hold up the rest."""
        before, after = self.around
        pieces = [before + own + after for own in self._encoded(lines)]
        order = sorted(range(len(lines)), key=lambda row: -len(pieces[row]))
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for first in range(0, len(order), batch_size):
            rows = order[first : first + batch_size]
            cap = 2 * (len(pieces[rows[0]]) - len(after)) + 12
            options = {"beam_size": beam, "max_decoding_length": cap, "use_vmap": use_vmap}
            results = self.translator.translate_batch([pieces[row] for row in rows], asynchronous=True, **options)
            pending |= dict(zip(rows, results, strict=True))
        return ((row, result.result().hypotheses[0]) for row, result in pending.items())

    def _encoded(self, lines: list[str]) -> list[list[str]]:
        if len(lines) < BATCHED_FROM:
            return [self.source.encode(line, out_type=str) for line in lines]
        return self.source.encode(lines, out_type=str, num_threads=self.workers)


if __name__ == "__main__":
    folder, file = map(Path, sys.argv[1:3])
    cores, beam, batch_size = map(int, sys.argv[3:])
    print("\n".join(Peer(folder, cores).translate(file.read_text("utf-8").splitlines(), beam, batch_size)))
