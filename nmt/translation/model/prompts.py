"""How a pretrained model is told which languages to translate between."""

from collections.abc import Collection
from dataclasses import dataclass

from nmt.errors import UserError
from nmt.text import languages

UNDETERMINED = "und"  # ISO 639's code, for a side whose language the user has to name
MOST_LISTED = 12


@dataclass(frozen=True, kw_only=True)
class Prompts:
    """For each language, the ids that name it. They come before the source's own: the target's, then the source's."""

    sources: dict[str, list[int]]  # empty if it reads many languages and needs no telling
    targets: dict[str, list[int]]  # empty if it writes one, and does not say which
    in_decoder: bool = False  # the target's start the translation instead

    def prefixes(self, source: str, target: str) -> tuple[list[int], list[int]]:
        """Of the source and of the translation."""
        of_source, of_target = self.sources.get(source, []), self.targets.get(target, [])
        return (of_source, of_target) if self.in_decoder else (of_target + of_source, [])

    def sample(self) -> tuple[list[int], list[int]]:
        """The prefixes of some pair that the model has: English to German, if it can."""

        def pick(wanted: str, known: Collection[str]) -> str:
            return next(iter(languages.best_matches(wanted, known) or known), UNDETERMINED)

        return self.prefixes(pick("en", self.sources), pick("de", self.targets))


def matching(wanted: str, known: Collection[str], option: str) -> str:
    """The model's own code for the language that `option` names."""
    if wanted in known or not known:
        return wanted
    found = languages.best_matches(wanted, known) if wanted != UNDETERMINED else []
    if len(found) > 1:  # zh alone means its usual script
        found = [code for code in found if languages.likely_script(code) == languages.likely_script(wanted)] or found
    if len(found) == 1:
        return found[0]
    choices = found or sorted(known)
    listed = ", ".join(choices[:MOST_LISTED])
    if len(choices) > MOST_LISTED:
        listed += f" and {len(choices) - MOST_LISTED} more"
    if wanted == UNDETERMINED:
        raise UserError(f"The model has several languages, so give {option}: {listed}.")
    fault = "is more than one of the model's languages" if found else "is not one that the model has"
    raise UserError(f"{option} {wanted}: that language {fault}. Choose among: {listed}.")
