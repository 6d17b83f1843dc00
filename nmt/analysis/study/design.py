"""The study file: a base configuration and its named variants."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nmt.config import read_toml, suggestion
from nmt.errors import UserError
from nmt.training.settings import BUDGETS

BASE = "base"
SECTIONS = ("task", "corpus", BASE, "variants")
TASKS = ("translation", "tagging", "lm")
OWN_KEYS = ("label", "seeds")  # of a variant, beside its settings
SPANS = ("steps", "warmup_steps", "validate_every")


@dataclass(frozen=True)
class Variant:
    name: str
    label: str
    topic: str  # the first setting that it changes; a table leaves some space where the topic changes
    seeds: list[int]
    settings: dict[str, Any]  # the base's, with its own on top
    as_written: dict[str, Any]  # the same without --set


@dataclass(frozen=True)
class Design:
    path: Path
    task: str
    corpus: str | None
    variants: list[Variant]  # the base comes first

    @property
    def base(self) -> Variant:
        return self.variants[0]

    def fitted(self, steps: int, scored_pairs: int) -> "Design":
        """The same study at another length. What is counted in steps keeps its share of them."""

        def scaled(settings: dict[str, Any]) -> dict[str, Any]:
            spans = {key: settings[key] for key in SPANS if isinstance(settings.get(key), int)}
            spans = {key: math.ceil(span * steps / settings["steps"]) for key, span in spans.items()}
            return settings | spans | {"scored_pairs": scored_pairs}

        return replace(self, variants=[replace(each, settings=scaled(each.settings)) for each in self.variants])


def read_design(path: Path, overrides: Mapping[str, object]) -> Design:
    """`overrides` go on top of the base."""
    content = read_toml(path)
    if unknown := [key for key in content if key not in SECTIONS]:
        key = unknown[0]
        hint = suggestion(key, SECTIONS) or " Settings go under [base] or [variants.NAME]."
        raise UserError(f"{path}: unknown key {key!r}.{hint}")
    base = content.get(BASE)
    variants = content.get("variants")
    corpus = content.get("corpus")
    if not (isinstance(base, dict) and isinstance(variants, dict) and variants):
        raise UserError(f"{path}: a study needs a [base] table and at least one [variants.NAME] table.")
    if not isinstance(corpus, str | None):
        raise UserError(f'{path}: corpus must be a name, such as "multi30k". For your own files, pass --data.')

    task = content.get("task", "translation")
    if task not in TASKS:
        raise UserError(f"{path}: task = {task!r}: choose one of {', '.join(TASKS)}.")

    first = _variant(path, BASE, base | dict(overrides), None)
    first = replace(first, as_written={key: value for key, value in base.items() if key not in OWN_KEYS})
    steps = first.settings.get("steps")
    if (task == "translation" or steps is not None) and (type(steps) is not int or steps < 1):
        raise UserError(f"{path}: [base] needs `steps = N`, the number of steps that every run gets.")
    found = {BASE: first}
    for name, table in variants.items():
        if not (isinstance(table, dict) and re.fullmatch(r"\w[\w.-]*", name)) or name.lower() in found:
            raise UserError(f"{path}: variants.{name} must be a table with its own name of letters, digits, - and _.")
        found[name.lower()] = _variant(path, name, table, first)
    return Design(path, task, corpus, list(found.values()))


def _variant(path: Path, name: str, table: dict[str, Any], base: Variant | None) -> Variant:
    inherited, as_written = (base.settings, base.as_written) if base else ({}, {})
    own = dict(table)
    label = str(own.pop("label", name))
    seeds = own.pop("seeds", [1])
    listed = isinstance(seeds, list) and seeds and all(type(seed) is int and seed >= 0 for seed in seeds)
    if not listed or len(set(seeds)) < len(seeds) or "seed" in own:
        raise UserError(f"{path}: {name}: give seeds as a list of different whole numbers, such as seeds = [1, 2, 3].")
    budgets = own.keys() & BUDGETS
    if name == BASE:
        clashing = budgets - {"steps"} if "steps" in own else set()
    else:
        clashing = budgets if "steps" in inherited else set()
    if clashing:
        remedy = "All runs get the base's steps; --minutes fits those to a time."
        raise UserError(f"{path}: {name}: remove {min(clashing)}. {remedy}")
    if budgets:  # a variant's own budget replaces the base's
        inherited = {key: value for key, value in inherited.items() if key not in BUDGETS}
    topic = BASE if name == BASE else next(iter(own), "")
    return Variant(name, label, topic, seeds, inherited | own, as_written | own)
