"""CTranslate2 in our own server, in place of the Translator. As a program: FOLDER BEAM BATCH WORKERS THREADS PORT."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from decode_ct2 import Peer

from nmt.server import running
from nmt.server.models import Models
from nmt.server.pairs import Pair
from nmt.server.settings import Access, Limits


class Substitute:
    def __init__(self, folder: Path, beam: int, batch_size: int, threads: int) -> None:
        self._search = beam, batch_size, (folder / "vmap.txt").exists()
        self._parent, self._peer = os.getpid(), cache(lambda: Peer(folder, workers=1, threads=threads))

    def flagged(self, lines: list[str], **_: object) -> list[tuple[str, frozenset]]:
        """Its threads would not survive a fork, so each worker loads its own, and the server's warm-up loads none."""
        texts = lines if os.getpid() == self._parent else self._peer().translate(lines, *self._search)
        return [(text, frozenset()) for text in texts]


if __name__ == "__main__":
    beam, batch_size, workers, threads, port = map(int, sys.argv[2:])
    substitute: Any = Substitute(Path(sys.argv[1]), beam, batch_size, threads)
    models = Models({Pair("en", "de"): lambda: substitute}, workers, side_by_side=True)
    running.serve(running.bound("127.0.0.1", port, may_be_public=False), models, Access(), Limits())
