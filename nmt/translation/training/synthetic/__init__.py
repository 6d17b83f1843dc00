"""Back-translation and distillation: training pairs of which one side is a model's translation of the other."""
