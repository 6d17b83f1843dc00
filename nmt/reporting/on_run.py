"""What the report says of the run itself: its data, settings, test scores and learning curve."""

import math
from dataclasses import replace
from pathlib import Path

from nmt.analysis.study.summary import millions
from nmt.analysis.study.translation import HARDLY_TRANSLATES
from nmt.analysis.tables import Table
from nmt.config import as_text
from nmt.progress import duration
from nmt.reporting import on_settings
from nmt.reporting.answer import Answer, counted, listing, not_run
from nmt.reporting.evidence import PRIVATE_TRANSLATIONS, Evidence, Json
from nmt.translation.convert.store import HUB

CURVE = "learning_curve.pdf"
FLAT = 0.01  # a smaller change in NLL, which is 1% of perplexity, is no trend
WIDE_GAP = 0.5  # between training and validation NLL
SAME_SEARCH, SAME_SET = 0.3, 2  # BLEU: smaller differences between two searches, and two sets, are not worth a word
# BLEU on n sentences has a standard error of up to about BLEU_SPREAD / √n, by sacreBLEU's bootstrap.
BLEU_SPREAD, STANDARD_ERRORS = 30, 3
NAMES = {"transformer": "Transformer", "bilstm": "BiLSTM"}
NAMES |= {"adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop", "muon": "Muon"}


def setup(evidence: Evidence) -> str:
    config = evidence.config
    data = config["data"]
    corpus = data["corpus"]
    if data["demonstration"]:
        corpus += " (the demonstration corpus)"
    text = (
        f"Translation from {config['source']} to {config['target']}, trained on {corpus}: "
        f"{counted(data['pairs'], 'pair')}, with {data['valid_pairs']:,} more for validation. "
        f"Hardware: {evidence.results['hardware']}."
    )
    if "valid_before" in evidence.results:
        text += f" The model was fine-tuned from {_model_name(config.get('parent'))}."
    if synthetic := data.get("synthetic"):
        teachers = [_model_name(name) for stage in synthetic["stages"] for name in stage["teachers"]]
        if not all(stage["teachers"] for stage in synthetic["stages"]):
            teachers.append("a model trained on the real pairs")
        makers = listing(dict.fromkeys(teachers))
        text += f" It also learnt from {counted(synthetic['pairs'], 'synthetic pair')}, translated by {makers}."
    return text


def _model_name(name: str | None) -> str:
    """Without the folders of the user's machine."""
    if not name:
        return "another"
    return name if name.startswith(HUB) else Path(name).name


def caveat(evidence: Evidence) -> str:
    """For whatever is concluded from the model, if it has learnt too little for that."""
    reached = evidence.results["valid"]["bleu"]
    if reached >= HARDLY_TRANSLATES:
        return ""
    return f"The model reaches only {reached:.1f} BLEU, and one that translates may be quite unlike it."


def parameters(evidence: Evidence, from_study: str) -> Answer:
    settings, results = evidence.config["settings"], evidence.results
    valid = results["valid"]
    nll_pairs = valid.get("nll_pairs", valid["pairs"])
    sample = f" on {nll_pairs:,} of them" if nll_pairs < valid["pairs"] else ""
    text = (
        f"The reported model has {millions(results['parameters'])} parameters and the settings below. It trained for "
        f"{counted(results['steps'], 'step')} ({results['epochs']:.1f} epochs, {duration(results['train_seconds'])}). "
        f"Validation chose the checkpoint of step {results['best_step']:,}. "
        f"On {counted(valid['pairs'], 'validation pair')} it has greedy BLEU {valid['bleu']:.1f}, "
        f"and{sample} NLL {valid['nll']:.3f} and token accuracy {valid['accuracy']:.1%}."
    )
    words = {key: NAMES.get(as_text(value), as_text(value)) for key, value in settings.items()}
    brief = "{architecture}, width {d_model}, dropout {dropout}, {optimizer} at {learning_rate}.".format_map(words)
    table, note = on_settings.table(settings), on_settings.meanings(settings)
    return Answer("Best parameters", brief, [text], table, note=note, inference=from_study, caveat=caveat(evidence))


def public_test(evidence: Evidence) -> Answer:
    title = "BLEU on the public test set"
    if "public_test" not in evidence.results:
        return not_run(title, "The run was not scored on a public test set.")
    scores = evidence.results["public_test"]["greedy"]
    note = (
        f"sacreBLEU: {scores['signature']}. Bleu_1 to Bleu_4 are nlg-eval's cumulative scores, from 0 to 1, computed "
        "by its definition: words are split at spaces only, so punctuation stays attached, and nothing is smoothed."
    )
    return _test_scores(title, evidence, "public_test", note)


def private_test(evidence: Evidence) -> Answer:
    title = "BLEU on the private test set"
    last_step = []
    if evidence.config.get("settings", {}).get("learn_validation"):
        last_step.append(
            f"The translations in {PRIVATE_TRANSLATIONS} are by a copy of the model that went on to learn the "
            "validation pairs too. Every score in this report is of the model before that step."
        )
    if "private_test" in evidence.results:
        note = f"The references of this set were given. Its translations are in {PRIVATE_TRANSLATIONS}."
        answer = _test_scores(title, evidence, "private_test", note)
        return replace(answer, text=answer.text + last_step)
    if evidence.private_lines is None:
        return not_run(title, "The run translated no private test set.")
    lines = counted(evidence.private_lines, "line")
    text = f"The references are hidden, so there is no score. The translations ({lines}) are in {PRIVATE_TRANSLATIONS}."
    inference = "The validation score of item 1 is the only guide to what they will get."
    if public := evidence.results.get("public_test"):
        expected = public["beam" if evidence.config["decoding"]["beam"] > 1 else "greedy"]["bleu"]
        inference = f"If this set is like the public one, they should score about {expected:.0f} BLEU."
    return Answer(title, f"References hidden; {lines} translated.", [text, *last_step], inference=inference)


def _test_scores(title: str, evidence: Evidence, split: str, note: str) -> Answer:
    greedy = evidence.results[split]["greedy"]
    best = evidence.results[split]["beam"]
    chosen_beam = evidence.config["decoding"]["beam"]
    searches = {"Greedy": greedy, f"Beam {best['beam']}": best}
    rows = [
        [name, f"{each['bleu']:.2f}", f"{each['chrf']:.2f}", *(f"{each[f'bleu_{n}']:.4f}" for n in range(1, 5))]
        for name, each in searches.items()
    ]
    table = Table(["Search", "sacreBLEU", "chrF", *(f"Bleu_{n}" for n in range(1, 5))], [rows], "lrrrrrr")
    text = f"On {counted(best['lines'], 'sentence')}, sacreBLEU is {greedy['bleu']:.2f} with greedy search and "
    text += f"{best['bleu']:.2f} with a beam of {best['beam']}. "
    search = "that beam" if chosen_beam > 1 else "greedy search"
    if "searches" in evidence.results:
        text += f"Validation chose {search} for the translations."
    else:  # as for a pretrained model, which keeps its own
        text += f"The translations use {search}."
    if seen := evidence.config["data"]["overlap"][split]:
        text += f" Training also held {seen:,} of these sentences, which flatters the scores."
    brief = listing(f"{each['bleu']:.2f} ({name.lower()})" for name, each in searches.items())
    inference = _from_scores(greedy["bleu"], best["bleu"], best["lines"], evidence.results["valid"])
    return Answer(title, f"sacreBLEU {brief}.", [text], table, note=note, inference=inference)


def _from_scores(greedy: float, beam: float, lines: int, valid: Json) -> str:
    if max(greedy, beam) < HARDLY_TRANSLATES:
        return "The model does not translate this set yet. It needs more training, or more text of this kind."
    if beam - greedy > SAME_SEARCH:
        search = "Beam search pays: the likeliest next piece does not always lead to the best sentence."
    elif greedy - beam > SAME_SEARCH:
        search = "Beam search does harm here: the sentences that the model finds likelier are not better ones."
    else:
        search = "Beam search makes little difference here."
    return f"{search} {_against_validation(greedy - valid['bleu'], lines, valid['pairs'])}"


def _against_validation(gap: float, lines: int, pairs: int) -> str:
    if abs(gap) <= SAME_SET:
        return "Greedy BLEU is close to validation's, so that score holds on unseen text."
    found = f"Greedy BLEU is {abs(gap):.1f} {'above' if gap > 0 else 'below'} validation's"
    if abs(gap) <= STANDARD_ERRORS * BLEU_SPREAD * math.sqrt(1 / lines + 1 / pairs):
        return f"{found}, which chance can explain between sets of {lines:,} and {pairs:,} sentences."
    return f"{found}, so this set seems the easier one." if gap > 0 else f"{found}, which overstates it for such text."


def curve(evidence: Evidence) -> Answer:
    """The curve follows a sample, so only its changes are quoted: a checkpoint has one validation NLL, in item 1."""
    points = [point for point in evidence.metrics if math.isfinite(point["valid_nll"])]
    first, last = points[0], points[-1]
    lowest = min(points, key=lambda point: point["valid_nll"])
    gap = last["valid_nll"] - last["train_nll"]
    text = []
    if first is not last:
        text.append(
            f"From step {first['step']:,} to step {last['step']:,}, training NLL goes from {first['train_nll']:.2f} "
            f"to {last['train_nll']:.2f}."
        )
    if first is not lowest:
        fall = first["valid_nll"] - lowest["valid_nll"]
        text.append(f"Validation NLL falls by {fall:.2f}, to its lowest at step {lowest['step']:,}.")
    brief, ending, inference = _ending(points, lowest)
    text += [ending, f"It ends {abs(gap):.2f} {'above' if gap > 0 else 'below'} training NLL."]
    if gap > WIDE_GAP:
        inference += (
            " The gap shows that it fits the training pairs much better than new ones, so more data should help."
        )
    note = (
        "NLL is in nats a target piece, without dropout or label smoothing. The curves follow a fixed sample of each "
        "set, so they show the trend; the validation NLL of the reported model is the one in item 1."
    )
    return Answer("Training and validation NLL", brief, [" ".join(text)], figure=CURVE, note=note, inference=inference)


def _ending(points: list[Json], lowest: Json) -> tuple[str, str, str]:
    """How the validation curve ends: for the checklist, as an observation, and what follows from it."""
    last, late = points[-1], points[int(0.8 * (len(points) - 1))]
    if late is last:
        observed = f"Validation NLL was measured only once, at step {last['step']:,}."
        return observed, observed, "One point shows no trend."
    rise, fall = last["valid_nll"] - lowest["valid_nll"], late["valid_nll"] - last["valid_nll"]
    if rise > FLAT:
        brief = f"Validation NLL rises after step {lowest['step']:,}"
        observed = f"After step {lowest['step']:,}, validation NLL rises by {rise:.2f}"
        if last["train_nll"] >= lowest["train_nll"]:
            inference = "Training NLL does not fall either, so training is unstable: a lower learning rate may help."
            return f"{brief}.", f"{observed}.", inference
        inference = "From there on the model learns its training pairs by heart. Stronger regularisation should help."
        return f"{brief}: the model overfits.", f"{observed} while training NLL falls: the model overfits.", inference
    if fall > FLAT:
        observed = f"It is still falling at the end, by {fall:.2f} since step {late['step']:,}."
        inference = "The model does not overfit yet, and a longer run should improve it."
        return "Validation NLL is still falling at the end.", observed, inference
    observed = f"It is flat at the end, since step {late['step']:,}."
    inference = "Training has converged on this schedule, and validation NLL shows no overfitting."
    return "Validation NLL is flat at the end.", observed, inference
