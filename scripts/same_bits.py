"""Does int8 translate alike on two machines? Run `write FILE` on the one, and `compare FILE` on the other."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch

import nmt
from nmt.kernels.processor import processors
from nmt.layers.positions import MAX_POSITIONS, sinusoids
from nmt.translation.model import transformer
from nmt.translation.model.package import Manifest
from nmt.translation.project import bundled_model

LINES = [
    "A dog runs across the street.",
    "I don't know where she lives.",
    "Tom paid 25 euros for the book, but he has never read it.",
    "Why is the train late again?",
    "Two children are playing in the garden while their father cooks.",
]
BEAM = 4


def translations(positions: torch.Tensor) -> list[list[tuple[str, float]]]:
    with patch.object(transformer, "sinusoids", return_value=positions):
        translator = nmt.Translator.load(bundled_model(), device="cpu")
    if translator.engine.backend.uses_torch:
        sys.exit("The kernels are not in use here.")
    return [[(choice.text, choice.score) for choice in choices] for choices in translator.n_best(LINES, BEAM)]


def write(file: Path) -> None:
    """With the table of positions, since torch's sines differ between processors in their last bit."""
    positions = sinusoids(MAX_POSITIONS, Manifest.read(bundled_model()).spec.d_model)
    torch.save((positions, translations(positions), processors()[0].vnni), file)


def compare(file: Path) -> None:
    positions, expected, their_vnni = torch.load(file)
    is_exact = bool(their_vnni) == bool(processors()[0].vnni)  # AVX2 rounds its weights more coarsely
    for ours, theirs in zip(translations(positions), expected, strict=True):
        best, _ = ours[0]
        if not (ours == theirs if is_exact else best in dict(theirs)):
            sys.exit(f"They differ:\n{ours}\n{theirs}")
        print(best)
    print("All scores agree to the last bit." if is_exact else "Each is among the other machine's best.")


if __name__ == "__main__":
    {"write": write, "compare": compare}[sys.argv[1]](Path(sys.argv[2]))
