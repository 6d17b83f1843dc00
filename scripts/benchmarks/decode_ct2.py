"""CTranslate2 on an exported model, text in and text out. As a program: FOLDER FILE CORES BEAM BATCH_SIZE."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import ctranslate2
from sentencepiece import SentencePieceProcessor

Found = tuple[int, list[str]]  # a line's number, and the pieces of its translation


class Peer:
    def __init__(self, folder: Path, workers: int, compute_type: str = "int8", threads: int = 1) -> None:
        self.source, self.target = (SentencePieceProcessor(str(folder / f"{s}.spm")) for s in ("source", "target"))
        around = folder / "around.json"  # the pieces that a pretrained model expects before a sentence, and after it
        self.around: list[list[str]] = json.loads(around.read_bytes()) if around.exists() else [[], []]
        self.translator = ctranslate2.Translator(
            str(folder), compute_type=compute_type, inter_threads=workers, intra_threads=threads, max_queued_batches=-1
        )

    def translate(self, lines: list[str], beam: int, batch_size: int, use_vmap: bool = False) -> list[str]:
        done = {row: self.target.decode(pieces) for row, pieces in self.search(lines, beam, batch_size, use_vmap)}
        return [done[row] for row in range(len(lines))]

    def search(self, lines: list[str], beam: int, batch_size: int, use_vmap: bool = False) -> Iterator[Found]:
        """Each batch gets our length cap. With its own, of 256, one line that loops would hold up the rest."""
        before, after = self.around
        pieces = [before + self.source.encode(line, out_type=str) + after for line in lines]
        order = sorted(range(len(lines)), key=lambda row: -len(pieces[row]))
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for first in range(0, len(order), batch_size):
            rows = order[first : first + batch_size]
            cap = 2 * (len(pieces[rows[0]]) - len(after)) + 12
            options = {"beam_size": beam, "max_decoding_length": cap, "use_vmap": use_vmap}
            results = self.translator.translate_batch([pieces[row] for row in rows], asynchronous=True, **options)
            pending |= dict(zip(rows, results, strict=True))
        return ((row, result.result().hypotheses[0]) for row, result in pending.items())


if __name__ == "__main__":
    folder, file = map(Path, sys.argv[1:3])
    cores, beam, batch_size = map(int, sys.argv[3:])
    print("\n".join(Peer(folder, cores).translate(file.read_text("utf-8").splitlines(), beam, batch_size)))
