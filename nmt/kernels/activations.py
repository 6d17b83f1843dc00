"""The activation functions, on vectors."""

import math
from collections.abc import Callable

from nmt.kernels.language import Value
from nmt.kernels.vectors import exp, fma, maximum, minimum


def sigmoid(x: Value) -> Value:
    return 1.0 / (exp(minimum(x * -1.0, 60.0)) + 1.0)


def tanh(x: Value) -> Value:
    return fma(sigmoid(x * 2.0), 2.0, -1.0)


def gelu(x: Value) -> Value:
    """By way of tanh. It is within 0.0005 of the exact one, far below what 8 bits resolve, so it serves for both."""
    return x * sigmoid(x * fma(x * x, 0.044715, 1.0) * (2 * math.sqrt(2 / math.pi)))


ACTIVATIONS: dict[str | None, Callable[[Value], Value]] = {
    None: lambda x: x,
    "relu": lambda x: maximum(x, 0.0),
    "swish": lambda x: x * sigmoid(x),
    "gelu": gelu,
    "gelu_tanh": gelu,
}
