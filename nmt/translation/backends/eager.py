"""The network just as it is. It runs every spec, and is the reference for the other backends."""

from nmt.decoding.eager import EagerDecoder
from nmt.translation.backends.base import BATCH_LIMITS, Backend
from nmt.translation.model.network import Network


class Eager(Backend):
    def __init__(self, network: Network) -> None:
        self.network = network
        super().__init__(*BATCH_LIMITS[network.device.type])

    def new_decoder(self) -> EagerDecoder:
        return EagerDecoder(self.network, self.network.device, self.network.spec.specials)
