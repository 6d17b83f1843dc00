"""From a user's arguments to a request: for a new run, or for the stored one, which they need not repeat."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nmt.config import build, read_toml
from nmt.errors import UserError
from nmt.folder import WEIGHTS, member
from nmt.text.languages import bare_language
from nmt.training.presets import changed
from nmt.training.request import Input, Request, read_request
from nmt.training.settings import BUDGETS
from nmt.translation.data.corpus import SPLITS, Corpus
from nmt.translation.data.locate import locate
from nmt.translation.model.prompts import UNDETERMINED
from nmt.translation.project import project_folder
from nmt.translation.training import fine_tuning
from nmt.translation.training.auto import AUTO
from nmt.translation.training.fine_tuning import Parent
from nmt.translation.training.settings import PRESETS, TranslationSettings
from nmt.translation.training.synthetic.plan import Stage, plan

DEMONSTRATION_MINUTES = 5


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
    monolingual: Sequence[Path] = ()
    teachers: Sequence[Path] = ()
    threads: int | None = None
    overrides: Mapping[str, object] = field(default_factory=dict)

    @property
    def describe_a_run(self) -> bool:
        return any(value for name, value in vars(self).items() if name != "threads")


@dataclass(frozen=True)
class Job:
    request: Request[TranslationSettings]
    corpus: Corpus
    parent: Parent | None
    stages: Sequence[Stage] = ()  # that make synthetic pairs
    auto_keeps: Sequence[str] | None = None  # with the preset auto: the user's own settings, which it leaves alone
    label: str = ""  # in a new run's folder name


def new_job(arguments: Arguments) -> Job:
    parent = Parent.find(arguments.init) if arguments.init else None
    if parent and arguments.preset == AUTO:
        raise UserError("--preset auto picks a new model's shape, and --init keeps its parent's. Leave one out.")
    if parent:
        in_full = not _settings(arguments, fine_tuning.default_settings(parent)).low_rank
        defaults = fine_tuning.default_settings(parent, in_full)
        settings = _settings(arguments, defaults)
        fine_tuning.require_same_shape(defaults, settings, parent)
        corpus = _corpus_for(parent, arguments, settings.encoding)
    else:
        settings = _settings(arguments, PRESETS.load())
        if settings.low_rank:
            raise UserError("low_rank updates the weights of a model that is trained already. Name one with --init.")
        corpus = _corpus(arguments, arguments.source, arguments.target)
    preset = arguments.preset or PRESETS.default
    if corpus.demonstration and not (parent or arguments.preset or arguments.config):
        preset, settings = AUTO, _settings(arguments, PRESETS.load(AUTO))
    if corpus.demonstration and not settings.budgeted:
        settings = dataclasses.replace(settings, minutes=DEMONSTRATION_MINUTES)
    texts, teachers = _texts(arguments.monolingual), _teachers(arguments.teachers)
    if not (settings.keep_real or texts or teachers):
        raise UserError("keep_real=false leaves only synthetic pairs to train on. Give --teacher or --monolingual.")
    stages = plan(corpus, texts, teachers, parent, settings.encoding)
    auto_keeps = _named_settings(arguments) if preset == AUTO else None
    origin = {
        "data": [str(path.resolve()) for path in arguments.data],
        "corpus": list(arguments.corpus),
        "default_folder": str(project_folder("data").resolve()),
        "source": corpus.source,
        "target": corpus.target,
        "init": parent and parent.name,
        "monolingual": [str(path) for path in texts],
        "teachers": [teacher.name for teacher in teachers],
        "auto_keeps": auto_keeps,
    }
    return Job(
        Request(settings, _inputs(corpus, parent, texts, teachers), origin),
        corpus,
        parent,
        stages,
        auto_keeps,
        "fine-tuned" if parent else preset,
    )


def resumed_job(arguments: Arguments, folder: Path) -> Job:
    """What is stored in `folder`, under whatever the arguments repeat of it. The run checks that it is the same."""
    stored = read_request(folder)
    before = build(TranslationSettings, {"check_alignment": False} | stored["settings"])  # if it began unchecked
    settings = _settings(arguments, before)
    if not settings.budgeted:
        settings = dataclasses.replace(settings, **{budget: getattr(before, budget) for budget in BUDGETS})

    if arguments.init and fine_tuning.full_name(arguments.init) != stored["init"]:
        raise UserError(f"{folder}: cannot resume, the run did not start from {arguments.init}. Leave out --init.")

    texts = _texts(_repeated(arguments.monolingual, stored.get("monolingual", []), "--monolingual", folder))
    teachers = _teachers(_repeated(arguments.teachers, stored.get("teachers", []), "--teacher", folder))

    data, names = arguments.data, arguments.corpus
    if not (data or names):
        data, names = [Path(path) for path in stored["data"]], stored["corpus"]
    source, target = arguments.source or stored["source"], arguments.target or stored["target"]
    corpus = locate(data, names, source, target, Path(stored["default_folder"]), _needed(teachers))
    if (corpus.source, corpus.target) != (stored["source"], stored["target"]):
        raise UserError(
            f"{folder}: cannot resume, it was {stored['source']} to {stored['target']} and is now {corpus.source} to "
            f"{corpus.target}. Leave out --source and --target."
        )
    parent = Parent.find(Path(stored["init"])) if stored["init"] else None
    stages = plan(corpus, texts, teachers, parent, settings.encoding)
    request = Request(settings, _inputs(corpus, parent, texts, teachers))
    return Job(request, corpus, parent, stages, stored.get("auto_keeps"))


def _named_settings(arguments: Arguments) -> list[str]:
    return sorted({*(read_toml(arguments.config) if arguments.config else ()), *arguments.overrides})


def _repeated(given: Sequence[Path], stored: Sequence[str], option: str, folder: Path) -> Sequence[Path]:
    """Those that are given may have been moved. Their fingerprint tells whether they are the same."""
    if given and not stored:
        raise UserError(f"{folder}: cannot resume, the run began without {option}. Leave that out, or start anew.")
    return given or [Path(name) for name in stored]


def _texts(paths: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(path.expanduser().resolve() for path in paths))


def _teachers(models: Sequence[Path]) -> list[Parent]:
    return [Parent.find(Path(name)) for name in dict.fromkeys(map(fine_tuning.full_name, models))]


def _needed(teachers: Sequence[object]) -> str:
    """The set that the data must have. A student needs real pairs only to be validated on."""
    return "valid" if teachers else "train"


def _corpus(arguments: Arguments, source: str | None, target: str | None) -> Corpus:
    return locate(arguments.data, arguments.corpus, source, target, project_folder("data"), _needed(arguments.teachers))


def _corpus_for(parent: Parent, arguments: Arguments, encoding: str) -> Corpus:
    """In the parent's own direction, unless the user names another. A pretrained one may have many to choose from."""
    source, target = arguments.source, arguments.target
    own = parent.manifest.source, parent.manifest.target
    if not parent.is_pretrained:
        return _corpus(arguments, source, target) if source or target else _corpus(arguments, *own)
    corpus = None
    if not (source or target):
        with suppress(UserError):  # if the fault is not in the languages, the next attempt meets it too
            found = _corpus(arguments, *(None if code == UNDETERMINED else bare_language(code) for code in own))
            first, *_ = found.splits.get("train") or found.splits["valid"]
            if next(first.rows(encoding, strict=False), None):  # only now is a table opened
                corpus = found
    corpus = corpus or _corpus(arguments, source, target)
    parent.languages(corpus)  # before there is a run
    return corpus


def _settings(arguments: Arguments, otherwise: TranslationSettings) -> TranslationSettings:
    base = PRESETS.load(arguments.preset) if arguments.preset else otherwise
    return changed(base, arguments.config, arguments.overrides)


def _inputs(corpus: Corpus, parent: Parent | None, texts: list[Path], teachers: list[Parent]) -> dict[str, Input]:
    inputs = {"data": Input(corpus.fingerprint(), [path for split in SPLITS for path in corpus.files(split)])}
    if parent:
        inputs["parent model"] = Input.of(member(parent.folder, WEIGHTS))
    if texts:
        inputs["monolingual text"] = Input.of(*texts)
    if teachers:
        inputs["teacher"] = Input.of(*(member(teacher.folder, WEIGHTS) for teacher in teachers))
    return inputs
