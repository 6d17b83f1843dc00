"""The fast ways to run a Transformer: int8 kernels and a shortlist on a CPU, CUDA graphs on a GPU."""
