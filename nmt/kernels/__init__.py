"""Machine code for int8 decoding on x86, written in Python and compiled by LLVM the first time that it is needed."""
