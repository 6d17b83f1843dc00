"""Which text is translated in which direction, and by which models. All of it is settled before a run begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import UserError
from nmt.translation.data.corpus import Corpus
from nmt.translation.data.monolingual import Monolingual
from nmt.translation.training.fine_tuning import Parent


@dataclass(frozen=True)
class Stage:
    """The making of all synthetic pairs in one direction."""

    source: str  # the language that it reads, which for a backward stage is the corpus's target
    target: str
    is_backward: bool
    texts: Sequence[Monolingual]  # with none, it reads one side of the real training pairs
    teachers: Sequence[Parent]  # several are an ensemble; with none, a helper model is trained

    @property
    def name(self) -> str:
        return "backward" if self.is_backward else "forward"


def plan(
    corpus: Corpus, files: Sequence[Path], teachers: Sequence[Parent], parent: Parent | None, encoding: str
) -> list[Stage]:
    """Teachers' stages come first, so that what is wrong with a teacher shows before any helper is trained."""
    texts = [Monolingual.find(path, corpus.source, corpus.target, encoding) for path in files]
    forward, backward = (corpus.source, corpus.target), (corpus.target, corpus.source)
    for teacher in teachers:
        if not (_translates(teacher, *forward) or _translates(teacher, *backward)):
            raise UserError(
                f"{teacher.name} translates neither {corpus.source} to {corpus.target} nor the other way. "
                "Choose another --teacher, or check --source and --target."
            )

    stages: list[Stage] = []
    directions = {False: forward, True: backward}
    for is_backward, languages in directions.items():
        if own := [text for text in texts if text.is_target == is_backward]:
            able = [teacher for teacher in teachers if _translates(teacher, *languages)]
            stages.append(Stage(*languages, is_backward, own, able))
    for is_backward, languages in directions.items():  # a teacher that has no text yet gets the corpus's own
        idle = [teacher for teacher in teachers if not any(teacher in stage.teachers for stage in stages)]
        if able := [teacher for teacher in idle if _translates(teacher, *languages)]:
            stages.append(Stage(*languages, is_backward, [], able))

    for stage in stages:
        _require_means(stage, corpus, parent)
    return sorted(stages, key=lambda stage: not stage.teachers)


def _translates(model: Parent, source: str, target: str) -> bool:
    try:
        model.manifest.for_languages(source, target)
    except UserError:
        return False
    return True


def _require_means(stage: Stage, corpus: Corpus, parent: Parent | None) -> None:
    has_pairs = "train" in corpus.splits
    if not stage.texts and not has_pairs:
        raise UserError(
            f"{stage.teachers[0].name} has nothing to translate, as there are no training pairs. "
            f"Give it text in {stage.source} with --monolingual."
        )
    if stage.teachers:
        return
    remedy = f"Name a --teacher that translates {stage.source} to {stage.target}."
    if not has_pairs:
        raise UserError(f"{stage.texts[0].path}: there are no training pairs for a helper model. {remedy}")
    if parent and stage.is_backward and not _translates(parent, stage.source, stage.target):
        raise UserError(f"{stage.texts[0].path}: {parent.name} cannot translate it. {remedy}")
