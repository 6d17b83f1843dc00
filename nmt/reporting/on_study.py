"""What the report says of a study. Variants are recognised by what they change, never by their names."""

from collections import Counter
from collections.abc import Callable

from nmt.analysis.study.noise import SeedNoise
from nmt.analysis.study.summary import EXTRAPOLATED, Row, epoch_seconds, millions, table
from nmt.analysis.tables import Table, signed
from nmt.reporting.answer import Answer, counted, listing, not_run
from nmt.reporting.evidence import Json
from nmt.reporting.on_run import setting_text, shown_settings

BLOCKS = {"encoder_layers", "encoder_heads", "decoder_layers", "decoder_heads", "cross_heads"}
SAME_SPEED = 0.2  # timings that differ by less than this share are not told apart
HARDLY_TRANSLATES = 5  # BLEU
VERDICTS = {
    "better": "better beyond noise",
    "worse": "worse beyond noise",
    "noise": "within noise",
    "unclear": "unclear without more seeds",
}
REMEDY = "It needs a study on this run's data (nmt study)."


def setup(study: Json, run_settings: Json) -> list[str]:
    if not study["settings"]:
        return []
    base, run = shown_settings(study["settings"]), shown_settings(run_settings)
    keys = [key for key in base | run if key != "seed" and base.get(key) != run.get(key)]
    differences = [f"{key} {setting_text(study['settings'][key])}" for key in keys]
    relation = f"differs from the reported model in {listing(differences)}" if differences else "has the same settings"
    about = (
        f"Items 5, 7, 9 and 10 come from a study on the same corpus, which trains models of its own for "
        f"{counted(study['steps'], 'step')} each ({'; '.join(study['hardware'])}) and decodes greedily. "
        f"Its base {relation}."
    )
    reached = _base(study)["mean"]["bleu"]
    if reached < HARDLY_TRANSLATES:
        about += f" It reaches only {reached:.1f} BLEU, so the comparisons of quality say little."
    return [about]


def best(study: Json | None) -> list[str]:
    """For the item on the best parameters."""
    rows = _compared(study["variants"]) if study else []
    if not rows:
        return ["No study compared them with other settings."]
    better = [row for row in _ranked(rows) if row["verdict"] == "better"]
    if better:
        gains = listing(map(_with_change, better))
        return [f"In the study, {gains} beat the base by more than noise; changes were not combined."]
    return [f"In the study, none of {counted(len(rows), 'variant')} was shown to beat the base."]


def hyperparameters(study: Json | None) -> Answer:
    title = "Hyperparameters"
    rows = _select(study, lambda row: not (_changes_blocks(row) or _ties(row) or _other_architecture(row)))
    compared = _compared(rows)
    if not (study and compared):
        return not_run(title, REMEDY)
    text = _by_verdict(compared)
    tally = Counter(row["verdict"] for row in compared)
    brief = ", ".join(f"{tally[verdict]} {verdict}" for verdict in VERDICTS if tally[verdict])
    brief = f"{counted(len(compared), 'variant')}: {brief.replace('noise', 'within noise')}."
    return Answer(title, brief, [" ".join(text + _missing(rows))], table(study, [_base(study), *rows]))


def eight_heads(study: Json | None) -> Answer:
    title = "Eight heads in one layer"
    rows = _select(study, _changes_blocks)
    compared = _compared(rows)
    if not (study and any(_sides_of_eight(study, row) for row in compared)):
        return not_run(title, REMEDY)
    main = max(compared, key=lambda row: _sides_of_eight(study, row))
    base = study["settings"]
    shape = (
        f"The base has {base['encoder_layers']} × {base['encoder_heads']} self-attention heads (blocks × heads) in the "
        f"encoder and {base['decoder_layers']} × {base['decoder_heads']} in the decoder."
    )
    text = [shape, *_against_base(study, main)]
    text += _by_verdict([row for row in compared if row is not main])
    text += _against_control(study, main, compared)
    return Answer(title, _brief(main), [" ".join(text + _missing(rows))], _with_base(study, rows))


def tied(study: Json | None) -> Answer:
    title = "Tying keys and values"
    rows = _compared(_select(study, _ties))
    if not (study and rows):
        return not_run(title, REMEDY)
    return Answer(title, _brief(rows[0]), [" ".join(_against_base(study, rows[0]))], _with_base(study, rows))


def epoch_time(study: Json | None) -> Answer:
    title = "Epoch time against the BiLSTM"
    rows = _compared(_select(study, _other_architecture))
    if not (study and rows):
        return not_run(title, REMEDY)
    base, other = _base(study), rows[0]
    transformer, bilstm = (base, other) if other["changes"]["architecture"] == "bilstm" else (other, base)
    ours, theirs = epoch_seconds(transformer), epoch_seconds(bilstm)
    ratio = bilstm["seconds_per_epoch"] / transformer["seconds_per_epoch"]
    if len({run["hardware"] for run in base["runs"] + other["runs"]}) > 1:
        finding = "they ran on different hardware, so the times cannot be compared"
    elif _times_overlap(base, other):
        finding = "the difference is within the noise of timing"
    else:
        finding = f"the {'Transformer' if ratio > 1 else 'BiLSTM'} is {max(ratio, 1 / ratio):.1f} times as fast"
    text = [f"An epoch takes the Transformer {ours} s and the BiLSTM {theirs} s: {finding}."]
    if base["extrapolated"] or other["extrapolated"]:
        text.append(f"Times marked {EXTRAPOLATED} are extrapolated from timed steps.")
    brief = f"Transformer {ours} s, BiLSTM {theirs} s."
    return Answer(title, brief, [" ".join(text + _against_base(study, other))], _with_base(study, rows))


def _times_overlap(one: Row, other: Row) -> bool:
    ones = [run["seconds_per_epoch"] for run in one["runs"]]
    others = [run["seconds_per_epoch"] for run in other["runs"]]
    slack = 1 + SAME_SPEED
    return min(ones) <= slack * max(others) and min(others) <= slack * max(ones)


def _base(study: Json) -> Row:
    return study["variants"][0]


def _changes_blocks(row: Row) -> bool:
    return bool(row["changes"]) and row["changes"].keys() <= BLOCKS


def _ties(row: Row) -> bool:
    return row["changes"].keys() == {"tie_kv"}


def _other_architecture(row: Row) -> bool:
    return "architecture" in row["changes"]


def _sides_of_eight(study: Json, row: Row) -> int:
    settings = study["settings"] | row["changes"]
    return sum((settings[f"{side}_layers"], settings[f"{side}_heads"]) == (1, 8) for side in ("encoder", "decoder"))


def _select(study: Json | None, wanted: Callable[[Row], bool]) -> list[Row]:
    return [row for row in study["variants"][1:] if wanted(row)] if study else []


def _compared(rows: list[Row]) -> list[Row]:
    return [row for row in rows if "verdict" in row]


def _with_base(study: Json, rows: list[Row]) -> Table:
    return table(study, [row | {"topic": ""} for row in [_base(study), *rows]])


def _missing(rows: list[Row]) -> list[str]:
    missing = [_quoted(row) for row in rows if not row["runs"]]
    return [f"No result: {listing(missing)}."] if missing else []


def _quoted(row: Row) -> str:
    return f"“{row['label']}”"


def _with_change(row: Row) -> str:
    return f"{_quoted(row)} ({signed(row['difference'], 1)})"


def _ranked(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -row["difference"])


def _by_verdict(rows: list[Row]) -> list[str]:
    sentences = []
    for verdict, phrase in VERDICTS.items():
        group = [_with_change(row) for row in _ranked(rows) if row["verdict"] == verdict]
        if group:
            sentences.append(f"{phrase.capitalize()}: {listing(group)}.")
    return sentences


def _outcome(row: Row) -> str:
    return f"{signed(row['difference'], 1)} BLEU, {VERDICTS[row['verdict']]} ({counted(len(row['runs']), 'seed')})"


def _brief(row: Row) -> str:
    if row["changes"].get("tie_kv") is False:  # a study may start from tied weights and untie them
        return f"Untied: {_outcome(row)}."
    return f"{_outcome(row)}."


def _against_base(study: Json, row: Row) -> list[str]:
    base = _base(study)
    scores = f"{row['mean']['bleu']:.1f} against the base's {base['mean']['bleu']:.1f}"
    text = [f"{_quoted(row)} scores {scores}: {_outcome(row)}."]
    if row["verdict"] == "noise" and row["margin"]:
        text.append(f"These seeds cannot resolve less than {row['margin']:.1f} BLEU.")
    share = row["parameters"] / base["parameters"] - 1
    size = f"{abs(share):.1%} {'more' if share > 0 else 'fewer'}" if share else "as many"
    return [*text, f"It has {size} parameters ({millions(row['parameters'])})."]


def _against_control(study: Json, main: Row, rows: list[Row]) -> list[str]:
    """One block of the usual heads tells the effect of the lost block from that of the added heads."""
    depth = {key: value for key, value in main["changes"].items() if key.endswith("_layers")}
    control = next((row for row in rows if row["changes"] == depth and row is not main), None)
    if not (control and study["seed_noise"]):
        return []
    gain = main["mean"]["bleu"] - control["mean"]["bleu"]
    margin = SeedNoise(**study["seed_noise"]).margin(len(main["runs"]), len(control["runs"]))
    size = "more than" if abs(gain) > margin else "within"
    return [f"At equal depth the extra heads are worth {signed(gain, 1)} BLEU, {size} the noise of seeds."]
