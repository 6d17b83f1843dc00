"""The serve suite: `nmt serve` beside two other servers with the same weights, beam and cores. See docs/server.md."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import peers
from benchmarks.decode import exported, load_peer
from benchmarks.decode_material import Text, is_pretrained, newstest, sample, split
from benchmarks.rows import Measure, Row
from benchmarks.serve_load import HOST, Load, Server, closed_loop, ours, started
from benchmarks.serve_overload import overload
from benchmarks.suite import THREADS, Setup, log
from benchmarks.timing import in_turn
from nmt.translation.project import bundled_model
from nmt.translation.scoring import bleu

NMT, LIBRETRANSLATE, CT2 = "nmt", "LibreTranslate 1.9.6", "CTranslate2 behind our server"
T5 = Path("hf:google-t5/t5-small")
BEAM = 4  # LibreTranslate's own
SECONDS = 2  # at least, for each turn
ROUNDS = 5  # of turns, for a small model; a pretrained one's turns are long, and it gets one
LINES = {1: 32, 8: 96, 64: 256}  # by the number of clients, for a pretrained model; a small one gets more
WARM_UP_LINES = 4
PEER_BATCH_SIZES = (4, 8, 16, 32)


class Side(NamedTuple):
    name: str
    server: Server
    prefix: str = ""  # of each line
    lone: bool = False  # all cores work on one sentence, which can only be best for one client


def speed(setup: Setup) -> Iterator[Row]:
    setup = Setup(setup.data, setup.work, setup.scale, setup.models or (bundled_model(), T5))
    for model in setup.models:
        whole, more = (newstest(setup), 1) if is_pretrained(model) else (split(setup, "valid"), 6)
        rounds = 1 if is_pretrained(model) else ROUNDS
        with ExitStack() as stack:
            sides = _sides(setup, model, whole, stack)
            for clients, lines in LINES.items():
                name = f"{model.name}, {clients} at a time"
                log.info(name)
                text = sample(whole, round(lines * more * setup.scale))
                taking_part = [side for side in sides if clients == 1 or not side.lone]
                turns = [[_load(setup, side, text, clients) for side in taking_part] for _ in range(rounds)]
                loads = zip((side.name for side in taking_part), map(_median, zip(*turns, strict=True)), strict=True)
                best = dict(sorted(loads, key=lambda each: each[1].per_second))
                mine = _measure(best[NMT], text)
                for peer in (LIBRETRANSLATE, CT2):
                    yield Row(name, "sentences/s", mine, _measure(best[peer], text), peer)


def _load(setup: Setup, side: Side, text: Text, clients: int) -> Load:
    lines = [side.prefix + line for line in text.sources]
    closed_loop(side.server, lines[:WARM_UP_LINES], min(clients, WARM_UP_LINES), 0)  # it may be paged out by now
    return closed_loop(side.server, lines, clients, SECONDS * setup.scale)


def _median(loads: Sequence[Load]) -> Load:
    return sorted(loads, key=lambda load: load.per_second)[len(loads) // 2]


def _measure(load: Load, text: Text) -> Measure:
    median, tail = np.percentile(load.milliseconds, [50, 99])
    return Measure(
        load.per_second, {"median_ms": median, "p99_ms": tail, "bleu": bleu(load.translations, text.references)}
    )


def _sides(setup: Setup, model: Path, text: Text, stack: ExitStack) -> list[Side]:
    """All are started at once. They take their turns, and an idle one costs nothing."""
    here, folder = Path(__file__).resolve().parent, setup.work / f"serve-{setup.models.index(model)}"
    folder.mkdir()
    weights, batch_size = exported(setup, model), _best_batch(setup, model, text)
    python = peers.install_in("peers-libretranslate", "libretranslate==1.9.6") / "python"
    prefix = _argos_packages(weights, folder / "packages")

    sides = [Side(NMT, stack.enter_context(started(ours(model, "--beam", BEAM), folder / "nmt.log")))]
    for workers, threads in {(THREADS, 1), (1, THREADS)}:
        command = [python, here / "serve_libretranslate.py", "--host", HOST, "--threads", 2 * THREADS, "--port"]
        server = started(command, folder / f"libretranslate-{workers}.log", _argos_settings(folder, workers, threads))
        sides.append(Side(LIBRETRANSLATE, stack.enter_context(server), prefix, lone=threads > 1))
        command = [sys.executable, here / "serve_ct2.py", weights, BEAM, batch_size, workers, threads]
        server = started(command, folder / f"ctranslate2-{workers}.log")
        sides.append(Side(CT2, stack.enter_context(server), lone=threads > 1))
    for side in sides:  # one line alone, or LibreTranslate's threads would each load the model
        closed_loop(side.server, [side.prefix + text.sources[0]], 1, 0)
    return sides


def _best_batch(setup: Setup, model: Path, text: Text) -> int:
    """CTranslate2's, for as many sentences as a worker gets from 64 clients. It sorts them by length."""
    peer, lines = load_peer(setup, model, 1), sample(text, 64 // (THREADS + 1)).sources
    use_vmap = (exported(setup, model) / "vmap.txt").exists()
    peer.translate(lines[:2], BEAM, 2, use_vmap)
    tries = [partial(peer.translate, lines, BEAM, size, use_vmap) for size in PEER_BATCH_SIZES]
    _, size = min(zip(in_turn(tries, rounds=1, seconds=2 * setup.scale), PEER_BATCH_SIZES, strict=True))
    log.info("CTranslate2 is quickest with batches of %d", size)
    return size


def _argos_packages(weights: Path, packages: Path) -> str:
    """Two, or LibreTranslate would ask the network for more. Returns the model's prompt, which it cannot add itself."""
    for source, target in (("en", "de"), ("de", "en")):
        package = packages / f"{source}-{target}"
        package.mkdir(parents=True)
        names = {"from_code": source, "from_name": source, "to_code": target, "to_name": target}
        (package / "metadata.json").write_text(json.dumps(names))
        shutil.copy(weights / "source.spm", package / "sentencepiece.model")
    model = shutil.copytree(weights, packages / "en-de" / "model")
    if not (model / "around.json").exists():
        return ""
    config = json.loads((model / "config.json").read_bytes())
    (model / "config.json").write_text(json.dumps(config | {"add_source_eos": True}))
    before, _ = json.loads((model / "around.json").read_bytes())
    return "".join(before).replace("▁", " ").strip() + " "


def _argos_settings(folder: Path, workers: int, threads: int) -> dict[str, str]:
    return {
        **dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TMPDIR"), str(folder)),
        "PYTHONPATH": "",
        "ORT_DISABLE_TELEMETRY": "1",
        "ARGOS_PACKAGE_INDEX": f"{folder.as_uri()}/",
        "ARGOS_PACKAGES_DIR": str(folder / "packages"),
        "ARGOS_INTER_THREADS": str(workers),
        "ARGOS_INTRA_THREADS": str(threads),
        "ARGOS_COMPUTE_TYPE": "int8",
        "ARGOS_BEAM_SIZE": str(BEAM),
    }


PARTS = {"speed": speed, "overload": overload}
