"""The decode suite. docs/speed.md has its figures."""

from benchmarks.decode_cuda import cuda

PARTS = {"cuda": cuda}
