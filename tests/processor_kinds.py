"""The kinds of processor for tests that would take too long on all of them."""

from nmt.kernels.processor import processors

FIRST_AND_LAST = list(dict.fromkeys(processors()[:1] + processors()[-1:]))


def named(processor):
    return processor.vnni or "avx2"
