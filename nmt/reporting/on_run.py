"""What the report says of the run itself: its data, settings, test scores and learning curve."""

import math

from nmt.analysis.study.summary import millions
from nmt.analysis.tables import Table, signed
from nmt.progress import duration
from nmt.reporting.answer import Answer, counted, listing, not_run
from nmt.reporting.evidence import PRIVATE_TRANSLATIONS, Evidence, Json

SETTING_COLUMNS = 3  # pairs of a setting and its value, side by side
CURVE = "learning_curve.pdf"
FLAT = 0.01  # a smaller change in NLL, which is 1% of perplexity, is no trend

SHAPE = {
    "transformer": "d_model d_k d_ff encoder_layers decoder_layers encoder_heads decoder_heads cross_heads "
    "tie_kv pre_norm",
    "bilstm": "d_model encoder_layers decoder_layers",
}
RECIPE = (
    "tie_embeddings vocab_size joint_vocab dropout label_smoothing "
    "optimizer learning_rate schedule warmup_steps batch_tokens accumulate clip_norm seed"
)
EXTRAS = "sampled_pieces weight_decay average consistency low_rank"  # shown only when in use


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
        text += " The model was fine-tuned from another."
    return text


def shown_settings(settings: Json) -> dict[str, str]:
    keys = ["architecture", *SHAPE[settings["architecture"]].split(), *RECIPE.split()]
    keys += [key for key in EXTRAS.split() if settings.get(key)]  # an older run may lack one
    return {key: setting_text(settings[key]) for key in keys}


def setting_text(value: object) -> str:
    if value is None:
        return "auto"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def parameters(evidence: Evidence, from_study: list[str]) -> Answer:
    settings = shown_settings(evidence.config["settings"])
    results = evidence.results
    valid = results["valid"]
    text = (
        f"The reported model has {millions(results['parameters'])} parameters and the settings below. It trained for "
        f"{counted(results['steps'], 'step')} ({results['epochs']:.1f} epochs, {duration(results['train_seconds'])}). "
        f"The checkpoint of step {results['best_step']:,} was best on validation, where it has NLL {valid['nll']:.3f}, "
        f"token accuracy {valid['accuracy']:.1%} and greedy BLEU {valid['bleu']:.1f}."
    )
    brief = "{architecture}, width {d_model}, dropout {dropout}, {optimizer} at {learning_rate}."
    brief = brief.format_map(settings).capitalize().replace("Bilstm", "BiLSTM")
    return Answer("Best parameters", brief, [" ".join([text, *from_study])], _settings_table(settings))


def _settings_table(settings: dict[str, str]) -> Table:
    """It is filled column by column."""
    pairs = list(settings.items())
    height = math.ceil(len(pairs) / SETTING_COLUMNS)
    pairs += [("", "")] * (SETTING_COLUMNS * height - len(pairs))
    rows = [[cell for pair in pairs[row::height] for cell in pair] for row in range(height)]
    return Table(["Setting", "Value"] * SETTING_COLUMNS, [rows], "lr" * SETTING_COLUMNS)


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
    if "private_test" in evidence.results:
        note = f"The references of this set were given. Its translations are in {PRIVATE_TRANSLATIONS}."
        return _test_scores(title, evidence, "private_test", note)
    if evidence.private_lines is None:
        return not_run(title, "The run translated no private test set.")
    lines = counted(evidence.private_lines, "line")
    text = f"The references are hidden, so there is no score. The translations ({lines}) are in {PRIVATE_TRANSLATIONS}."
    return Answer(title, f"References hidden; {lines} translated.", [text])


def _test_scores(title: str, evidence: Evidence, split: str, note: str) -> Answer:
    greedy = evidence.results[split]["greedy"]
    best = evidence.results[split]["beam"]
    chosen_beam = evidence.config["decoding"]["beam"]
    searches = {"Greedy": greedy, f"Beam {best['beam']}": best}
    rows = [
        [name, f"{each['bleu']:.2f}", f"{each['chrf']:.2f}", *(f"{each[f'bleu_{n}']:.4f}" for n in range(1, 5))]
        for name, each in searches.items()
    ]
    header = ["Search", "sacreBLEU", "chrF", *(f"Bleu_{n}" for n in range(1, 5))]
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
    return Answer(title, f"sacreBLEU {brief}.", [text], Table(header, [rows], "lrrrrrr"), note=note)


def curve(evidence: Evidence) -> Answer:
    points = [point for point in evidence.metrics if math.isfinite(point["valid_nll"])]
    first, last = points[0], points[-1]
    lowest = min(points, key=lambda point: point["valid_nll"])
    reached = f"lowest, {lowest['valid_nll']:.3f}, at step {lowest['step']:,}"
    text = f"Validation NLL is {first['valid_nll']:.3f} at step {first['step']:,} and {reached}."
    rise = last["valid_nll"] - lowest["valid_nll"]
    gap = last["valid_nll"] - last["train_nll"]
    late = points[int(0.8 * (len(points) - 1))]
    if rise > FLAT:
        text += f" It then rises to {last['valid_nll']:.3f}"
        if last["train_nll"] < lowest["train_nll"]:
            text += " while training NLL goes on falling: the model overfits"
        text += "."
    elif late is not last:
        change = last["valid_nll"] - late["valid_nll"]
        trend = "It is still falling at the end" if -change > FLAT else "It is flat at the end"
        text += f" {trend} ({signed(change, 3)} since step {late['step']:,})."
    text += f" Training NLL ends at {last['train_nll']:.3f}, {abs(gap):.3f} {'below' if gap > 0 else 'above'} it."
    note = "NLL is in nats a target piece, without dropout or label smoothing, on a fixed sample of each set."
    return Answer("Training and validation NLL", f"Validation NLL is {reached}.", [text], figure=CURVE, note=note)
