"""LibreTranslate's way with tags, run in its own environment, with the translations of its texts given in a file.

JOB holds "lines" and "known". ANSWER gets the translated "lines", and the texts that were "missing" from those known.
"""

import json
import sys
from html import unescape
from pathlib import Path

from argostranslatefiles.translatehtml import translate_html


class Known:
    def __init__(self, translations: dict[str, str]) -> None:
        self.translations = translations
        self.missing: list[str] = []

    def translate(self, text: str) -> str:
        if text not in self.translations:
            self.missing.append(text)
        return self.translations.get(text, text)


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_bytes())
    known = Known(job["known"])
    lines = [unescape(str(translate_html(known, line))) for line in job["lines"]]  # as its server calls it
    Path(sys.argv[2]).write_text(json.dumps({"lines": lines, "missing": known.missing}))
