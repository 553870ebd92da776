"""Rate encoders: from 8-bit inputs to spikes."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lava_fixed.errors import check_choice
from lava_fixed.limits import MAX_STEPS
from lava_fixed.plumbing.arrays import freeze_integer

ENCODERS = ("regular", "poisson")
FULL_SCALE = 255
STEP_BITS = 12
"""The low bits of a Poisson counter hold the step, and the rest the feature."""
DRAW_BITS = 16


def mix(word: Any) -> Any:
    """Bob Jenkins's seven-shift hash of uint32 words: three subtractions and no multiplier."""
    word = word - (word << 6)
    word = word ^ (word >> 17)
    word = word - (word << 9)
    word = word ^ (word << 4)
    word = word - (word << 3)
    word = word ^ (word << 10)
    return word ^ (word >> 15)


@dataclass(frozen=True)
class Encoder:
    """Turns each input ``x`` (0 to 255) into at most one spike in each of ``T = n_steps`` steps.

    ``regular`` spreads ``n = (x * max_spikes + 127) // 255`` spikes evenly. At step ``t >= 0``::

        spike = ((t + 1) * n + T // 2) // T > (t * n + T // 2) // T

    ``poisson`` fires with probability ``x * max_spikes / (255 * T)``, by a draw that depends on the
    sample alone, never on its place in a batch::

        key   = crc32(the sample's bytes, starting from seed)
        spike = mix(key ^ (feature << 12 | t)) & 0xFFFF < cutoffs[x]
    """

    kind: str
    n_steps: int
    max_spikes: int
    """Spikes of a full-scale input: exactly for ``regular``, on average for ``poisson``."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("encoder", self.kind, ENCODERS)
        freeze_integer(self, "n_steps", 1, MAX_STEPS)
        freeze_integer(self, "max_spikes", 1, self.n_steps)
        freeze_integer(self, "seed", 0, 2**32 - 1)

    @property
    def most_spikes(self) -> int:
        """The most spikes that one input can ever make."""
        return self.max_spikes if self.kind == "regular" else self.n_steps

    @property
    def definition(self) -> str:
        """The encoder in words, for exports."""
        if self.kind == "regular":
            return "spike = schedule[input][step]"
        return (
            "In uint32: a = crc32(the sample's inputs, starting from seed) ^ (feature << 12 | step)"
            "; a -= a << 6; a ^= a >> 17; a -= a << 9; a ^= a << 4; a -= a << 3; a ^= a << 10; "
            "a ^= a >> 15; spike = (a & 0xFFFF) < cutoffs[input]"
        )

    @cached_property
    def spike_totals(self) -> np.ndarray:
        """Regular: the number of spikes for each of the 256 inputs."""
        return (np.arange(256) * self.max_spikes + FULL_SCALE // 2) // FULL_SCALE

    @cached_property
    def schedule(self) -> np.ndarray:
        """Regular: bool (256, n_steps), the steps at which each input fires."""
        elapsed = np.outer(self.spike_totals, np.arange(self.n_steps + 1))
        return np.diff((elapsed + self.n_steps // 2) // self.n_steps) > 0

    @cached_property
    def cutoffs(self) -> np.ndarray:
        """Poisson: for each of the 256 inputs, the draw (0 to 65,535) below which it fires."""
        whole = FULL_SCALE * self.n_steps
        return ((np.arange(256) * self.max_spikes << DRAW_BITS) + whole // 2) // whole

    def keys(self, inputs: np.ndarray) -> np.ndarray:
        """Poisson: each sample's uint32 key."""
        rows = np.ascontiguousarray(inputs, dtype=np.uint8)
        return np.fromiter((zlib.crc32(row, self.seed) for row in rows), np.uint32, len(rows))

    def spikes(self, inputs: np.ndarray) -> np.ndarray:
        """bool (n_samples, n_steps, n_features), for uint8 inputs (n_samples, n_features)."""
        if self.kind == "regular":
            return self.schedule[inputs].transpose(0, 2, 1)
        steps = np.arange(self.n_steps, dtype=np.uint32)
        features = np.arange(inputs.shape[1], dtype=np.uint32)
        counters = features << STEP_BITS | steps[:, None]
        draws = mix(self.keys(inputs)[:, None, None] ^ counters) & (1 << DRAW_BITS) - 1
        return draws < self.cutoffs[inputs][:, None, :]
