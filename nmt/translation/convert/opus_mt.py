"""Which of OPUS-MT's models translates a pair of languages."""

from nmt.text.languages import bare_language

PREFIX = "Helsinki-NLP/opus-mt-"

# Pairs that have no model of their own name: a later, big model has them, or one for their family of languages.
_ELSEWHERE = {
    "tc-big-en-pt": ["en-pt"],
    "tc-big-en-tr": ["en-tr"],
    "tc-big-en-lt": ["en-lt"],
    "tc-big-en-lv": ["en-lv"],
    "tc-big-lt-en": ["lt-en"],
    "tc-big-el-en": ["el-en"],
    "tc-big-he-en": ["he-en"],
    "ROMANCE-en": ["pt-en", "ro-en"],
    "en-zlw": ["en-pl"],
    "en-zls": ["en-bs", "en-hr", "en-sl", "en-sr"],
    "zls-en": ["bs-en", "hr-en", "sl-en", "sr-en"],
    "en-gmq": ["en-nb", "en-nn", "en-no"],
    "gmq-en": ["nb-en", "nn-en", "no-en"],
    "en-tl": ["en-fil"],
    "tl-en": ["fil-en"],
}


def repository(source: str, target: str) -> str:
    """It need not exist."""
    pair = f"{bare_language(source)}-{bare_language(target)}"
    return PREFIX + next((name for name, pairs in _ELSEWHERE.items() if pair in pairs), pair)
