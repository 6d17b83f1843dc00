"""What a user asked to train, kept with the run so that resuming needs no arguments and notices every change."""

import dataclasses
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import REQUEST, read_json
from nmt.training.presets import changed, differences
from nmt.translation.data.corpus import SPLITS, Corpus
from nmt.translation.data.locate import locate
from nmt.translation.inference.runs import project_folder, resume_command
from nmt.translation.model.stored import read_config
from nmt.translation.training.settings import PRESETS, ModelSettings, TranslationSettings

log = logging.getLogger(__name__)

DEMONSTRATION_MINUTES = 10

SHAPE = [field.name for field in dataclasses.fields(ModelSettings) if field.name != "dropout"]
SHAPE += ["vocab_size", "joint_vocab"]


@dataclass(frozen=True)
class Arguments:
    """As given; None or empty where the user said nothing."""

    data: Sequence[Path]
    corpus: Sequence[str]
    source: str | None
    target: str | None
    preset: str | None
    config: Path | None
    init: Path | None
    overrides: Mapping[str, object]


@dataclass(frozen=True)
class Request:
    corpus: Corpus
    settings: TranslationSettings
    record: dict[str, Any]  # the content of request.json

    @property
    def init(self) -> Path | None:
        return Path(self.record["init"]) if self.record["init"] else None


def new_request(arguments: Arguments) -> Request:
    source, target = arguments.source, arguments.target
    if arguments.init:
        parent, parent_settings = read_config(arguments.init)
        if not (source or target):
            source, target = parent["source"], parent["target"]
        settings = _settings(arguments, _fine_tuning(parent_settings))
        if changes := differences(parent_settings, settings, SHAPE):
            raise UserError(f"--init keeps the shape of {arguments.init}, but {changes}. Leave that out.")
    else:
        settings = _settings(arguments, PRESETS.load())
    corpus = locate(arguments.data, arguments.corpus, source, target, project_folder("data"))
    if corpus.demonstration and not settings.budgeted:
        settings = dataclasses.replace(settings, minutes=DEMONSTRATION_MINUTES)
    record = {
        "started": time.time(),
        "data": [str(path.resolve()) for path in arguments.data],
        "corpus": list(arguments.corpus),
        "default_folder": str(project_folder("data").resolve()),
        "source": corpus.source,
        "target": corpus.target,
        "init": arguments.init and str(arguments.init.resolve()),
        "fingerprint": corpus.fingerprint(),
        "settings": dataclasses.asdict(settings),
    }
    return Request(corpus, settings, record)


def resumed_request(arguments: Arguments, folder: Path) -> Request:
    """The request stored in `folder`. Whatever the arguments repeat of it must be the same."""
    record = read_json(folder / REQUEST)
    settings = build(TranslationSettings, record["settings"])
    again = _settings(arguments, settings)
    if not again.budgeted:
        again = dataclasses.replace(again, minutes=settings.minutes, epochs=settings.epochs, steps=settings.steps)
    remedy = f"Resume with `{resume_command(folder)}` alone, or start from its weights with --init."
    if changes := differences(settings, again, list(record["settings"])):
        raise UserError(f"{folder}: cannot resume with other settings: {changes}.\n{remedy}")

    if arguments.init and str(arguments.init.resolve()) != record["init"]:
        raise UserError(f"{folder}: cannot resume, the run did not start from {arguments.init}. Leave out --init.")

    named = bool(arguments.data or arguments.corpus)
    corpus = locate(
        arguments.data if named else [Path(path) for path in record["data"]],
        arguments.corpus if named else record["corpus"],
        arguments.source or record["source"],
        arguments.target or record["target"],
        Path(record["default_folder"]),
    )
    if corpus.fingerprint() != record["fingerprint"]:
        raise UserError(
            f"{folder}: cannot resume, the data has changed: {_data_change(corpus, record)}.\n"
            "Put that back, or start from the run's weights with --init."
        )
    return Request(corpus, settings, record)


def _settings(arguments: Arguments, otherwise: TranslationSettings) -> TranslationSettings:
    base = PRESETS.load(arguments.preset) if arguments.preset else otherwise
    return changed(base, arguments.config, arguments.overrides)


def _fine_tuning(parent: TranslationSettings) -> TranslationSettings:
    """The parent's shape and regularisation, in gentle steps, so that little of what it knows is lost."""
    kept = {key: getattr(parent, key) for key in [*SHAPE, "dropout", "label_smoothing", "max_pieces"]}
    return TranslationSettings(**kept, learning_rate=3e-4, warmup_steps=50, batch_tokens=1024, epochs=5)


def _data_change(corpus: Corpus, record: dict[str, Any]) -> str:
    """The fingerprint tells only that something differs. The files' dates tell where to look."""
    if (corpus.source, corpus.target) != (record["source"], record["target"]):
        return f"it was {record['source']} to {record['target']} and is now {corpus.source} to {corpus.target}"
    files = (path for split in SPLITS for path in corpus.files(split))
    if written := [str(path) for path in files if path.stat().st_mtime > record["started"]]:
        return f"{', '.join(written)} {'was' if len(written) == 1 else 'were'} written after the run began"
    return f"{corpus.origin} does not hold the files that the run began with"
