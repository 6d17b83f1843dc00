"""The building blocks of every model."""
