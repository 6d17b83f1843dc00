"""Parts of the quality suite: what synthetic pairs add to the same model, given the same number of updates."""

from collections.abc import Iterator

import nmt
from benchmarks.job import open_corpus, pairs
from benchmarks.quality_material import corpus_folder, public_bleu, read_pairs, shuffled
from benchmarks.rows import Row
from benchmarks.suite import Setup
from nmt.text.lines import write_lines

REAL_PAIRS, MONOLINGUAL_STEPS = 10_000, 1500
DROPOUT_ALONE = 0.2  # the pairs alone are seen 16 times, and with the preset's own they lose 1.7 validation BLEU
TEACHER, STUDENT_STEPS = "hf:google-t5/t5-base", 8000
POOLED = ("tatoeba", "europarl", "bcontrast", "geneval")  # beside the --data folder, as wmt is


def monolingual(setup: Setup) -> Iterator[Row]:
    """Some of the corpus's pairs, and the targets of the others as monolingual text."""
    corpus, work = open_corpus(setup.data), setup.work / "monolingual"
    mixed = shuffled(list(pairs(corpus, "train")))
    held_out = {split: list(pairs(corpus, split)) for split in ("valid", "public_test")}
    data = corpus_folder(work / "data", train=mixed[:REAL_PAIRS], **held_out)
    write_lines(work / "others.de", (target for _, target in mixed[REAL_PAIRS:]))

    steps = max(1, round(MONOLINGUAL_STEPS * setup.scale))
    alone = nmt.train(data, preset="small", steps=steps, out=work / "alone", dropout=DROPOUT_ALONE)
    helped = nmt.train(data, preset="small", steps=steps, out=work / "helped", monolingual=work / "others.de")
    yield Row(
        f"test2016, from {REAL_PAIRS:,} real pairs", "BLEU", public_bleu(helped), public_bleu(alone), "the pairs alone"
    )


def student(setup: Setup) -> Iterator[Row]:
    """The teacher's German in place of the corpora's own. --model names another teacher, and --scale cuts the text."""
    shared, work = setup.data.parent, setup.work / "student"
    sets = {
        "train": shuffled([pair for name in POOLED for pair in read_pairs(shared / name / "train")]),
        "valid": read_pairs(shared / "wmt" / "newstest2013"),
        "public_test": read_pairs(shared / "wmt" / "newstest2014"),
    }
    data = corpus_folder(
        work / "data", **{name: each[: 20 + round(len(each) * setup.scale)] for name, each in sets.items()}
    )

    steps, teacher = max(1, round(STUDENT_STEPS * setup.scale)), setup.models or TEACHER
    taught = nmt.train(
        data, preset="small", steps=steps, out=work / "student", teacher=teacher, teacher_beam=1, keep_real=False
    )
    plain = nmt.train(data, preset="small", steps=steps, out=work / "plain")
    yield Row("newstest2014, a student", "BLEU", public_bleu(taught), public_bleu(plain), "the corpora's own German")
