"""Roughly how much training a budget buys. No clock is read, so what follows from it is the same every time."""

from typing import TYPE_CHECKING

from nmt.kernels.processor import measured_processor
from nmt.translation.model.spec import Shape

if TYPE_CHECKING:
    from nmt.hardware import Hardware

# A machine's power is its speed beside that of two Zen 5 cores, where a token takes so many seconds:
A_WEIGHT, AN_ACTIVATION = 1.5e-12, 4.7e-8  # for each weight that it meets, and each number that a block hands on
USUAL_POWER = {"cpu": 1.0, "mps": 1.0, "cuda": 30.0}
WITHOUT_BF16 = 0.25
WITH_INT8_ALONE = 0.42  # a Zen 3's, for the small shapes that it can afford
MORE_CORES = 0.7  # beyond two, the speed grows as this power of their number
OUTPUT_ROWS = 2048  # of a sampled softmax
UPDATING_SHARE = 0.85  # of a command's minutes


def power(hardware: "Hardware", int8: bool) -> float:
    found = USUAL_POWER[hardware.device.type]
    if hardware.device.type == "cpu":
        found *= min(hardware.threads / 2, (hardware.threads / 2) ** MORE_CORES)
    if hardware.dtype.itemsize == 2:
        return found
    in_int8 = int8 and hardware.device.type == "cpu" and measured_processor()
    return found * (WITH_INT8_ALONE if in_int8 else WITHOUT_BF16)


def block_weights(shape: Shape) -> int:
    def attention(heads: int) -> int:
        return 4 * shape.d_model * heads * shape.d_k

    feed_forward = 2 * shape.d_model * shape.d_ff
    encoder = attention(shape.encoder_heads) + feed_forward
    decoder = attention(shape.decoder_heads) + attention(shape.cross_heads) + feed_forward
    return shape.encoder_layers * encoder + shape.decoder_layers * decoder


def tokens_a_second(shape: Shape, power: float) -> float:
    """Of the command's time."""
    weights = block_weights(shape) + OUTPUT_ROWS * shape.d_model
    activations = shape.d_model * (shape.encoder_layers + shape.decoder_layers)
    return UPDATING_SHARE * power / (A_WEIGHT * weights + AN_ACTIVATION * activations)
