"""A translation run, and all that only a run needs."""
