"""From text to its translation. It needs a package, and nothing of training."""
