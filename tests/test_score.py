import json
import math
import shutil
import subprocess
import sys

import pytest
import sacrebleu
import toy
from corpora import make_pairs

import nmt
from nmt.translation import scoring

REFERENCES = [target for _, target in make_pairs(40)]
HYPOTHESES = [line.replace("Hund", "Wolf").replace("heute ", "") for line in REFERENCES]


@pytest.fixture
def score(cli, tmp_path):
    def run(*texts, options=("--json",)):
        paths = [tmp_path / f"{number}.de" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else "".join(f"{line}\n" for line in text).encode())
        return cli("score", *map(str, paths), *options)

    return run


def test_bleu_and_chrf_are_sacrebleus_for_several_references(score):
    others = [line.replace("Hund", "Wolf") for line in REFERENCES]
    scores = json.loads(score(HYPOTHESES, REFERENCES, others).stdout)
    assert scores["bleu"] == sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCES, others]).score
    assert scores["chrf"] == sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCES, others]).score
    assert scores["signature"].startswith("nrefs:2|case:mixed|eff:no|tok:13a|smooth:exp")
    assert scoring.bleu(HYPOTHESES, REFERENCES) == scoring.score(HYPOTHESES, [REFERENCES])["bleu"] < scores["bleu"]


def test_cumulative_bleu_splits_at_spaces_only(score):
    scores = json.loads(score(["a b c d e."], ["a b c d e f."]).stdout)
    precisions, brevity = [4 / 5, 3 / 4, 2 / 3, 1 / 2], math.exp(1 - 6 / 5)
    for n in range(1, 5):
        assert scores[f"bleu_{n}"] == pytest.approx(brevity * math.prod(precisions[:n]) ** (1 / n))


def test_the_table_has_every_score_and_says_why_they_differ(score):
    result = score(REFERENCES, REFERENCES, options=())
    rows = [line.split()[:2] for line in result.stdout.splitlines()]
    assert rows[:6] == [["BLEU", "100.00"], ["chrF", "100.00"], *([f"Bleu_{n}", "1.000000"] for n in range(1, 5))]
    assert "splits only at spaces" in result.stdout
    assert result.stderr == ""


def test_how_a_file_is_saved_changes_nothing(score):
    saved = "\r\n".join(line.replace(" ", "\u2028", 1) for line in REFERENCES).encode("utf-16")
    assert score(HYPOTHESES, saved).stdout == score(HYPOTHESES, REFERENCES).stdout
    assert score(HYPOTHESES, [*REFERENCES, "", " "]).stdout == score(HYPOTHESES, REFERENCES).stdout
    latin = "\n".join(REFERENCES).encode("cp1252")
    assert json.loads(score(latin, latin, options=("--json", "--encoding", "cp1252")).stdout)["chrf"] == 100


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (HYPOTHESES[:39], REFERENCES, "0.de has 39 lines but {}/1.de has 40 lines."),
        ([*HYPOTHESES[1:], ""], [*REFERENCES, ""], "0.de has 40 lines but {}/1.de has 41 lines."),
        (["a", "b"], "a\nü\n".encode("cp1252"), "1.de:2: this is not utf-8 text"),
        ([], [], "1.de: there is no text in it"),
    ],
    ids=["short", "blank line", "encoding", "empty"],
)
def test_mistakes_are_one_line(score, tmp_path, hypotheses, references, message):
    result = score(hypotheses, references)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message.format(tmp_path) in result.stderr


@pytest.mark.parametrize(
    ("change", "habit"),
    [
        (lambda line: line.replace(".", " ."), "tokenised"),
        (lambda line: line.replace('"', "&quot;"), "escaped"),
        (lambda line: line.replace("Also", "Al@@ so"), "cut into subwords"),
        (str.lower, "lower-cased"),
    ],
)
def test_different_tokenisation_is_a_warning(change, habit, caplog):
    plain = [line.replace("Hund", '"Hund"') for line in REFERENCES]
    changed = [*map(change, plain)]
    scoring.score(changed, [changed])
    assert not caplog.records
    scoring.score(plain, [changed])
    scoring.score(changed, [plain])
    assert len(caplog.records) == 2
    assert caplog.messages[0].startswith(f"The references are {habit}")
    assert caplog.messages[1].startswith(f"The translations are {habit}")


def test_references_are_scored_as_written_with_a_warning_about_decomposed_accents(caplog):
    assert scoring.score(["sehr grün"], [["sehr gru\u0308n"]])["bleu_1"] == pytest.approx(0.5)
    assert "Only the references have decomposed accents" in caplog.text


def test_blank_translations_score_zero_and_chinese_is_split_into_characters():
    assert scoring.score(["", ""], [REFERENCES[:2]])["bleu_1"] == 0
    scores = scoring.score(["我们今天看见一只狗。"], [["我们今天看见一只猫。"]])
    assert "tok:zh" in scores["signature"]
    assert scores["bleu"] == pytest.approx(100 * (9 / 10 * 7 / 9 * 6 / 8 * 5 / 7) ** 0.25)


def test_scoring_standard_input_never_loads_torch(tmp_path):
    (tmp_path / "reference").write_text("one two three four\n")
    command = [sys.executable, "-X", "importtime", "-m", "nmt", "score", "-", tmp_path / "reference"]
    result = subprocess.run(command, input="one two three four\n", capture_output=True, text=True, check=True)
    assert result.stdout.split()[:2] == ["BLEU", "100.00"]
    assert " torch" not in result.stderr


def test_the_other_measures_name_their_package_when_it_is_missing(score, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap.cider.cider", None)
    result = score(HYPOTHESES, REFERENCES, options=("--all",))
    assert (result.exit_code, "pip install pycocoevalcap" in result.stderr) == (2, True)


def test_the_measures_agree_with_the_code_that_nlg_eval_uses(score, monkeypatch):
    coco = pytest.importorskip("pycocoevalcap.bleu.bleu", reason="needs the extra `metrics`")
    monkeypatch.setattr(shutil, "which", lambda _: None)  # METEOR takes seconds to start
    scores = json.loads(score(HYPOTHESES, REFERENCES, options=("--all", "--json")).stdout)
    by_line = [{number: [line] for number, line in enumerate(lines)} for lines in (REFERENCES, HYPOTHESES)]
    assert [scores[f"bleu_{n}"] for n in range(1, 5)] == pytest.approx(coco.Bleu(4).compute_score(*by_line)[0])
    tiny = scoring.caption_scores(["a b c d", "e f g h"], [["a b x d", "e f g h"]])
    assert tiny == pytest.approx({"rouge_l": (3 / 4 + 1) / 2, "cider": (10 * (3 / 4 + 1 / 3) / 4 + 10) / 2})


def test_scoring_in_parts_gives_sacrebleus_own_scores():
    pairs = toy.pairs(450)
    hypotheses, references = [f"{de} {en[:9]}" for en, de in pairs], [[de for _, de in pairs], [en for en, _ in pairs]]
    scores = nmt.score(hypotheses, references)
    assert scores["bleu"] == sacrebleu.corpus_bleu(hypotheses, references).score > 0
    assert scores["chrf"] == sacrebleu.corpus_chrf(hypotheses, references).score


@pytest.mark.parametrize(
    "line",
    [
        "แมวของฉันชอบนอนบนเก้าอี้ทุกวัน",
        "ແມວຂອງຂ້ອຍມັກນອນຢູ່ເທິງຕັ່ງທຸກມື້",
        "ឆ្មារបស់ខ្ញុំចូលចិត្តដេកលើកៅអី",
        "ကျွန်တော့်ကြောင်သည်ထိုင်ခုံပေါ်တွင်အိပ်သည်",
        "うちのねこはまいにちいすのうえでねむります",
        "コンピューターノキーボードガコワレマシタ",
        "私の猫は毎日いすの上でねむっています",
    ],
)
def test_bleu_fits_a_script_without_spaces(line):
    assert scoring.bleu([line], [line]) == scoring.score([line], [[line]])["bleu"] == pytest.approx(100)
    assert 60 < scoring.bleu([line[:8] + line[9:]], [line]) < 95
    assert scoring.bleu([line[::-1]], [line]) < 20


@pytest.mark.parametrize(
    ("line", "tokeniser"),
    [("我的猫每天都喜欢在椅子上睡觉，名字叫の。", "zh"), ("In Thai, a cat is called แมว, they say.", "13a")],
)
def test_a_few_letters_of_another_script_do_not_change_the_tokeniser(line, tokeniser):
    assert f"tok:{tokeniser}|" in scoring.score([line], [[line]])["signature"]


def test_with_several_references_it_says_which_file_is_what(score, tmp_path):
    result = score(HYPOTHESES, HYPOTHESES, REFERENCES)
    assert f"0.de as the translation, against {tmp_path / '1.de'} and {tmp_path / '2.de'} as its" in result.stderr
