"""What the report says of attention: the encoder's layers, and the role of each head."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from nmt.analysis.attention import KINDS, AttentionMap, sentence
from nmt.analysis.fonts import undrawable
from nmt.analysis.heads import by_importance, legend, name, role_name, table
from nmt.analysis.latex import can_set
from nmt.analysis.plots import labels, plot_for_page
from nmt.analysis.roles import BROAD, BROAD_ENTROPY, profile
from nmt.reporting.answer import Answer, counted, listing, not_run
from nmt.reporting.evidence import Json

FIGURE = "encoder_attention.pdf"
TEXT_WIDTH = 6.5  # inches, of the template's page
MOST_LAYERS, MOST_HEADS = 4, 4  # that a page can show with legible labels
ALIKE = 0.1  # layers whose figures differ by less than this share are not told apart
BOXES = "The figure of attention has boxes for characters that no installed font has."
USES = {  # what a head with that role is probably for
    "previous": "track word order",
    "next": "track word order",
    "diagonal": "follow the source in step with the translation",
    "same_word": "put the pieces of a word together",
    "rare": "pick out the rare words",
    "itself": "keep to the current piece",
}


def draw_encoder(example: AttentionMap, out: Path) -> None:
    if "encoder" in example.weights:
        plot_for_page(example, "encoder", *_drawn(example), TEXT_WIDTH, out / FIGURE)


def _drawn(example: AttentionMap) -> tuple[list[int], list[int]]:
    """The layers, from the first to the last, and the heads that fit on a page."""
    layers, heads = example.weights["encoder"].shape[:2]
    spread = np.linspace(0, layers - 1, min(layers, MOST_LAYERS)).round().astype(int)
    return spread.tolist(), list(range(min(heads, MOST_HEADS)))


def encoder_layers(example: AttentionMap, analysis: Json | None, caveat: str) -> Answer:
    title = "Encoder attention across layers"
    if "encoder" not in example.weights:
        return not_run(title, "This model's encoder has no attention.")
    alone = replace(example, weights={"encoder": example.weights["encoder"]})
    heads = analysis["heads"] if analysis else profile([alone], lambda _: False, lambda _: False)
    layers = defaultdict(list)
    for head in heads:
        if head["kind"] == "encoder":
            layers[head["layer"]].append(head)

    scope = counted(analysis["sentences"], "sentence") if analysis else "the sentence below alone"
    text = [f"These figures are measured on {scope}; a lower entropy means sharper attention."]
    means = []
    for layer, own in layers.items():
        means.append({figure: fmean(head[figure] for head in own) for figure in ("entropy", "distance")})
        near = fmean(head["previous"] + head["next"] + head["itself"] for head in own)
        text.append(
            f"Layer {layer} looks {means[-1]['distance']:.1f} pieces away on average, "
            f"with an entropy of {means[-1]['entropy']:.2f} bits and {near:.0%} of its weight within one piece."
        )
    even = layers[1][0]["even"]
    text.append(f"Even attention would give {even['distance']:.1f} pieces and {even['entropy']:.2f} bits.")

    brief = "The encoder has one layer."
    if len(means) > 1:
        focus = _compare(means[-1]["entropy"], means[0]["entropy"], "broader", "about as sharp", "sharper")
        reach = _compare(means[-1]["distance"], means[0]["distance"], "farther", "about as far", "nearer")
        brief = f"Beside layer 1, layer {len(means)} is {focus} and looks {reach}."
    inference, note = _from_layers(means, even), _caption(example)
    if undrawable(labels(example, "encoder")):
        caveat = f"{caveat} {BOXES}".lstrip()
    return Answer(title, brief, [" ".join(text)], figure=FIGURE, note=note, inference=inference, caveat=caveat)


def _from_layers(means: list[Json], even: Json) -> str:
    if all(mean["entropy"] >= BROAD_ENTROPY * even["entropy"] for mean in means):
        return (
            "Every layer spreads its attention almost evenly: the encoder averages the sentence more than it selects."
        )
    if len(means) == 1:
        return "The one layer attends to chosen pieces, not to the sentence as a whole."
    first, last = means[0], means[-1]
    focus = _compare(
        last["entropy"],
        first["entropy"],
        "Attention widens with depth: the last layer blends more of the sentence into each piece than the first",
        "The first and the last layer are about equally selective",
        "Attention narrows with depth: the first layer gathers broader context, and the last is more selective",
    )
    reach = _compare(
        last["distance"],
        first["distance"],
        "Nearer words are combined first, and more distant ones later",
        "Depth does not change how far the encoder looks",
        "Nearby words count for more in the last layer than in the first",
    )
    return f"{focus}. {reach}."


def _caption(example: AttentionMap) -> str:
    text = sentence(example.source)
    opening = f"“{text}”" if can_set(text) else "The labels spell the sentence."
    caption = f"{opening} Each row is one piece's weights, which add up to 1."
    layers, heads = _drawn(example)
    all_layers, all_heads = example.weights["encoder"].shape[:2]
    if (len(layers), len(heads)) != (all_layers, all_heads):
        caption += f" Shown: {len(layers)} of {all_layers} layers, and the first {len(heads)} of {all_heads} heads."
    return caption


def _compare(value: float, other: float, more: str, alike: str, less: str) -> str:
    if abs(value - other) <= ALIKE * max(value, other):
        return alike
    return more if value > other else less


def head_roles(analysis: Json | None, caveat: str) -> Answer:
    title = "What characterises each head"
    if not analysis:
        return not_run(title, "It needs an analysis of this model (nmt heads).")
    heads = analysis["heads"]
    text = []
    for kind, kind_name in KINDS.items():
        if own := [head for head in heads if head["kind"] == kind]:
            text.append(_roles(kind_name, own))
    named = [head for head in heads if head["role"] not in (None, BROAD)]
    needed = by_importance(head for head in heads if head["matters"])
    if needed:
        most = listing(f"{name(head)} (by {head['nll_change']:.3f})" for head in needed[:3])
        text.append(f"Each head was switched off in turn. For {len(needed)} of them NLL clearly rose, most for {most}.")
    else:
        text.append("Each head was switched off in turn, and for none of them did NLL clearly rise.")
    brief = f"{counted(len(heads), 'head')}: {len(named)} with a clear role, {len(needed)} whose removal does harm."
    note, inference = " ".join(legend(analysis)), _from_heads(len(heads), named, needed)
    return Answer(title, brief, [" ".join(text)], table(heads), note=note, inference=inference, caveat=caveat)


def _from_heads(count: int, named: list[Json], needed: list[Json]) -> str:
    uses = list(dict.fromkeys(USES[head["role"]] for head in named if head["role"] in USES))
    if uses:
        text = f"Some heads specialise, and seem to {listing(uses)}."
    else:
        text = "No head can be said to track word order, alignment or rare words."
    if not needed:
        return f"{text} No single head was shown to be needed: the others can stand in for it."
    text += f" The model depends most on a head of its {KINDS[needed[0]['kind']].lower()}."
    if len(needed) < count:
        text += " The heads that it can spare one at a time may stand in for each other, so not all of them could go."
    return text


def _roles(kind: str, heads: list[Json]) -> str:
    by_role = defaultdict(list)
    for head in heads:
        if head["role"]:
            by_role[head["role"]].append(f"{head['layer']}.{head['head']}")
    if not by_role:
        return f"{kind}: no head has a clear role."
    found = "; ".join(f"{role_name(role)} ({', '.join(names)})" for role, names in by_role.items())
    rest = sum(not head["role"] for head in heads)
    if rest:
        found += f"; {counted(rest, 'head')} with no clear role"
    return f"{kind}: {found}."
