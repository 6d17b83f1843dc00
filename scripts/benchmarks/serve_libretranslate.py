"""LibreTranslate, offline. It runs in its own environment, and takes LibreTranslate's own options."""

import logging
import sys
from types import SimpleNamespace


class OneSentence:
    """In place of the sentence splitter, a neural model that it would download. Doing without favours it."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def sentences(self, text: str) -> list[str]:
        return [text]


if __name__ == "__main__":
    models = SimpleNamespace(list_models=lambda: ["en", "de"])
    sys.modules["minisbd"] = SimpleNamespace(SBDetect=OneSentence, models=models, download_models=None)  # type: ignore[assignment]
    logging.disable(logging.WARNING)  # under load it would write a line for every request

    from libretranslate.main import main

    main()
