"""The decode suite's pretrained models. CTranslate2 gets them from its own converter, not from our export."""

import json
import shutil
from pathlib import Path

from benchmarks.suite import Setup
from nmt.translation.convert.store import HUB, package_folder
from nmt.translation.model.package import Package

OPUS_MT_SIZED, OPUS_MT_IDS = Path("opus-mt-sized"), 58_101
PRETRAINED = (Path("hf:google-t5/t5-small"), Path("hf:google-t5/t5-base"), OPUS_MT_SIZED)


def opus_mt_sized(setup: Setup) -> Path:
    """t5-small has the layers' sizes of opus-mt-en-de. This adds ids that it never writes, until it has as many."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    original, folder = _checkpoint(PRETRAINED[0]), setup.work / OPUS_MT_SIZED
    model = AutoModelForSeq2SeqLM.from_pretrained(original)
    own = model.config.vocab_size
    table = model.resize_token_embeddings(OPUS_MT_IDS, mean_resizing=False).weight
    with torch.no_grad():
        table[own:] = table[own - 1]
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(original).save_pretrained(folder)
    shutil.copy(original / "spiece.model", folder)
    return folder


def convert_for_peer(model: Path, out: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    checkpoint = _checkpoint(model)
    TransformersConverter(str(checkpoint)).convert(str(out), quantization="int8")
    for name in ("source.spm", "target.spm"):
        shutil.copy(checkpoint / name if (checkpoint / name).exists() else checkpoint / "spiece.model", out / name)
    package, pieces = Package.load(package_folder(model)), json.loads((out / "shared_vocabulary.json").read_bytes())
    around = [pieces[piece] for piece in package.prefixes[0]], [pieces[package.spec.eos_id]]
    (out / "around.json").write_text(json.dumps(around))


def _checkpoint(model: Path) -> Path:
    from huggingface_hub import snapshot_download

    if not str(model).startswith(HUB):
        return model
    files = ["*.json", "*.spm", "spiece.model", "model.safetensors"]
    return Path(snapshot_download(model.as_posix().removeprefix(HUB), allow_patterns=files))
