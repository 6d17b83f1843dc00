"""The server with a model that shouts and obeys orders. As a program: FOLDER SETTINGS, the latter in JSON."""

import json
import os
import signal
import sys
import time
from pathlib import Path

from nmt import workers
from nmt.progress import show_notes
from nmt.server import running
from nmt.server.models import Models
from nmt.server.pairs import Pair
from nmt.server.settings import Access, Limits


class Shouter:
    """It lists its batches in FOLDER/batches. `hold NAME` lasts until FOLDER/NAME exists, and a minute at most."""

    def __init__(self, folder):
        self.folder = folder

    def flagged(self, lines, **_):
        with (self.folder / "batches").open("a") as record:
            print(json.dumps({"worker": os.getpid(), "lines": lines}), file=record)
        for line in lines:
            order, name, *_ = [*line.split(), "", ""]
            deadline = time.monotonic() + 60
            while order == "hold" and not (self.folder / name).exists() and time.monotonic() < deadline:
                time.sleep(0.01)
            if order == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if order == "raise":
                raise ValueError(line)
        return [(line.upper(), frozenset()) for line in lines]


if __name__ == "__main__":
    show_notes()
    settings = json.loads(sys.argv[2])
    workers.CAN_FORK, side_by_side = settings["workers"] == "forked", settings["workers"] != "one thread"
    models = Models({Pair("en", "de"): lambda: Shouter(Path(sys.argv[1]))}, settings["cores"], side_by_side)
    access = Access.of(settings["keys"], settings["hosts"], settings["origins"])
    running.serve(running.bound("127.0.0.1", 0, may_be_public=False), models, access, Limits(**settings["limits"]))
