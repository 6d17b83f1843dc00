"""What `transformers` makes of a folder, and the same from our engine."""

import torch
import transformers
from tiny import Use

from nmt.translation.model.options import SearchOptions


class Reference:
    def __init__(self, folder, use=None, **loading):
        self.use = use or Use()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **self.use.languages)
        self.model, self.report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder, output_loading_info=True, **loading
        )

    def source_ids(self, line):
        return self.tokenizer(self.use.prefix + line).input_ids

    def target_ids(self, line):
        return self.tokenizer(text_target=line).input_ids

    @torch.no_grad()
    def logits(self, source, target):
        return self.model(
            torch.tensor([self.source_ids(source)]), labels=torch.tensor([self.target_ids(target)])
        ).logits

    def greedy(self, line, engine, pieces):
        """Its first pieces, under the rules of our search: nothing special, and nothing empty."""
        pad, unk, bos, eos = engine.specials
        prompt = [bos, *self.target_ids("")[:-1]]
        written = self.model.generate(
            torch.tensor([self.source_ids(line)]),
            decoder_input_ids=torch.tensor([prompt]),
            num_beams=1,
            max_new_tokens=pieces,
            forced_eos_token_id=None,
            suppress_tokens=list({pad, unk, bos} - {eos}),
            begin_suppress_tokens=[eos],
        )
        return [id_ for id_ in written[0, len(prompt) :].tolist() if id_ != eos]


def source_ids(engine, line):
    return [*engine.source_prefix, *engine.source.encode([line])[0], engine.specials.eos]


def target_ids(engine, line):
    return [*engine.target_prefix, *engine.target.encode([line])[0], engine.specials.eos]


@torch.no_grad()
def logits(engine, source, target):
    ids = torch.tensor([source_ids(engine, source)]), torch.tensor([target_ids(engine, target)])
    return engine.network.output_layer.logits(engine.network.predict(*ids))


def greedy(engine, lines):
    return [found[0].ids for found in engine.search(engine.source.encode(lines), SearchOptions(beam=1))]


def assert_same_logits(engine, reference, sources, targets):
    for source, target in zip(sources, targets, strict=True):
        assert source_ids(engine, source) == reference.source_ids(source)
        assert target_ids(engine, target) == reference.target_ids(target)
        torch.testing.assert_close(logits(engine, source, target), reference.logits(source, target), atol=1e-3, rtol=0)
