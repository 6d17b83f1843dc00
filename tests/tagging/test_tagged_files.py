import numpy as np
import pytest

import nmt
from nmt.tagging.files import TaggedFile

CONLLU = """# text = Vamos al New York
1\tVamos\tir\tVERB\tv1\tMood=Ind\t0\troot\t_\t_
2-3\tal\t_\t_\t_\t_\t_\t_\t_\t_
2\ta\ta\tADP\tsp\t_\t4\tcase\t_\t_
3\tel\tel\tDET\tda\t_\t4\tdet\t_\t_
3.1\tghost\t_\tNOUN\tnc\t_\t_\t_\t1:obj\t_
4\tNew York\tNew York\tPROPN\tnp\t_\t1\tobl\t_\tSpaceAfter=No


# sent_id = 2
1\t#\t#\tSYM\tf\t_\t0\troot\t_\t_
"""
SENTENCES = [[("Vamos", "VERB"), ("a", "ADP"), ("el", "DET"), ("New York", "PROPN")], [("#", "SYM")]]
TAGSET = {"DET", "NOUN", "VERB"}


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return write


@pytest.mark.parametrize(
    "saved",
    [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", " \n")],
)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CONLLU, SENTENCES),
        ("Vamos\tVERB\na\tADP\nel\tDET\nNew York\tPROPN\n\n#\tSYM\n", SENTENCES),
        ("東京\tNNP\n\u3000\tSYM\n", [[("東京", "NNP"), ("\u3000", "SYM")]]),
        ("# SYM\n1/2 NUM\n\nGo VERB\n", [[("#", "SYM"), ("1/2", "NUM")], [("Go", "VERB")]]),
        ("my/word/X //PUNCT\n\nGo/VERB\n", [[("my/word", "X"), ("/", "PUNCT")], [("Go", "VERB")]]),
    ],
)
def test_each_format_however_it_is_saved(file, text, expected, saved):
    assert nmt.read_tagged(file(saved(text))) == expected


def test_the_other_column_and_another_encoding(file):
    tagged = nmt.read_tagged(file(CONLLU.replace("Vamos", "Vámos"), "cp1252"), column="xpos", encoding="windows-1252")
    assert tagged[0][:2] == [("Vámos", "v1"), ("a", "sp")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONLLU.replace("\tda\t", "\t"), "file:5: CoNLL-U has 10 columns between tabs, and this has 9"),
        (CONLLU.replace("\t", " "), "file:2: CoNLL-U has 10 columns"),
        (CONLLU.replace("\n\n\n", "\n"), "file:9: the id is '1', where 5 is due"),
        (CONLLU.replace("ADP", "_"), "file:4: 'a' has no UPOS tag"),
        ("a\tDET\ndog\tNOUN\nruns\nfast\tADV\n", "file:3: 'runs' is not a word, a tab and a tag"),
        ("a\tDET\tB-NP\ndog\tNOUN\tI-NP\n", "file:1: "),
        ("a/DET dog/NOUN\na/DET cat\n", "file:2: 'cat' is not a word, a slash and a tag"),
        ("a/DET dog/\n", "file:1: 'dog/'"),
        ("A dog runs .\n", "file:1: 'A' is not"),
        ("a/DET\rdog/NOUN\r", "carriage returns"),
        ("The\t_\n", "file:1: 'The' has no tag"),
        ("\n\n", "no tagged word"),
    ],
)
def test_a_malformed_line_is_named(file, text, message):
    with pytest.raises(nmt.UserError, match=message):
        nmt.read_tagged(file(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a  dog\n\nand/or 1/2\n", "a/X dog/X\n\nand/or/X 1/2/X\n"),
        ("TCP/IP\n", "TCP/IP/X\n"),
        ("Hello world\nGood dog\n", "Hello/X world/X\nGood/X dog/X\n"),
        ("Hello\n\nworld\n", "Hello/X\n\nworld/X\n"),
        ("a/DET my/dog/NOUN\n", "a/X my/dog/X\n"),
        ("a/DT dog/NN runs/VBZ\n", "a/X dog/X runs/X\n"),
        ("a\tDET\n#\t_\n\ngo\tVERB\n", "a\tX\n#\tX\n\ngo\tX\n"),
        ("The/at dog/nn\n", "The/X dog/X\n"),
        ("AC/DC\nI/O\nand/or\n", "AC/DC/X\nI/O/X\nand/or/X\n"),
        ("The DT\ndog NN\n", "The X\ndog X\n"),
        ("Am I late\nMay I go\n", "Am/X I/X late/X\nMay/X I/X go/X\n"),
        ("a\ndog\nruns\n\n", "a\tX\ndog\tX\nruns\tX\n\n"),
        ("a DET\ndog NOUN\n", "a X\ndog X\n"),
        ("a\ndog\nruns\n\ngo\n", "a\tX\ndog\tX\nruns\tX\n\ngo\tX\n"),
        (
            CONLLU.replace("ADP", "_"),
            CONLLU.replace("VERB", "X")
            .replace("ADP", "X")
            .replace("DET", "X")
            .replace("PROPN", "X")
            .replace("SYM", "X"),
        ),
    ],
)
def test_only_the_tags_change_when_a_file_is_written_back(file, text, expected):
    source = TaggedFile(file(text), tagset=TAGSET)
    assert [line for each in source for line in source.retagged(each, "X" * len(each.words))] == expected.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "id1\tThe dog runs .\nid2\tA cat sleeps .\n",
        "The DT B-NP\ndog NN I-NP\n",
        "1\tThe\tDET\n2\tdog\tNOUN\n3\truns\tVERB\n",
        "1 A a DET D _ 2 det 2:det X=Y\n2 dog dog NOUN N _ 0 root 0:root X=Y\n",
    ],
)
def test_other_tables_are_neither_cut_down_nor_tagged_cell_by_cell(file, text):
    with pytest.raises(nmt.UserError, match="file:1: "):
        list(TaggedFile(file(text), tagset=TAGSET))


@pytest.mark.parametrize(
    "text",
    [
        "Malcolm X",
        "Malcolm X\nGeneration X\n" * 150,
        "Call IBM\nVisit NASA",
        "Call IBM now\nVisit NASA today",
        "Call\tIBM\nVisit\tNASA",
        "Buy CD\nCheck IN",
        "Hello .\nThanks .",
        "Spare PART",
        "1/2 3/4",
        "and/or his/her\nTCP/IP AC/DC",
        "OS/X",
        "dog NOUN\ncat NOUN\nCall IBM",
    ],
    ids=lambda text: text[:30],
)
def test_plain_text_keeps_every_word(file, text):
    source = TaggedFile(file(text), tagset={*TAGSET, "X", "PART", "."})
    tagged = [line for each in source for line in source.retagged(each, "T" * len(each.words))]
    assert tagged == [" ".join(f"{word}/T" for word in line.split()) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("text", "tagset", "expected"),
    [
        ("dog NOUN", TAGSET, "conll"),
        ("a/DET dog/NOUN " * 10 + "hm/RARE", TAGSET, "slashes"),
        ("a/_ dog/_", TAGSET, "slashes"),
        ("un\td\ncane\tn", set("dnvap"), "conll"),
        ("un/d cane/n nero/a corre/v a/p casa/n", set("dnvap"), "slashes"),
    ],
)
def test_the_tags_of_the_model_are_still_taken_for_tags(file, text, tagset, expected):
    assert TaggedFile(file(text), tagset=tagset).format == expected


def test_indexes_have_no_gaps_and_matrices_are_padded_with_zeros(file):
    terms, tags = {"dog": 0}, {}
    sentences = nmt.read_tagged(file("a/DET dog/NOUN runs/VERB\nruns/NOUN\n"), terms, tags)
    assert (terms, tags) == ({"dog": 0, "a": 1, "runs": 2}, {"DET": 0, "NOUN": 1, "VERB": 2})
    matrices = nmt.build_matrices(sentences, terms, tags)
    assert [each.tolist() for each in matrices] == [[[1, 0, 2], [2, 0, 0]], [[0, 1, 2], [1, 0, 0]], [3, 1]]
    assert all(each.dtype == np.int64 for each in matrices)
    assert [each.tolist() for each in nmt.build_matrices(sentences, terms, tags, 2)] == [
        [[1, 0], [2, 0]],
        [[0, 1], [1, 0]],
        [2, 1],
    ]
    assert nmt.length_mask([2, 0, 3], 4).tolist() == [[1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 0]]
    with pytest.raises(nmt.UserError, match="'a' is not in its index"):
        nmt.build_matrices(sentences, {}, tags)
