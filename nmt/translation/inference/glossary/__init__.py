"""Glossaries: reading one, finding its terms in a sentence, and getting them into the translation."""
