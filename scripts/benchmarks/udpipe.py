"""UDPipe 1, driven from outside. Its training takes many minutes, so its models are kept in nmt's cache."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import install
from benchmarks.process import Finished, run
from benchmarks.suite import log
from nmt.folder import replacing
from nmt.identity import digest
from nmt.tagging.corpus import Tagged, read_tagged
from nmt.text.download import cache_folder
from nmt.text.lines import read_lines, write_lines

PEER, REQUIREMENT = "UDPipe 1.4", "ufal.udpipe==1.4.0.1"
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # for its large hash tables


@dataclass(frozen=True)
class UDPipe:
    model: Path
    work: Path

    @classmethod
    def trained(cls, files: Mapping[str, Path], columns: str, work: Path) -> "UDPipe":
        """From the `tags` alone, or from `all` columns of CoNLL-U."""
        peer = cls(cache_folder() / "udpipe" / f"{digest(files['train'], files['valid'])[:16]}-{columns}", work)
        if not peer.model.exists():
            log.info("Training UDPipe on %s", files["train"])
            sets = {files[role]: work / f"{role}.conllu" for role in ("train", "valid")}
            for given, plain in sets.items():
                if ".conllu" in given.suffixes:
                    write_lines(plain, read_lines(given))
                else:
                    as_conllu(read_tagged(given), plain)
            peer.model.parent.mkdir(parents=True, exist_ok=True)
            with replacing(peer.model) as partial:
                peer._run("train", partial, *sets.values(), columns)
        return peer

    def accuracy(self, gold: Path) -> float:
        return float(self._run("accuracy", self.model, gold).find(r"accuracy (\S+)")[0][1][1])

    def seconds(self, text: Path, cores: int) -> float:
        return float(self._run("speed", self.model, text, cores).find(r"seconds (\S+)")[0][1][1])

    def _run(self, *arguments: object) -> Finished:
        program = [install(REQUIREMENT) / "python", Path(__file__).with_name("udpipe_peer.py")]
        return run([*program, *arguments], self.work / "udpipe.log", HUGE_PAGES)


def as_conllu(sentences: list[Tagged], path: Path) -> Path:
    rows = ([f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 for n, (word, tag) in enumerate(each, 1)] for each in sentences)
    write_lines(path, (line for sentence in rows for line in [*sentence, ""]))
    return path
