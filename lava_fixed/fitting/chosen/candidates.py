"""Drawing sparse neurons, for the labels to choose among.

A candidate's weights are consecutive values of the orbit, scaled together and rounded. The data
bears on which inputs they land on, on their common scale and on the bias. Nothing is adjusted
afterwards.
"""

from typing import NamedTuple

import numpy as np

from lava_fixed.network.elements import BIAS_LIMIT
from lava_fixed.network.encoders import FULL_SCALE
from lava_fixed.plumbing.compiling import compiled
from lava_fixed.simulator.steady import SparseNeurons, Staircase

_FAN_INS = np.array([1, 2, 3, 4, 6, 8, 16, 32])
_RAMPS = (0.5, 1.0, 2.0, 4.0)
"""Standard deviations of its drive over which a neuron's count rises from nothing to its most."""
_BALANCED_SHARE = 0.3
"""Of candidates whose weights sum to zero, which cancels a baseline that drifts."""
_SPREAD_ROWS = 32
_MOST_DRIVE = (1 << 14) - 1
"""Loihi's 16-bit accumulator holds every weight doubled."""


class Design(NamedTuple):
    """What all the candidates of one fit share."""

    orbit: np.ndarray
    """Flat, and centred."""
    threshold: int
    largest_weight: int
    staircase: Staircase


def draw_candidates(
    design: Design,
    centres: np.ndarray,
    inputs: np.ndarray,
    anchors: np.ndarray,
    pulls: np.ndarray,
    guides: np.ndarray,
    favour: np.ndarray,
    rng: np.random.RandomState,
) -> SparseNeurons:
    """A candidate for each of the ``anchors``: the row of ``inputs`` at which its count is rising.

    ``pulls`` says, for each class, how strongly each input goes with what is still unexplained. A
    candidate whose guide is a class lays its values out along that class's pull. One whose guide
    is -1 takes inputs as they are in ``favour``.
    """
    n, edges = len(anchors), design.staircase.edges
    fan_ins = np.unique(np.minimum(_FAN_INS, np.count_nonzero(favour)))
    odds = np.vstack([pulls**2 + 1e-9 * favour, favour]).cumsum(axis=1)
    return SparseNeurons(
        *_draw(
            (design.orbit, design.largest_weight, int(edges[len(edges) * 3 // 4])),
            centres,
            inputs,
            anchors,
            pulls,
            guides,
            odds,
            rng.choice(fan_ins, n),
            design.threshold / rng.choice(_RAMPS, n),
            rng.randint(2**31),
        )
    )


@compiled
def _draw(
    design: tuple[np.ndarray, int, int],
    centres: np.ndarray,
    inputs: np.ndarray,
    anchors: np.ndarray,
    pulls: np.ndarray,
    guides: np.ndarray,
    odds: np.ndarray,
    fan_ins: np.ndarray,
    spreads: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    orbit, largest_weight, rising = design
    np.random.seed(seed)  # Numba's own generator, of which each thread has one.
    shape = (len(anchors), _FAN_INS[-1])
    all_taps, all_weights = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    offsets = np.zeros(len(anchors), np.int32)
    for index in range(len(anchors)):
        anchor, guide = inputs[anchors[index]], guides[index]
        taps = _pick_inputs(odds[guide], fan_ins[index])
        start = np.random.randint(len(orbit) - len(taps))
        values = orbit[start : start + len(taps)].copy()
        if guide >= 0:
            _lay_along(values, pulls[guide], taps)
        balanced = len(taps) > 1 and np.random.random() < _BALANCED_SHARE
        mean = values.sum() / len(taps) if balanced else 0.0

        # As near the wanted spread as the weight, the bias and the accumulator allow.
        largest = at_anchor = reach = 1e-9
        for tap in range(len(taps)):
            values[tap] -= mean
            centre = centres[taps[tap]]
            largest = max(largest, abs(values[tap]))
            at_anchor += values[tap] * (anchor[taps[tap]] - centre)
            reach += abs(values[tap]) * max(centre, FULL_SCALE - centre)
        gain = spreads[index] / _spread(inputs, taps, values)
        gain = min(gain, largest_weight / largest, abs(BIAS_LIMIT - rising) / abs(at_anchor))
        gain = max(min(gain, (_MOST_DRIVE - FULL_SCALE * len(taps)) / reach), 1 / largest)

        n_kept, carried, bias, offset = 0, 0.0, rising, 0
        for tap in range(len(taps)):
            exact = values[tap] * gain + carried
            weight = min(max(round(exact), -largest_weight), largest_weight)
            carried = (exact - weight) * balanced
            if weight:
                all_taps[index, n_kept], all_weights[index, n_kept] = taps[tap], weight
                bias -= weight * (anchor[taps[tap]] - centres[taps[tap]])
                offset -= weight * centres[taps[tap]]
                n_kept += 1
        offsets[index] = offset + min(max(bias, -BIAS_LIMIT), BIAS_LIMIT)
    return all_taps, all_weights, offsets


@compiled
def _pick_inputs(odds: np.ndarray, most: int) -> np.ndarray:
    """Distinct inputs, by their running ``odds``. Where a few have all the odds, it finds fewer."""
    taps, n_taps = np.empty(most, np.int64), 0
    for _ in range(2 * most):
        wanted, low, high = np.random.random() * odds[-1], 0, len(odds) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if odds[middle] > wanted else (middle + 1, high)
        taps[n_taps], new = low, True
        for earlier in range(n_taps):
            new &= taps[earlier] != low
        n_taps += new
        if n_taps == most:
            break
    return taps[:n_taps]


@compiled
def _lay_along(values: np.ndarray, pull: np.ndarray, taps: np.ndarray) -> None:
    """Put the larger values on the inputs that pull harder, all with the pull or all against it."""
    sizes, sign = np.abs(values), 1.0 if values[0] > 0 else -1.0
    for later in range(len(taps)):
        for tap in range(later, 0, -1):
            if sizes[tap] > sizes[tap - 1]:
                sizes[tap], sizes[tap - 1] = sizes[tap - 1], sizes[tap]
            if abs(pull[taps[tap]]) > abs(pull[taps[tap - 1]]):
                taps[tap], taps[tap - 1] = taps[tap - 1], taps[tap]
    for tap in range(len(taps)):
        values[tap] = sizes[tap] * (sign if pull[taps[tap]] > 0 else -sign)


@compiled
def _spread(inputs: np.ndarray, taps: np.ndarray, values: np.ndarray) -> float:
    """The standard deviation of the drive, on some rows."""
    total = squares = 0.0
    start = np.random.randint(len(inputs))
    for place in range(_SPREAD_ROWS):
        row, drive = inputs[(start + place * len(inputs) // _SPREAD_ROWS) % len(inputs)], 0.0
        for tap in range(len(taps)):
            drive += values[tap] * row[taps[tap]]
        total, squares = total + drive, squares + drive * drive
    return max(squares / _SPREAD_ROWS - (total / _SPREAD_ROWS) ** 2, 1e-9) ** 0.5
