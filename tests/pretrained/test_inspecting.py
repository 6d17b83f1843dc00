"""`nmt attention`, `nmt heads`, --score and --n-best, with models that must be told their languages."""

import json

import numpy as np
import pytest
import torch
import toy
from reference import Reference
from tiny import SOURCES, TARGETS, edit_json

from nmt.analysis.attention import END, AttentionMap
from nmt.analysis.roles import profile

LANGUAGES = ("--source", "en", "--target", "de")


@pytest.mark.parametrize("name", ["marian_multilingual", "nllb", "t5"])
def test_scores_and_attention_are_those_of_transformers(cli, saved, project, name):
    folder, use = saved(name)
    model, reference = ("--model", folder, *LANGUAGES), Reference(folder, use, attn_implementation="eager")
    (project / "given.de").write_text(f"{TARGETS[0]}\n")
    score = cli("translate", *model, "--score", "given.de", stdin=SOURCES[0]).stdout.split()[0]
    ids = torch.tensor(reference.target_ids(TARGETS[0]))
    each = reference.logits(SOURCES[0], TARGETS[0])[0].log_softmax(-1).gather(1, ids[:, None])
    assert float(score) == pytest.approx(each[len(reference.target_ids("")) - 1 :].sum().item(), abs=1e-3)

    rows = cli("translate", *model, "--n-best", 2, "--attention", "maps", stdin=SOURCES[0]).stdout.splitlines()
    assert {row.split("\t")[0] for row in rows} == {"1"}
    ours, source = AttentionMap.load(min((project / "maps").iterdir())), reference.source_ids(SOURCES[0])
    assert ours.source == reference.tokenizer.convert_ids_to_tokens(source)
    with torch.no_grad():
        theirs = reference.model.get_encoder()(torch.tensor([source]), output_attentions=True).attentions
    np.testing.assert_allclose(ours.weights["encoder"], torch.cat(theirs), atol=1e-3)


def test_heads_finds_the_files_of_its_languages_and_writes_outside_the_cache(cli, saved, project):
    toy.write_corpus(project / "data", train=3, held_out=3)
    assert cli("heads", "--model", saved("nllb")[0], *LANGUAGES, "--data", "data").exit_code == 0
    assert len(json.loads((project / "heads" / "heads.json").read_text())["heads"]) == 16


def test_heads_asks_for_what_a_pretrained_model_lacks(cli, copy_of, project):
    folder = copy_of("marian")
    edit_json(folder / "tokenizer_config.json", "source_lang", "target_lang")
    assert "Give --data" in cli("heads", "--model", folder).stderr
    assert "Give --source and --target" in cli("heads", "--model", folder, "--data", "data").stderr


def test_a_prefix_is_a_role_of_its_own_and_the_diagonal_starts_after_it():
    words = ["▁a", "▁b", "▁c", "▁d", END]
    weights = np.eye(9)[[[4, 4, 5, 6, 7, 8], [3] * 6]]
    attention = AttentionMap(["▁put", "▁into", "▁German", ":", *words], ["de", *words], {"cross": weights[None]})
    aligning, resting = profile([attention], lambda _: True, lambda _: True, prefixes=(4, 1))
    assert (aligning["diagonal"], aligning["distance"]) == (1, 0)
    assert (resting["role"], resting["rare"]) == ("prefix", 0)
