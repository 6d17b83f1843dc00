"""The documents suite. Each part has a module of its own."""

from benchmarks import documents_files, documents_glossary, documents_tags

PARTS = {**documents_tags.PARTS, **documents_glossary.PARTS, **documents_files.PARTS}
