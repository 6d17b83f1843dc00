"""English-German corpora that can be asked for by name. Each becomes an ordinary data folder in the cache."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.config import suggestion
from nmt.errors import UserError
from nmt.text.download import Download, archived_lines, cache_folder, holding
from nmt.translation.data import ding

log = logging.getLogger(__name__)

LANGUAGES = ("en", "de")
CACHE_FORMAT = 1


@dataclass(frozen=True)
class Extract:
    """Lines out of a download."""

    download: Download
    member: str | None = None
    convert: Callable[[Iterable[bytes]], Iterable[bytes]] = iter


@dataclass(frozen=True)
class Assembled:
    """Builds a folder in which each file is some extracts, one after another."""

    files: Mapping[str, Sequence[Extract]]

    def __call__(self, downloads: Path, folder: Path) -> None:
        for name, extracts in self.files.items():
            with (folder / name).open("wb") as file:
                for extract in extracts:
                    lines = extract.convert(archived_lines(extract.download.fetch(downloads), extract.member))
                    file.writelines(line if line.endswith(b"\n") else line + b"\n" for line in lines)


@dataclass(frozen=True)
class Named:
    credit: str
    build: Callable[[Path, Path], None]  # given a folder for downloads, fills the corpus's folder


def _segments(sgml: Iterable[bytes]) -> Iterator[bytes]:
    """The sentences of a WMT test set, whose markup is too loose for an XML parser."""
    return (b" ".join(match[1].split()) for line in sgml if (match := re.match(rb"<seg [^>]*>(.*)</seg>", line)))


def _column(index: int) -> Callable[[Iterable[bytes]], Iterable[bytes]]:
    return lambda table: (line.split(b"\t")[index].strip() for line in table if b"\t" in line)


def _training(*sources: tuple[Download, str]) -> dict[str, list[Extract]]:
    return {f"train.{side}": [Extract(archive, f"{stem}.{side}") for archive, stem in sources] for side in LANGUAGES}


_MULTI30K = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
_MULTI30K_FILES = {
    "train.en": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.de": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "val.en": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.de": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "test_2016_flickr.en": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.de": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
}
_TATOEBA = Download("https://www.manythings.org/anki/deu-eng.zip", None, holding("deu.txt"))
_EUROPARL_FILES = holding("europarl-v7.de-en.en", "europarl-v7.de-en.de")
_EUROPARL = Download("https://www.statmt.org/europarl/v7/de-en.tgz", None, _EUROPARL_FILES), "europarl-v7.de-en"
# SHA-256 sums as TensorFlow Datasets records them, MD5 sums as sacreBLEU does.
_WMT_EUROPARL = (
    Download(
        "https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz",
        "0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
    ),
    "training/europarl-v7.de-en",
)
_COMMON_CRAWL = (
    Download(
        "https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
        "c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
    ),
    "commoncrawl.de-en",
)
_NEWS_COMMENTARY = (
    Download(
        "https://www.statmt.org/wmt14/training-parallel-nc-v9.tgz",
        "cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485",
    ),
    "training/news-commentary-v9.de-en",
)
_NEWSTEST2013 = Download("https://statmt.org/wmt13/test.tgz", "md5:48eca5d02f637af44e85186847141f67")
_NEWSTEST2014 = Download("https://statmt.org/wmt14/test-full.tgz", "md5:a8cd784e006feb32ac6f3d9ec7eb389a")
_NEWSTESTS = {
    "valid.en": [Extract(_NEWSTEST2013, "test/newstest2013-src.en.sgm", _segments)],
    "valid.de": [Extract(_NEWSTEST2013, "test/newstest2013-src.de.sgm", _segments)],
    "test.en": [Extract(_NEWSTEST2014, "test-full/newstest2014-deen-src.en.sgm", _segments)],
    "test.de": [Extract(_NEWSTEST2014, "test-full/newstest2014-deen-ref.de.sgm", _segments)],
}

CORPORA = {
    "multi30k": Named(
        "Multi30k, by Elliott, Frank, Sima'an and Specia (2016), for non-commercial research",
        Assembled({name: [Extract(Download(f"{_MULTI30K}/{name}.gz", sha))] for name, sha in _MULTI30K_FILES.items()}),
    ),
    "ding": Named("the Ding dictionary, by Frank Richter, GPL-2+, from Debian's trans-de-en", ding.build),
    "tatoeba": Named(
        "sentences by tatoeba.org's contributors, selected by manythings.org, CC BY 2.0 FR",
        Assembled({f"train.{side}": [Extract(_TATOEBA, "deu.txt", _column(i))] for i, side in enumerate(LANGUAGES)}),
    ),
    "europarl": Named("Europarl v7, by Koehn (2005)", Assembled(_training(_EUROPARL))),
    "news-commentary": Named("News Commentary v9, from the WMT14 organisers", Assembled(_training(_NEWS_COMMENTARY))),
    "wmt14": Named(
        "WMT14 English-German, by Bojar et al. (2014), for research",
        Assembled(_training(_WMT_EUROPARL, _COMMON_CRAWL, _NEWS_COMMENTARY) | _NEWSTESTS),
    ),
}


def corpus_folder(name: str) -> Path:
    """The folder of that name under NMT_CORPORA if there is one, or else in the cache, where it is built once."""
    if corpora := os.environ.get("NMT_CORPORA"):
        root = Path(corpora).expanduser()
        if not root.is_dir():
            raise UserError(f"NMT_CORPORA={corpora}: no such folder. Unset it, or name a folder of corpus folders.")
        if (root / name).is_dir():
            return root / name
    if name not in CORPORA:
        raise UserError(f"Unknown corpus {name!r}.{suggestion(name, CORPORA)} Choose from {', '.join(CORPORA)}.")
    import filelock

    folder = cache_folder() / f"corpora-{CACHE_FORMAT}" / name
    # Downloads outlive a failure, so that a second try fetches only what is missing.
    downloads, partial = folder.with_name(f".downloads-{name}"), folder.with_name(f".partial-{name}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_name(f".lock-{name}")):
        if not folder.exists():
            log.info(f"Downloading {name} into {folder}.")
            downloads.mkdir(exist_ok=True)
            partial.mkdir(exist_ok=True)
            CORPORA[name].build(downloads, partial)
            partial.rename(folder)
            shutil.rmtree(downloads)
    return folder
