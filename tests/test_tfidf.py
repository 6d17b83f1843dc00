import json
import math

import numpy as np
import pytest

import nmt

ROWS = [
    ["water", 9, 2, 0, 8],
    ["current", 5, 7, 8, 17],
    ["electricity", 0, 3, 8, 7],
    ["flow", 5, 4, 6, 14],
    ["swim", 4, 0, 0, 4],
]
CSV = "term,d1,d2,d3,df\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)


@pytest.fixture
def counted(cli, tmp_path):
    def run(text, *options):
        (tmp_path / "counts").write_text(text)
        return cli("tfidf", "--counts", tmp_path / "counts", *options)

    return run


@pytest.mark.parametrize(
    "table",
    [
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace("water,9", "water,9.000000e+00") + "Total,23,16,22,\n",
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in CSV.replace("d1,d2,d3", "a,b,c").splitlines()),
        CSV.replace(",", "   "),
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(CSV.replace("df", "Doc freq").splitlines())),
        CSV.replace("term,", "").replace(",", " "),
        CSV.replace("term,d1,d2,d3,df", ",1,2,3,DF").replace(",0,", ",,"),
        "\ufeffCounts, by hand;;;;\r\n;;;;\r\n" + CSV.replace(",", ";").replace("9", "9,0").replace("\n", ";\r\n"),
        "".join(f'"{line.replace(",", chr(34) + ", " + chr(34))}"\n' for line in CSV.splitlines()),
        "".join(
            f"| {line.replace(',', ' | ')} |\n" for line in CSV.replace("df\n", "df\n-,-:,-:,-:,-:\n").splitlines()
        ),
    ],
)
def test_the_worked_example_however_it_is_typed(counted, table):
    result = json.loads(counted(table, "--documents", 20, "--json").stdout)
    order = np.argsort(result["documents"])
    expected = [[1, 0.4011, 0.0659], [0.4011, 1, 0.8418], [0.0659, 0.8418, 1]]
    np.testing.assert_allclose(np.array(result["cosine"])[order][:, order], expected, atol=5e-5)
    assert result["weights"][order[0]][0] == pytest.approx(math.log10(20 / 8)) and np.shape(result["weights"]) == (3, 5)


@pytest.mark.parametrize("header", ["", "term,1,2\n", ",2019,2020\n"])
def test_without_df_it_comes_from_the_table(counted, header):
    result = json.loads(counted(header + "sun,9,0\nsea,1,2\n", "--json").stdout)
    assert result["terms"] == ["sun", "sea"]
    assert result["weights"] == [[pytest.approx(math.log10(2)), 0], [0, 0]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("9,2", "9,-2", "counts:2: '-2' is not a count"),
        ("5,7", "5,1.000", "counts:3: '1.000' is not a count"),
        ("9,2", "9,x", "counts:2: 'x' is not a count"),
        (CSV, "term,d1,notes\nsun,9,a b\nsea,1,rare\n", "counts:2: 'a b' is not a count, in column 'notes'"),
        (CSV, "term;notes;d1\nsun;;9\nsea;rare;1\n", "counts:3: 'rare' is not a count, in column 'notes'"),
        (CSV, "sun\t9\t2\tseen\nsea\t1\t0\trare\n", "counts:1: 'seen' is not a count, in column 4"),
        ("flow,5,", "flow,", "counts:5: this is not a term and 4 numbers"),
        ("swim", "flow", "counts:6: 'flow' is on line 5 too"),
        ("8,17", "8,21", "'current' has a df of 21, but there are 20 documents"),
        ("8,17", "8,2", "'current' has a df of 2, but is in 3 documents"),
        (CSV, "Just words.", "not a term and counts alone"),
        (CSV, "water 9, 2, 0; 8\nflow 5, 4, 6; 14", "with one separator"),
        (CSV, "water,9,2,O\nflow,5,4,6", "counts:1: 'O' is not a count"),
        (CSV, "Term/Year,2019,2020,2021\nflow,5,4,6", "counts:1: this row could be counts or a header"),
    ],
)
def test_mistakes_in_a_table(counted, old, new, message):
    result = counted(CSV.replace(old, new), "--documents", 20)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_a_line_break_in_a_term_is_a_space(counted):
    assert json.loads(counted('"hot\r\nwater",9,0\nsea,1,2\n', "--json").stdout)["terms"] == ["hot water", "sea"]


def test_text_files_stemming_and_an_empty_document(cli, tmp_path):
    for name, text in {"a": "Swimming, swimming!", "b": "He swims.", "c": ""}.items():
        (tmp_path / name).write_text(text)
    files = [tmp_path / name for name in "abc"]
    plain, stemmed = (json.loads(cli("tfidf", *files, "--json", *more).stdout) for more in ([], ["--stem", "english"]))
    assert plain["terms"] == ["swimming", "he", "swims"] and plain["cosine"][0][1] == 0
    assert stemmed["weights"][0] == pytest.approx([math.log10(3) * math.log10(3 / 2), 0])
    assert stemmed["cosine"][0][1] == pytest.approx(math.log10(1.5) / math.hypot(math.log10(1.5), math.log10(3)))
    assert stemmed["cosine"][2] == [0, 0, 0]
    assert "| swimming | " in cli("tfidf", *files).stdout and "Nearest" in cli("tfidf", *files * 4).stdout
    assert json.loads(cli("tfidf", files[2], "--json").stdout)["cosine"] == [[0]]
    assert "Did you mean 'english'" in cli("tfidf", *files, "--stem", "englisch").stderr


def test_terms_in_any_script():
    assert nmt.TfIdf.from_texts(["Don’t don't 'cafe\u0301' CAFÉ हिन्दी 東京 snake_case"]).terms == [
        "don't",
        "café",
        "हिन्दी",
        "東",
        "京",
        "snake",
        "case",
    ]
