"""A translation model: its spec, its networks, its tokenizer, and the package that stores them."""
