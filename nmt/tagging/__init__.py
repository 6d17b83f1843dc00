"""Part-of-speech tagging: its files, its network, its training run and the Tagger."""
