"""Which words translate which, by the model's own cross-attention."""
