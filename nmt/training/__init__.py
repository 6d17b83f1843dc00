"""The one trainer. It knows no concrete model: a task gives it batches, a loss and a validation function."""
