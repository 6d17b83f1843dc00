"""The LanguageModel: it scores a text, and continues one."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from nmt.config import build
from nmt.errors import UserError
from nmt.folder import PathLike, member, model_config, read_json
from nmt.hardware import Hardware
from nmt.lm.networks import Network, new_network
from nmt.lm.scoring import Predictions, predict
from nmt.lm.settings import LMSettings
from nmt.lm.text import OTHER, Alphabet, normalised
from nmt.weights import with_weights

log = logging.getLogger(__name__)

TASK = "language"
TEST_SET = "test.json"


@dataclass(frozen=True)
class LanguageModel:
    network: Network
    alphabet: Alphabet
    settings: LMSettings
    folder: Path
    hardware: Hardware

    @classmethod
    def load(cls, folder: PathLike, threads: int | None = None, device: str | None = None) -> "LanguageModel":
        folder, hardware = Path(folder), Hardware.choose(device, threads=threads)
        with model_config(folder, TASK) as config:
            settings, alphabet = build(LMSettings, config["settings"]), Alphabet.of("".join(config["alphabet"]))
        with hardware.in_use():
            network = with_weights(lambda: new_network(settings, len(alphabet)), folder).to(hardware.device)
        return cls(network, alphabet, settings, folder, hardware)

    def perplexity(self, text: str | None = None) -> dict[str, float]:
        """Perplexity, bits_per_character, accuracy, nll and characters, of `text` or else of the run's test set."""
        return self.predictions(read_json(member(self.folder, TEST_SET))["text"] if text is None else text).summary()

    def predictions(self, text: str) -> Predictions:
        text = normalised(text, self.settings.letters_only)
        if not text or (self.settings.letters_only and text == " "):
            raise UserError("The text has no character that this model reads, so it has no perplexity.")
        if missing := self.alphabet.lacks(text):
            log.warning(f"Training never saw {missing}. Such characters count as one more, and very unlikely, one.")
        with self.hardware.in_use():
            return predict(self.network, self.alphabet.encode(self.alphabet.start + text))

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        temperature: float = 1.0,
        top_k: int | None = None,
        seed: int | None = None,
    ) -> str:
        """The normalised prompt and `length` more characters. Temperature 0 always takes the likeliest."""
        return "".join(self.stream(prompt, length, temperature, top_k, seed))

    @torch.no_grad()
    def stream(
        self, prompt: str, length: int, temperature: float, top_k: int | None, seed: int | None
    ) -> Iterator[str]:
        """The text of `generate`, piece by piece."""
        if not 0 <= temperature < math.inf or length < 0 or (top_k is not None and top_k < 1):
            raise UserError("The length and the temperature must be at least 0, and top-k at least 1.")
        prompt = normalised(prompt, self.settings.letters_only)
        if missing := self.alphabet.lacks(prompt):
            raise UserError(f"The prompt has {missing}, which the model's training text lacks. Write it without.")
        yield prompt
        random = torch.Generator()
        if seed is None:
            random.seed()
        else:
            random.manual_seed(seed % 2**64)
        unread, state = torch.from_numpy(self.alphabet.encode(self.alphabet.start + prompt)).long(), None
        for _ in range(length):
            with self.hardware.in_use():  # not across a yield, where the caller's own code runs
                for part in unread.split(self.network.span):
                    logits, state = self.network(part[None].to(self.hardware.device), state)
            scores = logits[0, -1].cpu().double()
            scores[OTHER] = -math.inf
            scores, candidates = scores.topk(min(top_k or len(scores), len(scores)) if temperature else 1)
            chances = ((scores - scores[0]) / (temperature or 1)).exp()
            unread = candidates[torch.multinomial(chances, 1, generator=random)]
            yield self.alphabet.decode(unread.tolist())
