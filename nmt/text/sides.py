"""Which of the languages that a corpus offers are its source and its target."""

from collections.abc import Sequence

from nmt.text.languages import bare_language, best_matches, canonical, same_language

USUAL = ("en", "de")  # where nothing says otherwise


def match_sides(tags: Sequence[str], source: str, target: str) -> tuple[list[str], list[str]]:
    """The tags that may mean the source, and those that may mean the target. None is both."""
    sources, targets = best_matches(source, tags), best_matches(target, tags)
    contested = set(sources) & set(targets)  # as when translating from en to en-GB

    def claims(language: str, other: str, tag: str) -> bool:
        if tag not in contested or tag.lower() == language:
            return True
        return canonical(tag) == canonical(language) != canonical(other)

    return (
        [tag for tag in sources if claims(source, target, tag)],
        [tag for tag in targets if claims(target, source, tag)],
    )


def fill_direction(tags: Sequence[str], source: str | None, target: str | None) -> tuple[str, str]:
    """What was not given, from the tags in a file. Of two languages, English or else the first is the source."""
    languages = list(dict.fromkeys(map(bare_language, tags)))
    if len(languages) == 1:  # two varieties of one language, perhaps
        languages = list(dict.fromkeys(tag.lower() for tag in tags))
    if len(languages) != 2:
        languages = list(USUAL)
    languages.sort(key=lambda language: not same_language(language, "en"))

    def other_than(given: str | None) -> str:
        taken = best_matches(given, languages) if given else []
        return next((language for language in languages if language not in taken), languages[-1])

    source = source or other_than(target)
    return source, target or other_than(source)
