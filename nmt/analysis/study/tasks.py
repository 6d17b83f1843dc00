"""The tasks that a study can be of."""

from pathlib import Path

from nmt.analysis.study.design import Design
from nmt.analysis.study.lm import LMSubject
from nmt.analysis.study.subject import Subject
from nmt.analysis.study.tagging import TaggingSubject
from nmt.analysis.study.translation import TranslationSubject
from nmt.errors import UserError


def subject_of(design: Design, data: list[Path], source: str | None, target: str | None) -> Subject:
    if design.task == "translation":
        return TranslationSubject(data, [design.corpus] if design.corpus and not data else [], source, target)
    if design.corpus or source or target:
        raise UserError(f"{design.path}: corpus, --source and --target are for translation. Give --data alone.")
    return TaggingSubject(data) if design.task == "tagging" else LMSubject(data)
