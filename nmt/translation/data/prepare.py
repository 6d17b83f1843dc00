"""From a Corpus to a folder of subword models and encoded arrays, made once and reused while nothing changes.

The training text is streamed three times: to survey it, to sample it and to encode it. It is never held whole.
"""

import csv
import hashlib
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from nmt import threads
from nmt.errors import UserError
from nmt.folder import read_json, write_json
from nmt.identity import digest
from nmt.progress import bar
from nmt.text.lines import read_lines, write_lines
from nmt.text.sequences import Sequences
from nmt.text.subwords import Specials, Subwords
from nmt.translation.data.copying import teach
from nmt.translation.data.corpus import SPLITS, Corpus
from nmt.translation.data.observing import observe
from nmt.translation.data.settings import DataSettings
from nmt.translation.data.split import Pair, Split, clean, require_pairs
from nmt.translation.data.survey import Status, Survey
from nmt.translation.model.conventions import SYMBOLS
from nmt.translation.model.tokenizer import SOURCE_SUBWORDS, TARGET_SUBWORDS, Tokenizer, Vocabulary

log = logging.getLogger(__name__)

MANIFEST, DROPPED = "prepared.json", "dropped.tsv"
SIDES = ("source", "target")

SAMPLE_CHARACTERS = 60_000_000  # of both languages, to learn subwords from: about 200,000 pairs of news
OBSERVED_PAIRS = 100_000
CHUNK_PAIRS = 10_000
MAX_VALID_PIECES = 1024  # validation keeps every line, but one stray paragraph must not exhaust the memory


@dataclass(frozen=True)
class Prepared:
    folder: Path
    tokenizer: Tokenizer
    train: tuple[Sequences, Sequences]
    valid: tuple[Sequences, Sequences]
    summary: dict[str, Any]
    texts: dict[str, dict[str, str]]  # split, side: file name

    @property
    def source(self) -> Vocabulary:
        return self.tokenizer.source

    @property
    def target(self) -> Vocabulary:
        return self.tokenizer.target

    def lines(self, split: str, side: str) -> list[str] | None:
        """The text of a validation or test set as it was written, or None if there is none."""
        name = self.texts.get(split, {}).get(side)
        return list(read_lines(self.folder / name)) if name else None


def prepare(corpus: Corpus, settings: DataSettings, folder: Path, tokenizer: Tokenizer | None = None) -> Prepared:
    """Encode the corpus into `folder`, unless it is there already. Without a `tokenizer`, it learns subwords."""
    recipe = {
        "fingerprint": corpus.fingerprint(),
        "settings": settings.recipe(),
        "subwords": tokenizer and [hashlib.sha256(content).hexdigest() for content in tokenizer.files.values()],
    }
    if corpus.synthetic:
        recipe["synthetic"] = digest(*(path for part in corpus.synthetic.parts for path in part.files))
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}
    if manifest.get("recipe") != recipe or _sizes(folder, manifest["files"]) != manifest["files"]:
        manifest = {"recipe": recipe, **_build(corpus, settings, folder, tokenizer)}
        write_json(folder / MANIFEST, manifest)  # last, so that it vouches for the rest
    about = {"corpus": corpus.name, "origin": corpus.origin, "demonstration": corpus.demonstration}
    return Prepared(
        folder=folder,
        tokenizer=tokenizer or Tokenizer.load(folder, Specials()),
        train=(Sequences.open(folder / "train.source"), Sequences.open(folder / "train.target")),
        valid=(Sequences.open(folder / "valid.source"), Sequences.open(folder / "valid.target")),
        summary=about | {"credit": corpus.credit, "fingerprint": recipe["fingerprint"]} | manifest["summary"],
        texts=manifest["texts"],
    )


def _build(corpus: Corpus, settings: DataSettings, folder: Path, tokenizer: Tokenizer | None) -> dict[str, Any]:
    real = Split.of(corpus, settings)
    survey, held_out = real.survey, real.held_out
    surveys = [survey]  # of the pairs to train on, the real ones first
    if corpus.synthetic and corpus.synthetic.parts:
        surveys.append(Survey.take(corpus.synthetic.parts, replace(settings, encoding="utf-8")))
        if not corpus.synthetic.beside_real:
            survey.statuses[survey.rows(Status.TRAIN)] = Status.UNUSED
    require_pairs(surveys, settings)

    sample = _sample(surveys)
    tokenizer = tokenizer or _learn(sample, settings, (corpus.source, corpus.target))
    is_ours = isinstance(tokenizer.source, Subwords)  # a pretrained model has no conventions, and no placeholders
    conventions = observe(sample[:: 1 + len(sample) // OBSERVED_PAIRS]) if is_ours else None
    del sample

    _clear(folder, corpus)
    if is_ours:
        tokenizer.save(folder)
    taught = _encode_training(surveys, tokenizer, settings.max_pieces, folder, with_lessons=is_ours)
    require_pairs(surveys, settings)
    valid = zip(*map(clean, held_out["valid"]), strict=True)
    for side, vocabulary, lines in zip(SIDES, (tokenizer.source, tokenizer.target), valid, strict=True):
        with Sequences.writer(folder / f"valid.{side}", len(vocabulary)) as append:
            append([ids[:MAX_VALID_PIECES] for ids in vocabulary.encode(list(lines))])
    texts = {split: _save_text(corpus, split, pairs, folder) for split, pairs in held_out.items()}
    with (folder / DROPPED).open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerows(chain([("file", "line", "reason")], *(each.dropped() for each in surveys)))

    summary: dict[str, Any] = survey.counts() | {
        "valid_pairs": len(held_out["valid"]),
        "copying_pairs": sum(taught),
        "overlap": {split: survey.overlap(source for source, _ in pairs) for split, pairs in held_out.items()},
        "conventions": conventions,
    }
    if corpus.synthetic:
        summary["synthetic"] = {
            "pairs": sum(each.counts()["pairs"] for each in surveys[1:]),
            "first_row": summary["pairs"] + taught[0],  # in the arrays
            "stages": list(corpus.synthetic.stages),
        }
    _report(corpus, summary, survey, folder)
    arrays = [path.name for split in ("train", "valid") for side in SIDES for path in folder.glob(f"{split}.{side}.*")]
    names = [DROPPED, SOURCE_SUBWORDS, TARGET_SUBWORDS, *arrays]
    names += [name for text in texts.values() for name in text.values()]
    return {"summary": summary, "texts": texts, "files": _sizes(folder, names)}


def _sample(surveys: list[Survey]) -> list[Pair]:
    """Each gives its share."""
    sizes = [int(survey.characters[survey.rows(Status.TRAIN)].sum()) for survey in surveys]
    return [
        clean(pair)
        for survey, size in zip(surveys, sizes, strict=True)
        for pair in survey.read(survey.sample(SAMPLE_CHARACTERS * size // sum(sizes)))
    ]


def _learn(sample: list[Pair], settings: DataSettings, languages: Sequence[str]) -> Tokenizer:
    texts: dict[str, Sequence[str]] = dict(zip(languages, zip(*sample, strict=True), strict=True))
    if settings.joint_vocab:
        texts = {" and ".join(languages): list(chain.from_iterable(sample))}
    with ThreadPoolExecutor(threads.count()) as pool:
        learnt = list(pool.map(lambda lines: Subwords.learn(lines, settings.vocab_size, SYMBOLS), texts.values()))
    for language, vocabulary in zip(texts, learnt, strict=True):
        if len(vocabulary) < settings.vocab_size:
            log.info(f"The {language} text fills only {len(vocabulary):,} of {settings.vocab_size:,} subword pieces.")
    return Tokenizer.of(learnt[0], learnt[-1])


def _clear(folder: Path, corpus: Corpus) -> None:
    """Remove what an earlier preparation wrote, and nothing else."""
    if any(folder.resolve() == path.parent.resolve() for split in SPLITS for path in corpus.files(split)):
        raise UserError(f"{folder} holds the corpus itself. Choose another folder for the prepared data.")
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / MANIFEST).exists():
        written = read_json(folder / MANIFEST)["files"]
        for path in [folder / MANIFEST, *(path for path in folder.iterdir() if path.name in written)]:
            path.unlink()


def _encode_training(
    surveys: list[Survey], tokenizer: Tokenizer, max_pieces: int, folder: Path, with_lessons: bool
) -> list[int]:
    """Write the arrays, mark the pairs that turn out too long, and count each one's pairs added to teach copying."""
    taught = [0] * len(surveys)
    total = sum(len(survey.rows(Status.TRAIN)) for survey in surveys)
    with (
        Sequences.writer(folder / "train.source", len(tokenizer.source)) as append_sources,
        Sequences.writer(folder / "train.target", len(tokenizer.target)) as append_targets,
        bar(None, "Encoding", total=total, unit=" pairs") as progress,
    ):
        for number, survey in enumerate(surveys):
            for chunk, pairs in _chunks(survey, survey.rows(Status.TRAIN)):
                taken = pairs + _lessons(chunk, pairs) if with_lessons else pairs
                sources = tokenizer.source.encode([source for source, _ in taken])
                targets = tokenizer.target.encode([target for _, target in taken])
                fits = np.maximum([*map(len, sources)], [*map(len, targets)]) <= max_pieces
                survey.statuses[chunk[~fits[: len(pairs)]]] = Status.TOO_LONG
                taught[number] += int(fits[len(pairs) :].sum())
                append_sources(list(compress(sources, fits)))
                append_targets(list(compress(targets, fits)))
                progress.update(len(pairs))
    return taught


def _lessons(rows: np.ndarray, pairs: list[Pair]) -> list[Pair]:
    return [lesson for row, pair in zip(rows.tolist(), pairs, strict=True) if (lesson := teach(*pair, row))]


def _chunks(survey: Survey, rows: np.ndarray) -> Iterator[tuple[np.ndarray, list[Pair]]]:
    pairs = map(clean, survey.read(rows))
    for start in range(0, len(rows), CHUNK_PAIRS):
        yield rows[start : start + CHUNK_PAIRS], list(islice(pairs, CHUNK_PAIRS))


def _save_text(corpus: Corpus, split: str, pairs: list[Pair], folder: Path) -> dict[str, str]:
    names = {"source": f"{split}.{corpus.source}"}
    if corpus.has_targets(split):
        names["target"] = f"{split}.{corpus.target}"
    for side, name in enumerate(names.values()):
        write_lines(folder / name, (pair[side] for pair in pairs))
    return names


def _sizes(folder: Path, names: Sequence[str]) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in names if (folder / name).exists()}


def _report(corpus: Corpus, summary: dict[str, Any], survey: Survey, folder: Path) -> None:
    drawn = len(survey.rows(Status.VALID))
    valid = "drawn at random" if drawn else "from " + ", ".join(str(part.files[0]) for part in corpus.splits["valid"])
    pairs = f"{summary['pairs']:,}"
    if corpus.synthetic:
        pairs += f" real and {summary['synthetic']['pairs']:,} synthetic"
    log.info(
        f"{corpus.name}, {corpus.source} to {corpus.target}: {pairs} pairs for training, "
        f"and {summary['valid_pairs']:,} {valid} for validation."
    )
    if summary["dropped"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary["dropped"].items())
        log.warning(f"Dropped pairs: {reasons}. Their line numbers are in {folder / DROPPED}.")
    for kind, key in (("duplicate", "duplicates"), ("unequal", "unequal")):
        if summary[key] and kind not in summary["dropped"]:
            log.info(f"Kept {kind} pairs: {summary[key]:,}. `--set drop_{key}=true` drops them.")
    for split, count in summary["overlap"].items():
        if count:
            log.warning(f"{count:,} of the {split} sentences also occur in training, which flatters that set's scores.")
