"""From a user's arguments to a request: for a new run, or for the stored one, which they need not repeat."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import WEIGHTS, member
from nmt.training.presets import changed
from nmt.training.request import Input, Request, read_request
from nmt.training.settings import BUDGETS
from nmt.translation.data.corpus import SPLITS, Corpus
from nmt.translation.data.locate import locate
from nmt.translation.model.package import Manifest
from nmt.translation.project import project_folder
from nmt.translation.training import fine_tuning
from nmt.translation.training.settings import PRESETS, TranslationSettings

DEMONSTRATION_MINUTES = 10


@dataclass(frozen=True, kw_only=True)
class Arguments:
    """As given; None or empty where the user said nothing."""

    data: Sequence[Path] = ()
    corpus: Sequence[str] = ()
    source: str | None = None
    target: str | None = None
    preset: str | None = None
    config: Path | None = None
    init: Path | None = None
    overrides: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    request: Request[TranslationSettings]
    corpus: Corpus
    init: Path | None


def new_job(arguments: Arguments) -> Job:
    source, target = arguments.source, arguments.target
    if arguments.init:
        parent = Manifest.read(arguments.init)
        if not (source or target):
            source, target = parent.source, parent.target
        defaults = fine_tuning.default_settings(parent, arguments.init)
        settings = _settings(arguments, defaults)
        fine_tuning.require_same_shape(defaults, settings, arguments.init)
    else:
        settings = _settings(arguments, PRESETS.load())
    corpus = locate(arguments.data, arguments.corpus, source, target, project_folder("data"))
    if corpus.demonstration and not settings.budgeted:
        settings = dataclasses.replace(settings, minutes=DEMONSTRATION_MINUTES)
    origin = {
        "data": [str(path.resolve()) for path in arguments.data],
        "corpus": list(arguments.corpus),
        "default_folder": str(project_folder("data").resolve()),
        "source": corpus.source,
        "target": corpus.target,
        "init": arguments.init and str(arguments.init.resolve()),
    }
    return Job(Request(settings, _inputs(corpus, arguments.init), origin), corpus, arguments.init)


def resumed_job(arguments: Arguments, folder: Path) -> Job:
    """What is stored in `folder`, under whatever the arguments repeat of it. The run checks that it is the same."""
    stored = read_request(folder)
    before = build(TranslationSettings, {"check_alignment": False} | stored["settings"])  # if it began unchecked
    settings = _settings(arguments, before)
    if not settings.budgeted:
        settings = dataclasses.replace(settings, **{budget: getattr(before, budget) for budget in BUDGETS})

    init = Path(stored["init"]) if stored["init"] else None
    if arguments.init and arguments.init.resolve() != init:
        raise UserError(f"{folder}: cannot resume, the run did not start from {arguments.init}. Leave out --init.")

    data, names = arguments.data, arguments.corpus
    if not (data or names):
        data, names = [Path(path) for path in stored["data"]], stored["corpus"]
    source, target = arguments.source or stored["source"], arguments.target or stored["target"]
    corpus = locate(data, names, source, target, Path(stored["default_folder"]))
    if (corpus.source, corpus.target) != (stored["source"], stored["target"]):
        raise UserError(
            f"{folder}: cannot resume, it was {stored['source']} to {stored['target']} and is now {corpus.source} to "
            f"{corpus.target}. Leave out --source and --target."
        )
    return Job(Request(settings, _inputs(corpus, init)), corpus, init)


def _settings(arguments: Arguments, otherwise: TranslationSettings) -> TranslationSettings:
    base = PRESETS.load(arguments.preset) if arguments.preset else otherwise
    return changed(base, arguments.config, arguments.overrides)


def _inputs(corpus: Corpus, init: Path | None) -> dict[str, Input]:
    inputs = {"data": Input(corpus.fingerprint(), [path for split in SPLITS for path in corpus.files(split)])}
    if init:
        inputs["parent model"] = Input.of(member(init, WEIGHTS))
    return inputs
