"""The loaded models, and a Translator for each of their language pairs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Self

from nmt.errors import UserError
from nmt.server.pairs import Pair
from nmt.text.languages import best_matches, canonical, same_language
from nmt.translation.model.prompts import UNDETERMINED

if TYPE_CHECKING:
    from nmt.hardware import Hardware
    from nmt.translation.inference.engine import Engine
    from nmt.translation.inference.translator import Translator

TRANSLATORS_KEPT = 64  # one model may have ten thousand pairs


class Models:
    def __init__(self, makers: dict[Pair, Callable[[], "Translator"]], cores: int, side_by_side: bool) -> None:
        """`side_by_side` means that several workers may translate at once."""
        self.pairs, self.cores, self.side_by_side = list(makers), cores, side_by_side
        self.translator = lru_cache(TRANSLATORS_KEPT)(lambda pair: makers[pair]())

    @classmethod
    def load(
        cls,
        models: Sequence[Path | str] = (),
        exact: bool = False,
        threads: int | None = None,
        device: str | None = None,
        source: str | None = None,
        target: str | None = None,
        **search: float | None,
    ) -> Self:
        """Of two models for a pair, the first serves it. `search` overrides the models' own SearchOptions."""
        from nmt.hardware import Hardware
        from nmt.translation.inference.default import default_model
        from nmt.translation.inference.engine import Engine

        models = models or [default_model(source, target)]
        hardware = Hardware.choose(device, threads=threads)
        engines = [
            Engine.load(model, exact, threads, device, *_first_pair(model, hardware, source, target))
            for model in models
        ]
        side_by_side = not any(engine.backend.uses_torch for engine in engines)
        makers: dict[Pair, Callable[[], Translator]] = {}
        for model, engine in zip(models, engines, strict=True):
            if UNDETERMINED in (engine.package.source, engine.package.target):
                raise UserError(f"{model}: it does not say what its languages are. Give --source and --target.")
            new = {pair: codes for pair, codes in _pairs(engine, source, target).items() if pair not in makers}
            if not new:
                raise UserError(f"{model}: an earlier --model has its languages. Give each a server of its own.")
            makers |= {pair: partial(_translator, engine, *codes, search, side_by_side) for pair, codes in new.items()}
        return cls(makers, hardware.threads, side_by_side)


def _first_pair(
    model: Path | str, hardware: "Hardware", source: str | None, target: str | None
) -> tuple[str | None, str | None]:
    """A model is loaded for one pair, and a multilingual one has no default."""
    from nmt.translation.convert.store import package_folder
    from nmt.translation.model.package import Manifest

    manifest = Manifest.read(package_folder(model, hardware, source, target))
    if manifest.prompts and manifest.source == UNDETERMINED:
        source = source or _preferred(manifest.prompts.sources, target or manifest.target)
    if manifest.prompts and manifest.target == UNDETERMINED:
        target = target or _preferred(manifest.prompts.targets, source or manifest.source)
    return source, target


def _preferred(codes: Collection[str], other_side: str) -> str | None:
    """English, or else German, or else any, but not the other side's language."""
    ranked = [*best_matches("en", codes), *best_matches("de", codes), *codes]
    return next((code for code in ranked if not same_language(code, other_side)), next(iter(codes), None))


def _pairs(engine: "Engine", source: str | None, target: str | None) -> dict[Pair, tuple[str, str]]:
    """Each with the model's own codes, and its default pair first. A language that is given is that side's only one."""
    package = engine.package
    sources, targets = [package.source], [package.target]
    if package.prompts:
        sources += [] if source else package.prompts.sources
        targets += [] if target else package.prompts.targets
    pairs: dict[Pair, tuple[str, str]] = {}
    for codes in product(sources, targets):
        pair = Pair(*(canonical(code) or code for code in codes))
        if pair.source != pair.target or not pairs:
            pairs.setdefault(pair, codes)
    return pairs


def _translator(
    engine: "Engine", source: str, target: str, search: dict[str, float | None], in_worker: bool
) -> "Translator":
    """All pairs of a model share its weights."""
    from nmt.translation.inference.engine import Engine
    from nmt.translation.inference.translator import Translator

    package, hardware = engine.package.for_languages(source, target), engine.hardware
    given: dict = {name: value for name, value in search.items() if value is not None}
    package = replace(package, search=replace(package.search, **given))
    return Translator(Engine(package, replace(hardware, threads=1) if in_worker else hardware, engine.backend))
