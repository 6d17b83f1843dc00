"""What the report says of attention: the encoder's layers, and the role of each head."""

from collections import defaultdict
from statistics import fmean

from nmt.analysis.attention import KINDS, AttentionMap, sentence
from nmt.analysis.heads import legend, name, role_name, table
from nmt.analysis.roles import BROAD, profile
from nmt.analysis.tables import signed
from nmt.reporting.answer import Answer, counted, listing, not_run
from nmt.reporting.evidence import Json

FIGURE = "encoder_attention.pdf"
ALIKE = 0.1  # layers whose figures differ by less than this share are not told apart


def encoder_layers(example: AttentionMap, analysis: Json | None) -> Answer:
    title = "Encoder attention across layers"
    if "encoder" not in example.weights:
        return not_run(title, "This model's encoder has no attention.")
    heads = analysis["heads"] if analysis else profile([example], lambda _: False, lambda _: False)
    layers = defaultdict(list)
    for head in heads:
        if head["kind"] == "encoder":
            layers[head["layer"]].append(head)

    scope = counted(analysis["sentences"], "sentence") if analysis else "the sentence below alone"
    text = [f"These figures are measured on {scope}."]
    means = {}
    for layer, own in layers.items():
        means[layer] = {figure: fmean(head[figure] for head in own) for figure in ("entropy", "distance")}
        near = fmean(head["previous"] + head["next"] + head["itself"] for head in own)
        text.append(
            f"Layer {layer} looks {means[layer]['distance']:.1f} pieces away on average, "
            f"with an entropy of {means[layer]['entropy']:.2f} bits and {near:.0%} of its weight within one piece."
        )
    even = layers[1][0]["even"]
    text.append(f"Even attention would give {even['distance']:.1f} pieces and {even['entropy']:.2f} bits.")

    brief = "The encoder has one layer."
    top = len(layers)
    if top > 1:
        focus = _compare(means[top]["entropy"], means[1]["entropy"], "broader", "about as sharp", "sharper")
        reach = _compare(means[top]["distance"], means[1]["distance"], "farther", "about as far", "nearer")
        brief = f"Beside layer 1, layer {top} is {focus} and looks {reach}."
        text.append(brief)
    note = f"“{sentence(example.source)}”, which the model translates as “{sentence(example.target)}”"
    return Answer(title, brief, [" ".join(text)], figure=FIGURE, note=note)


def _compare(value: float, other: float, more: str, alike: str, less: str) -> str:
    if abs(value - other) <= ALIKE * max(value, other):
        return alike
    return more if value > other else less


def head_roles(analysis: Json | None) -> Answer:
    title = "What characterises each head"
    if not analysis:
        return not_run(title, "It needs an analysis of this model (nmt heads).")
    heads = analysis["heads"]
    roles = []
    for kind, kind_name in KINDS.items():
        own = [head for head in heads if head["kind"] == kind]
        if own:
            roles.append(_roles(kind_name, own))
    named = sum(head["role"] not in (None, BROAD) for head in heads)
    needed = sorted((head for head in heads if head["matters"]), key=lambda head: -head["nll_change"])
    cost = "No head matters on its own: switching any one off changes NLL too little."
    if needed:
        most = listing(
            f"{name(head)} ({signed(head['nll_change'], 3)} NLL, {signed(head['bleu_change'], 1)} BLEU)"
            for head in needed[:3]
        )
        cost = f"With each head switched off in turn, the model misses {len(needed)}, most of all {most}."
    brief = f"Of {counted(len(heads), 'head')}, {named} with a clear role; {len(needed)} missed when off."
    return Answer(title, brief, [" ".join([*roles, cost])], table(heads), note=" ".join(legend(analysis)))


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
