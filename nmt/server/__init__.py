"""Translation over HTTP, with LibreTranslate's API. docs/server.md describes it."""
