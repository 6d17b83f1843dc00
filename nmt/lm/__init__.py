"""Character language models: their text, their networks, their training run and the LanguageModel."""
