"""`nmt heads`: what every head attends to over a corpus, and what the model loses without it."""

import logging
import random
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nmt.analysis.attention import attention_maps
from nmt.analysis.roles import BROAD_ENTROPY, PATTERNS, ROLE_LIFT, ROLE_SHARE, profile, rare_among
from nmt.analysis.significance import PAIRED_TEST, resample
from nmt.analysis.tables import Table, markdown_text, signed
from nmt.errors import UserError
from nmt.folder import WEIGHTS, write_json
from nmt.identity import digest
from nmt.progress import bar
from nmt.text.cleaning import clean_source, clean_target
from nmt.translation.data.corpus import ParallelFiles, Part
from nmt.translation.data.folders import arrange, discover
from nmt.translation.model.options import SearchOptions
from nmt.translation.model.prompts import UNDETERMINED
from nmt.translation.project import held_out_file

if TYPE_CHECKING:
    from nmt.translation.inference.engine import Engine

log = logging.getLogger(__name__)

FOLDER, SUMMARY = "heads", "heads.json"
MOST_PAIRS = 20_000  # read to draw the sample from, and to tell which words are rare
MATTERS, STANDARD_ERRORS = 0.01, 3  # without a head that matters, NLL rises by more than both; 0.01 is 1% of perplexity
SPLITS = {"valid": "validation", "public_test": "public test", "train": "training"}  # in order of preference
SENTENCES = 500

# A pair costs a pass through all weights for each head. `standard` comes to 1e9, and t5-small to 9e9.
LARGE = 2e9  # heads times weights
AFFORDABLE, FEWEST_SENTENCES = 3e11, 16  # for a large model's default sample: heads times weights times pairs
TRANSLATED_HEADS = 3  # of a large model: translating costs several times as much as NLL


@dataclass(frozen=True)
class Sample:
    sources: list[list[int]]
    targets: list[list[int]]
    references: list[str]


def analyse_heads(
    engine: "Engine", model: Path, data: Path | None, out: Path, sentences: int | None, encoding: str, exact: bool
) -> dict[str, Any]:
    """`engine` runs the model in the folder `model`, on the eager backend. Unless `exact`, a CPU translates in int8."""
    split, pairs = _read_pairs(model, data, (engine.package.source, engine.package.target), encoding)
    out.mkdir(parents=True, exist_ok=True)
    sources = engine.source.encode([clean_source(source) for source, _ in pairs])
    targets = engine.target.encode([target for _, target in pairs])
    longest = engine.package.max_pieces
    usable = [row for row in range(len(pairs)) if all(0 < len(side[row]) <= longest for side in (sources, targets))]
    if len(usable) < 2:
        raise UserError(f"{data or model}: its {split} set needs at least two pairs of 1 to {longest} pieces a side.")
    count = sum(module.heads for modules in engine.network.attentions().values() for module in modules)
    cost = count * sum(weight.numel() for weight in engine.network.parameters())
    rows = random.Random(0).sample(usable, min(sentences or default_sentences(cost), len(usable)))
    log.info("Switching off %d heads in turn, on %d %s pairs. --sentences sets how many.", count, len(rows), split)
    sample = Sample([sources[i] for i in rows], [targets[i] for i in rows], [pairs[i][1] for i in rows])

    maps = attention_maps(engine, list(zip(sample.sources, sample.targets, strict=True)))
    rare = rare_among(map(engine.source.pieces, sources)), rare_among(map(engine.target.pieces, targets))
    prefixes = len(engine.source_prefix), len(engine.target_prefix)
    heads = profile(bar(maps, "Describing heads", total=len(rows)), *rare, prefixes)
    whole = {"nll": _ablate_for_nll(engine, sample, heads)}
    translated = by_importance(heads)[:TRANSLATED_HEADS] if cost > LARGE else heads
    whole["bleu"] = _ablate_for_bleu(engine, sample, translated, exact)
    summary = {"model": digest(model / WEIGHTS), "split": split, "sentences": len(rows), **whole, "heads": heads}
    write_json(out / SUMMARY, summary)
    (out / SUMMARY).with_suffix(".md").write_text(markdown(summary), encoding="utf-8")
    return summary


def default_sentences(cost: float) -> int:
    return max(FEWEST_SENTENCES, int(AFFORDABLE / cost)) if cost > LARGE else SENTENCES


def by_importance(heads: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(heads, key=lambda head: -head["nll_change"])


def _read_pairs(model: Path, data: Path | None, languages: tuple[str, str], encoding: str) -> tuple[str, list[Any]]:
    parts: dict[str, Part]
    if data:
        if UNDETERMINED in languages:
            raise UserError(f"{data}: the model does not say which of its sides to read. Give --source and --target.")
        parts = arrange(discover(data), *languages)
    else:
        parts, encoding = (
            {"valid": ParallelFiles(*(held_out_file(model, "valid", side) for side in languages))},
            "utf-8",
        )
        if not all(path.exists() for path in parts["valid"].files):
            raise UserError("The model's validation set is not with it. Give --data a folder of parallel text.")
    for split, name in SPLITS.items():
        if split in parts:
            parts[split].check(encoding)
            pairs = [
                (source, clean_target(target)) for _, source, target in islice(parts[split].rows(encoding), MOST_PAIRS)
            ]
            return name, pairs
    raise UserError(f"{data}: no pairs here. Add valid.{languages[0]} and valid.{languages[1]}.")


def _ablate_for_nll(engine: "Engine", sample: Sample, heads: list[dict[str, Any]]) -> float:
    """Add to each head's row what switching it off costs. Returns the whole model's NLL."""
    pieces = sum(len(target) + 1 for target in sample.targets)  # each ends with EOS

    def losses() -> np.ndarray:
        """Each sentence's part of the NLL."""
        return -np.array(engine.log_probabilities(sample.sources, sample.targets)) / pieces

    whole = losses()
    for head in bar(heads, "NLL without each head", unit="head"):
        with _switched_off(engine, head):
            changes = losses() - whole
        rise, error = float(changes.sum()), float(changes.std(ddof=1) * len(changes) ** 0.5)
        head |= {"nll_change": rise, "nll_error": error, "matters": rise > max(MATTERS, STANDARD_ERRORS * error)}
    return float(whole.sum())


def _ablate_for_bleu(engine: "Engine", sample: Sample, heads: list[dict[str, Any]], exact: bool) -> float:
    """The same for greedy BLEU."""
    from nmt.translation.backends.choice import fastest
    from nmt.translation.inference.engine import Engine
    from nmt.translation.scoring import bleu_metric

    def translate() -> list[str]:
        package, hardware = engine.package, engine.hardware
        # A fast backend has its own copy of the weights. On a CPU, making one costs less than it saves.
        backend = None if exact or hardware.device.type != "cpu" else fastest(package, hardware)
        found = Engine(package, hardware, backend).search(sample.sources, SearchOptions(beam=1))
        return engine.target.decode([best.ids for best, *_ in found])

    translations = [translate()]
    for head in bar(heads, "BLEU without each head", unit="head"):
        with _switched_off(engine, head):
            translations.append(translate())
    whole, *ablated = resample(bleu_metric([sample.references]), translations, [sample.references])
    for head, without in zip(heads, ablated, strict=True):
        head |= {"bleu_change": without.score - whole.score, "bleu_p_value": without.p_value(whole)}
    return whole.score


def _switched_off(engine: "Engine", head: dict[str, Any]) -> AbstractContextManager[None]:
    return engine.network.attentions()[head["kind"]][head["layer"] - 1].without_head(head["head"] - 1)


def name(head: dict[str, Any]) -> str:
    return f"{head['kind']} {head['layer']}.{head['head']}"


def role_name(role: str | None) -> str:
    return PATTERNS.get(role, role) if role else "none"


def table(heads: list[dict[str, Any]]) -> Table:
    def cells(head: dict[str, Any]) -> list[str]:
        leaning = head["leaning"]
        return [
            name(head),
            role_name(head["role"]),
            PATTERNS[leaning],
            f"{100 * head[leaning]:.0f} ({100 * head['even'][leaning]:.0f})",
            f"{head['entropy']:.2f}",
            f"{head['distance']:.1f}",
            signed(head["nll_change"], 3),
            signed(head["bleu_change"], 1) if "bleu_change" in head else "",
            f"{head['bleu_p_value']:.3f}" if "bleu_change" in head else "",
            "yes" if head["matters"] else "no",
        ]

    header = ["Head", "Role", "Leans to", "% (even)", "Entropy", "Distance", "NLL off", "BLEU off", "p", "Matters"]
    return Table(header, [list(map(cells, group)) for group in _by_layer(heads)], "lllrrrrrrl")


def shares_table(heads: list[dict[str, Any]]) -> Table:
    shown = [key for key in PATTERNS if any(key in head for head in heads)]
    groups = [
        [[name(head), *(f"{100 * head[key]:.0f}" if key in head else "" for key in shown)] for head in group]
        for group in _by_layer(heads)
    ]
    return Table(["% of weight on", *(PATTERNS[key] for key in shown)], groups, "l" + "r" * len(shown))


def _by_layer(heads: list[dict[str, Any]]) -> Iterable[list[dict[str, Any]]]:
    layers: dict[tuple[str, int], list[dict[str, Any]]] = {}
    for head in heads:
        layers.setdefault((head["kind"], head["layer"]), []).append(head)
    return layers.values()


def legend(summary: dict[str, Any]) -> list[str]:
    translated = sum("bleu_change" in head for head in summary["heads"])
    partial = ""
    if translated < len(summary["heads"]):
        partial = f" BLEU is measured only for the {translated} heads that NLL depends on most."
    return [
        f"Heads are named layer.head and measured on {summary['sentences']:,} {summary['split']} pairs, on which the "
        f"whole model has NLL {summary['nll']:.3f} and greedy BLEU {summary['bleu']:.1f}.",
        "These are the baseline for the changes, and can differ from the run's own scores: this analysis draws its "
        "own sample, and translates without the guards.",
        f"A role takes at least {ROLE_SHARE:.0%} of the weight and {ROLE_LIFT:g} times what even attention would give; "
        f"a broad head has at least {BROAD_ENTROPY:.0%} of even attention's entropy.",
        "Entropy is in bits and distance in pieces (for cross-attention, from the diagonal).",
        f"Off: the change with that head switched off, with p for BLEU by {PAIRED_TEST}.{partial}",
        f"A head matters if NLL rises by over {MATTERS} and {STANDARD_ERRORS} standard errors.",
    ]


def markdown(summary: dict[str, Any]) -> str:
    notes = "\n".join(map(markdown_text, legend(summary)))
    return f"{table(summary['heads']).markdown()}\n{notes}\n\n{shares_table(summary['heads']).markdown()}"
