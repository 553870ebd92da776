"""Whether a network fits Lava on the CPU. `chip.py` asks the same of Loihi."""

from lava_fixed.errors import LavaFixedError
from lava_fixed.limits import check_size
from lava_fixed.network import Network
from lava_fixed.network.geometries import Convolution
from lava_fixed.registers import network_registers
from lava_fixed.target import Support, check_rules

SUPPORT = Support(
    "Lava",
    ("regular", "poisson", "graded", "delayed"),
    ("dense", "convolutional"),
    ("lif", "adder"),
)
"""Of Lava, Loihi, NetX and NIR alike."""
MAX_WINDOW = 127
"""Lava's Conv keeps its kernel size and stride in int8."""
MAX_READOUT_SYNAPSES = 1 << 26
"""Classes times neurons: Lava has no pooling, so it is folded into the readout."""


def check_cpu_fit(network: Network, target: str = "Lava") -> None:
    """Refuse what would wrap in Lava on the CPU."""
    SUPPORT._replace(target=target).check(network.layer)
    check_rules(network_registers(network, "lava"), target)
    check_readout_size(network)
    window = network.layer.geometry
    if isinstance(window, Convolution) and max(*window.kernel, *window.stride) > MAX_WINDOW:
        raise LavaFixedError(
            f"{target} takes a kernel_size and a stride of at most {MAX_WINDOW}. "
            "Lower them and train again."
        )


def check_readout_size(network: Network) -> None:
    synapses = network.n_classes * network.layer.n_neurons
    check_size("readout synapses", synapses, MAX_READOUT_SYNAPSES, "Lower n_neurons.")
