"""Tiny checkpoints of every family with random weights, saved by `transformers` or laid out as its version 4 did."""

import io
import json
from functools import cache
from typing import NamedTuple

import torch
import toy
import transformers
from safetensors.torch import load_file, save_file
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

ENGLISH, GERMAN = map(list, zip(*toy.pairs(300), strict=True))
PREFIX = "translate English to German: "
# Characters that have no piece, or that SentencePiece normalises, and more pieces than T5 has distances.
SOURCES = [*ENGLISH[:4], "The ﬁsh  sees 3 Ωmega-cats, naïvely!", " ".join(ENGLISH[4:8])]
TARGETS = [*GERMAN[:4], "Der Fisch ruft 3 Ωmega-Kater!", " ".join(GERMAN[4:8])]

NLLB_LANGUAGES = ["arb_Arab", "arb_Latn", "deu_Latn", "eng_Latn", "nno_Latn", "nob_Latn", "zho_Hans", "zho_Hant"]

BART = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 1, "scale_embedding": True}
BART |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_heads": 3, "num_layers": 2, "num_decoder_layers": 1}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12, "decoder_start_token_id": 0}


class Use(NamedTuple):
    """The same request to both programs."""

    source: str | None = None  # ours
    target: str | None = None
    prefix: str = ""  # theirs
    languages: dict = {}  # noqa: RUF012


@cache
def subwords(side, **options):
    lines = {"source": ENGLISH, "target": GERMAN, "both": [*ENGLISH, *GERMAN, PREFIX, "French Romanian"]}[side]
    model = io.BytesIO()
    settings = {"vocab_size": 90, "hard_vocab_limit": False, "character_coverage": 1, "minloglevel": 2} | options
    SentencePieceTrainer.Train(sentence_iterator=iter(lines), model_writer=model, num_threads=1, **settings)
    return model.getvalue()


def pieces(model):
    """Without the special ones, and in another order than SentencePiece's."""
    processor = SentencePieceProcessor(model_proto=model)
    return sorted(processor.IdToPiece(id_) for id_ in range(3, len(processor)))


def write_ids(path, *tokens):
    ids = {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}
    path.write_text(json.dumps(ids))
    return len(ids)


def edit_json(path, *dropped, **changes):
    content = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in content.items() if key not in dropped}))


def edit_weights(folder, edit):
    path = folder / "model.safetensors"
    save_file({name: tensor.clone() for name, tensor in edit(load_file(path)).items()}, path, {"format": "pt"})


def randomised(kind, config):
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = kind(config)
        for name, weight in model.state_dict().items():
            if "embed_positions" not in name:
                weight.normal_(std=weight.size(1) ** -0.5 if weight.dim() == 2 else 0.2)
                weight += name.endswith("norm.weight")
                weight *= 0.3 if name.endswith(".q.weight") else 1  # T5 does not scale its scores
    return model.eval()


def save_marian(folder, stated=("en", "de"), tokens=(), separate=False, dtype=torch.float32, saving=None, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(subwords(side))
    source, target = pieces(subwords("source")), pieces(subwords("target"))
    files = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")]
    if separate:  # the padding has one id on both sides
        size = write_ids(folder / "vocab.json", "</s>", "<unk>", "<pad>", *source)
        target_size = write_ids(folder / "target_vocab.json", "</s>", "<unk>", "<pad>", *target, "▁mehr")
        changes |= {"share_encoder_decoder_embeddings": False, "decoder_vocab_size": target_size}
        files.append(str(folder / "target_vocab.json"))
    else:
        marks = [f">>{token}<<" for token in tokens]
        size = write_ids(folder / "vocab.json", "</s>", "<unk>", *marks, *source, *target, "<pad>")
    transformers.MarianTokenizer(*files, separate_vocabs=separate).save_pretrained(folder)
    edit_json(folder / "tokenizer_config.json", source_lang=stated[0], target_lang=stated[1])

    pad = 2 if separate else size - 1
    ids = {"vocab_size": size, "pad_token_id": pad, "decoder_start_token_id": pad, "activation_function": "swish"}
    model = randomised(transformers.MarianMTModel, transformers.MarianConfig(**BART | ids | changes))
    model.to(dtype).save_pretrained(folder, **saving or {})
    return model


def marian(folder):
    save_marian(folder)
    return Use()


def marian_multilingual(folder):
    save_marian(folder, ("eng", "gmw"), ["nld", "deu", "ltz"])
    return Use("en", "de", prefix=">>deu<< ")


def marian_separate_vocabularies(folder):
    save_marian(folder, separate=True)
    return Use()


def marian_untied(folder):
    save_marian(folder, tie_word_embeddings=False)
    return Use()


def marian_big(folder):
    save_marian(folder, dtype=torch.float16, activation_function="relu")
    return Use()


def marian_sharded(folder):
    save_marian(folder, saving={"max_shard_size": "40KB"})
    assert (folder / "model.safetensors.index.json").exists()
    return Use()


def marian_pickled(folder):
    """As the first OPUS-MT repositories are."""
    model = save_marian(folder)
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    edit_json(folder / "config.json", "share_encoder_decoder_embeddings", "decoder_vocab_size", "tie_word_embeddings")
    (folder / "tokenizer_config.json").write_text('{"target_lang": "en", "source_lang": "ROMANCE"}')
    return Use("fr", "en")


def _save_m2m100_network(folder, size):
    config = transformers.M2M100Config(**BART, vocab_size=size)
    randomised(transformers.M2M100ForConditionalGeneration, config).save_pretrained(folder)


def m2m100(folder):
    files = [folder / "vocab.json", folder / "sentencepiece.bpe.model"]
    files[1].write_bytes(subwords("both", model_type="bpe"))
    size = write_ids(files[0], "<s>", "<pad>", "</s>", "<unk>", *pieces(files[1].read_bytes()))
    transformers.M2M100Tokenizer(*map(str, files)).save_pretrained(folder)
    _save_m2m100_network(folder, size + 108)
    return Use("en", "German", languages={"src_lang": "en", "tgt_lang": "de"})


def m2m100_of_version_4(folder):
    use = m2m100(folder)
    tokens = [f"__{code}__" for code in transformers.AutoTokenizer.from_pretrained(folder).lang_code_to_id]
    (folder / "added_tokens.json").unlink(missing_ok=True)
    for name in ("tokenizer_config.json", "special_tokens_map.json"):
        (folder / name).write_text(json.dumps({"additional_special_tokens": tokens}))
    return use


def nllb(folder):
    (folder / "sentencepiece.bpe.model").write_bytes(subwords("both", model_type="bpe"))
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=NLLB_LANGUAGES)
    tokenizer.save_pretrained(folder)
    _save_m2m100_network(folder, len(tokenizer) + 2)
    return Use("en", "de", languages={"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"})


def _save_t5(folder, kind="T5", own_output=False, ids=None, **changes):
    ids = ids or {"pad_id": 0, "eos_id": 1, "unk_id": 2}
    (folder / "spiece.model").write_bytes(subwords("both", bos_id=-1, **ids))
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0 if ids["pad_id"] else 4)
    tokenizer.save_pretrained(folder)
    config = getattr(transformers, f"{kind}Config")(**T5 | changes, vocab_size=len(tokenizer) + 3)
    model = randomised(getattr(transformers, f"{kind}ForConditionalGeneration"), config)
    if own_output:
        model.lm_head.weight = torch.nn.Parameter(model.shared.weight.detach().flip(0, 1))
    model.save_pretrained(folder)
    return Use(prefix=PREFIX)


def t5(folder):
    return _save_t5(folder)


def t5_of_version_4(folder):
    """As its slow tokenizer left it."""
    use = t5(folder)
    (folder / "tokenizer.json").unlink()
    tasks = {"translation_en_to_fr": {"prefix": "French: "}, "translation_en_to_de": {"prefix": "German: "}}
    edit_json(folder / "config.json", "scale_decoder_outputs", "tie_word_embeddings", task_specific_params=tasks)
    return use._replace(target="de", prefix="German: ")


def flan_t5(folder):
    """Its config.json says that the tables are tied, and they are not."""
    return _save_t5(folder, own_output=True, feed_forward_proj="gated-gelu", tie_word_embeddings=False)


def flan_t5_of_version_4(folder):
    use = flan_t5(folder)
    edit_json(folder / "config.json", "scale_decoder_outputs", tie_word_embeddings=False)
    return use


def mt5(folder):
    return _save_t5(folder, "MT5", own_output=True)


def madlad(folder):
    ids = {"unk_id": 0, "pad_id": 1, "eos_id": 2, "user_defined_symbols": "<2de>,<2zh_Hant>,<2translate>"}
    flan = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    _save_t5(folder, own_output=True, ids=ids, pad_token_id=1, eos_token_id=2, **flan)
    edit_json(folder / "config.json", "scale_decoder_outputs", tie_word_embeddings=False)
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    edit_json(folder / "tokenizer.json", model=tokenizer["model"] | {"unk_id": 0})
    edit_json(folder / "tokenizer_config.json", tokenizer_class="TokenizersBackend")  # T5's assumes that UNK is 2
    return Use(target="de", prefix="<2de> ")


BUILDERS = {
    builder.__name__: builder
    for builder in (
        *(marian, marian_multilingual, marian_separate_vocabularies, marian_untied, marian_big),
        *(marian_sharded, marian_pickled, m2m100, m2m100_of_version_4, nllb),
        *(t5, t5_of_version_4, flan_t5, flan_t5_of_version_4, mt5, madlad),
    )
}
