"""Attention maps as one HTML page that needs no server and no network."""

from pathlib import Path

import jinja2

from nmt.analysis.attention import KINDS, AttentionMap, label, sentence


def write_page(maps: list[AttentionMap], path: Path) -> None:
    template = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True).get_template(
        "page.html"
    )
    path.write_text(template.render(sentences=[_for_script(each) for each in maps]), encoding="utf-8")


def _for_script(attention: AttentionMap) -> dict[str, object]:
    kinds = []
    for kind, weights in attention.weights.items():
        queries, keys = ([label(piece) for piece in side] for side in attention.axes(kind))
        thousandths = (weights * 1000).round().astype(int).tolist()
        kinds.append({"title": KINDS[kind], "queries": queries, "keys": keys, "weights": thousandths})
    return {"source": sentence(attention.source), "target": sentence(attention.target), "kinds": kinds}
