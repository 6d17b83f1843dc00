"""Trains a study's runs one after another. Everything finished is on disk, so it can stop and go on at any point."""

import logging
import math
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from nmt.analysis.study import budget
from nmt.analysis.study.design import Design, Variant
from nmt.analysis.study.subject import Subject
from nmt.analysis.study.summary import Outcome, summarise, write_summary
from nmt.config import as_text
from nmt.errors import UserError
from nmt.folder import locked, read_json, write_json

log = logging.getLogger(__name__)

PLAN = "plan.json"


@dataclass(frozen=True)
class Run:
    name: str
    settings: dict[str, Any]  # as the study file gives them
    resolved: dict[str, Any]


class Study:
    def __init__(self, design: Design, subject: Subject, folder: Path) -> None:
        self.design = design
        self.subject = subject
        self.folder = folder
        self.runs = self._list_runs()
        self.altered = self._altered_by_overrides()
        self.plan: dict[str, Any] = {}

    def run(self, command: str, minutes: float | None = None, keep_weights: bool = False) -> dict[str, Any]:
        """Train what is missing, starting nothing that would end after `minutes`. Returns the summary."""
        deadline = time.monotonic() + 60 * (minutes or math.inf)
        if minutes and "steps" not in self.design.base.settings:
            raise UserError(f"{self.design.path}: --minutes fits the base's steps, and it has none. Add --set steps=N.")
        if not (self.folder / PLAN).exists() and any(self.folder.glob("[!.]*")):
            raise UserError(f"{self.folder}: holds files that are not a study's. Choose another --out.")
        for variant in self.design.variants:
            if variant.name in self.altered:
                log.warning("With --set, “%s” has %s.", variant.label, self.altered[variant.name])
        with locked(self.folder):
            self._make_plan(command, minutes, deadline)
            waiting = [run for run in self._in_order() if not self._finished(run)]
            began = time.monotonic()
            for number, run in enumerate(waiting):
                now = time.monotonic()
                if number and now + (now - began) / number > deadline:
                    log.warning("Out of time, with %d runs left. The same command goes on.", len(waiting) - number)
                    break
                log.info("Run %d of %d: %s", number + 1, len(waiting), run.name)
                self._train(run, keep_weights)
                self._write_tables(test=False)
            return self._write_tables(test=True)

    def tabulate(self) -> dict[str, Any]:
        """The tables from the finished runs alone: this needs neither the corpus nor the weights."""
        if not (self.folder / PLAN).exists():
            raise UserError(f"{self.folder}: no study here. Give its folder as --out.")
        with locked(self.folder):
            self._follow(read_json(self.folder / PLAN))
            return self._write_tables(test=True)

    def _list_runs(self) -> dict[tuple[str, int], Run]:
        """By variant and seed. Variants that come to the same settings share their runs."""
        runs: dict[tuple[str, int], Run] = {}
        for variant in self.design.variants:
            for seed in variant.seeds:
                settings = variant.settings | {"seed": seed}
                try:
                    run = Run(f"{variant.name}-seed{seed}", settings, self.subject.resolve(settings))
                except UserError as error:
                    raise UserError(f"{self.design.path}: {variant.name}: {error}") from None
                runs[variant.name, seed] = next((old for old in runs.values() if old.resolved == run.resolved), run)
        return runs

    def _altered_by_overrides(self) -> dict[str, str]:
        """For each variant that --set has made into another comparison than the file's, what it now compares."""

        def contrast(base: dict[str, Any], own: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
            base, own = self.subject.resolve(base), self.subject.resolve(own)
            return {key: (value, base.get(key)) for key, value in own.items() if value != base.get(key)}

        base, altered = self.design.base, {}
        for variant in self.design.variants[1:]:
            now = contrast(base.settings, variant.settings)
            with suppress(UserError):  # --set may be what mends the file
                if now != contrast(base.as_written, variant.as_written):
                    said = [f"{key} {as_text(own)} (base {as_text(other)})" for key, (own, other) in now.items()]
                    altered[variant.name] = ", ".join(said) or "the base's settings"
        return altered

    def _in_order(self) -> list[Run]:
        """Every variant's first seed before any second one, so that a study cut short still has every row."""
        runs = []
        for seeds in zip_longest(*(variant.seeds for variant in self.design.variants)):
            for variant, seed in zip(self.design.variants, seeds, strict=True):
                if seed is not None:
                    runs.append(self.runs[variant.name, seed])
        return list({run.name: run for run in runs}.values())

    def _make_plan(self, command: str, minutes: float | None, deadline: float) -> None:
        path = self.folder / PLAN
        fingerprint = self.subject.fingerprint()
        plan = read_json(path) if path.exists() else {}
        if "data" not in plan:
            write_json(path, {})  # claims the folder, should preparing the data be cut short
            plan = {"command": command, "data": self.subject.prepare(self.design.base.settings, self.folder)}
            plan["data"]["fingerprint"] = fingerprint
            if minutes:
                base = self.design.base.settings
                count = len(self._in_order())
                plan["fitted"] = budget.fit(self.subject, base, self.folder, count, minutes, deadline)
            write_json(path, plan)
        elif plan["data"]["fingerprint"] != fingerprint:
            raise UserError(f"{self.folder}: this study began on other data. Choose another --out.")
        elif minutes:
            log.info("Going on with the steps that this study began with; another --out would fit them afresh.")
        self._follow(plan)

    def _follow(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        if "fitted" in plan:
            self.design = self.design.fitted(**plan["fitted"])
            self.runs = self._list_runs()

    def _train(self, run: Run, keep_weights: bool) -> None:
        folder = self.folder / "runs" / run.name
        record = self._record(run)
        folder.parent.mkdir(exist_ok=True)
        asked = self._recorded(run).get("asked")
        if not asked or run.resolved | asked != run.resolved:  # a setting newer than the record is no change
            shutil.rmtree(folder, ignore_errors=True)  # never finished, and the study file has changed since
        write_json(record, {"asked": run.resolved})
        try:
            result = self.subject.train(run.settings, self.folder, folder)
        except UserError as error:  # one variant that diverges must not cost the night's other runs
            log.warning("%s failed: %s", run.name, error)
            write_json(record, {"asked": run.resolved, "failed": True})
            return
        write_json(record, {"asked": run.resolved, "result": result})
        if not keep_weights:
            for path in [*folder.glob("*.safetensors"), *folder.glob("*.spm")]:
                path.unlink()

    def _record(self, run: Run) -> Path:
        return self.folder / "runs" / f"{run.name}.json"

    def _recorded(self, run: Run) -> dict[str, Any]:
        return read_json(self._record(run)) if self._record(run).exists() else {}

    def _finished(self, run: Run) -> dict[str, Any] | None:
        record = self._recorded(run)
        if "result" not in record:
            return None
        for key, then in record["asked"].items():
            now = run.resolved.get(key, then)
            if now != then:
                raise UserError(
                    f"{self.folder}: {run.name} was trained with {key} = {then!r}, not {now!r}. "
                    "Put that back, or choose another --out."
                )
        return record["result"]

    def _outcome(self, variant: Variant) -> Outcome:
        base, own = (self.runs[each.name, each.seeds[0]].resolved for each in (self.design.base, variant))
        changes = {key: value for key, value in own.items() if value != base[key] and key != "seed"}
        altered = self.altered.get(variant.name)
        if not changes:
            variant = self.design.base  # with all its seeds
        runs = {seed: self.runs[variant.name, seed] for seed in variant.seeds}
        results = {seed: result for seed, run in runs.items() if (result := self._finished(run))}
        failed = [seed for seed, run in runs.items() if self._recorded(run).get("failed")]
        folders = [self.folder / "runs" / runs[seed].name for seed in results]
        return Outcome(changes, results, failed, folders, altered)

    def _write_tables(self, test: bool) -> dict[str, Any]:
        outcomes = [self._outcome(variant) for variant in self.design.variants]
        summary = summarise(self.design, outcomes, self.subject, test)
        summary = {"command": self.plan.get("command"), "data": self.plan.get("data"), **summary}
        write_summary(summary, self.folder)
        return summary
