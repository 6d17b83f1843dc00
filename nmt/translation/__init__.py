"""Translation: its data, its models, its training run and the Translator."""
