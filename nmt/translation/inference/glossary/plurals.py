"""A target term's likely plural. Shown a singular, a model would write the whole phrase in the singular."""

import re
from functools import lru_cache

IRREGULAR = {
    **{"man": "men", "woman": "women", "child": "children", "person": "people", "foot": "feet", "tooth": "teeth"},
    **{"mouse": "mice", "goose": "geese", "criterion": "criteria", "phenomenon": "phenomena", "quiz": "quizzes"},
    **{"index": "indices", "matrix": "matrices", "vertex": "vertices", "appendix": "appendices"},
}

_UMLAUT_AND_ER = "haus|buch|land|mann|wort|blatt|glas|rad|dach|fach|loch|amt|gut|schloss|volk|wald|rand|tum"
_UMLAUT_AND_E = (
    "plan|satz|trag|schlag|gang|fall|raum|stand|schluss|druck|zug|markt|platz|kraft|stadt|kopf|knopf|baum|lauf|kauf|"
    "hof|band|fluss|grund|wand|hand|stuhl|arzt|anwalt|spruch|bruch|flug|kampf|korb|schrank|kanal|sohn|lohn|gast|maus"
)
_LAST_BACK_VOWEL = re.compile("(au|aa|[aou])(?=[^aeiouäöü]*(?:e[lnr])?$)", re.IGNORECASE)
_UMLAUTS = {"a": "ä", "aa": "ä", "o": "ö", "u": "ü", "au": "äu", "A": "Ä", "Au": "Äu", "O": "Ö", "U": "Ü"}

# The first pattern that matches a word's end is replaced. An ending of ¨ also gives the word an umlaut.
_RULES = {
    "de": [
        ("(antwort)", r"\1en"),
        (f"({_UMLAUT_AND_ER})", r"\1er¨"),
        (f"({_UMLAUT_AND_E})", r"\1e¨"),
        ("(bild|feld|kind|licht|glied|kleid)", r"\1er"),
        ("(ung|heit|keit|schaft|ion|tät|ei|ik|ur|enz|anz|ant|[^m]ent|ist|tor|zahl|zeit|art|form|schrift)", r"\1en"),
        ("(erin|tin)", r"\1nen"),
        ("(nis|bus)", r"\1se"),
        ("(el|er|en|lein)", r"\1"),
        ("(?<=...)(um|a)", "en"),
        ("(e)", r"\1n"),
        ("([iouy]|ing|ount|ail|team|job|app|link|ticket|shop|test)", r"\1s"),
        ("(.)", r"\1e"),
    ],
    "en": [
        *((f"^{singular}", plural) for singular, plural in IRREGULAR.items()),
        ("sis", "ses"),
        ("([^aeiou])y", r"\1ies"),
        ("(s|x|z|ch|sh)", r"\1es"),
        ("(.)", r"\1s"),
    ],
    "es": [("z", "ces"), ("ón", "ones"), ("([^aeiouáéós])", r"\1es"), ("([^s])", r"\1s")],
    "fr": [("al", "aux"), ("(au|eu)", r"\1x"), ("([^sxz])", r"\1s")],
    "it": [("([cg])a", r"\1he"), ("a", "e"), ("i?o|e", "i")],
    "pt": [("ão", "ões"), ("m", "ns"), ("l", "is"), ("([rz])", r"\1es"), ("([^s])", r"\1s")],
}
# What a plural may also be, where the rules above guess otherwise: meses, intereses, problemi, mãos.
_OTHER_PLURALS = {
    "es": [("s", "ses"), ("és", "eses"), ("ús", "uses"), ("án", "anes"), ("én", "enes"), ("ín", "ines")],
    "fr": [("", "s")],
    "it": [("ma", "mi"), ("sta", "sti")],
    "pt": [("ão", "ãos"), ("cão", "cães"), ("pão", "pães"), ("s", "ses"), ("ês", "eses")],
}


@lru_cache(maxsize=10_000)
def plural(word: str, language: str) -> str:
    """The word itself where there is no rule. A German verb gets the ending that goes with the English -s."""
    if word.isupper() or not word[-1].isalpha():
        return word
    if language == "de" and word.islower():
        return re.sub("e?n$", "t", re.sub("(?<=[dt])en$", "et", word))
    for ending, replacement in _RULES.get(language, []):
        if found := re.search(f"(?:{ending})$", word, re.IGNORECASE):
            changed = word[: found.start()] + found.expand(replacement)
            if changed.endswith("¨"):
                return with_umlaut(word) + changed[len(word) : -1]
            return changed
    return word


def is_plural(word: str, singular: str, language: str) -> bool:
    """In French, Spanish, Italian or Portuguese."""
    others = (singular.removesuffix(old) + new for old, new in _OTHER_PLURALS[language] if singular.endswith(old))
    return word == plural(singular, language) or word in others


def with_umlaut(word: str) -> str:
    return _LAST_BACK_VOWEL.sub(lambda vowel: _UMLAUTS.get(vowel[0], vowel[0]), word)
