"""The ways to run a network in a search: eager torch, CUDA graphs, and int8 kernels on a CPU."""
