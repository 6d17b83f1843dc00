"""How a pretrained model is told which languages to translate between."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from nmt.errors import UserError
from nmt.text import languages

UNDETERMINED = "und"  # ISO 639's code, for a side whose language the user has to name
MOST_LISTED = 12
# What some model calls a language, where the standards do not lead there, or also lead to a code with little text.
OWN_CODES = {"ff": "fuv_Latn", "nb": "no", "nso": "ns", "ps": "pbt_Arab", "qu": "quy_Latn", "ro": "ron"}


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


def matching(wanted: str, known: Mapping[str, list[int]], option: str) -> str:
    """The model's own code for the language that `option` names."""
    if wanted in known:
        return wanted
    if wanted == UNDETERMINED:
        if len(known) == 1:
            return next(iter(known))
        if any(known.values()):
            raise UserError(f"The model has several languages, so give {option}: {_listed(known)}.")
        return wanted  # it needs no telling
    if not known:
        return languages.canonical(wanted) or wanted

    if (own := OWN_CODES.get(languages.canonical(wanted) or wanted)) and own in known:
        return own

    found = languages.meant(wanted, known)
    if len(set(map(languages.canonical, found))) == 1:  # one language may have two spellings, as in pt_BR and pt_br
        return found[0]
    fault = "is more than one of the model's languages" if found else "is not a language that the model has"
    raise UserError(
        f"{option} {wanted}: that {fault}. Choose among: {_listed(found or _akin(wanted, known) or known)}."
    )


def _akin(wanted: str, known: Collection[str]) -> list[str]:
    """Those that share a word of its name: Norwegian Bokmål and Norwegian Nynorsk for Norwegian."""
    words = set(languages.english_name(languages.bare_language(wanted)).split())
    return [code for code in known if words & set(languages.english_name(code).split())]


def _listed(codes: Collection[str]) -> str:
    listed = ", ".join(sorted(codes)[:MOST_LISTED])
    return listed if len(codes) <= MOST_LISTED else f"{listed} and {len(codes) - MOST_LISTED} more"
