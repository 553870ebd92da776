"""Compiled loops of the paper's float model: spike generators and neurons."""

import math

import numpy as np

from lava_fixed.plumbing.compiling import compiled

STEP_MS = 0.1
REST_MV = -70.0
TAU_MEM_MS = 10.0
TAU_SYN_MS = 2.0
CAPACITANCE_PF = 250.0
REFRACTORY_MS = 2.0

# The exact solution of the two linear equations over one step.
_CURRENT_DECAY = math.exp(-STEP_MS / TAU_SYN_MS)
_VOLTAGE_DECAY = math.exp(-STEP_MS / TAU_MEM_MS)
_MV_PER_PA = (
    TAU_MEM_MS * TAU_SYN_MS / (TAU_MEM_MS - TAU_SYN_MS) * (_VOLTAGE_DECAY - _CURRENT_DECAY)
) / CAPACITANCE_PF
_REFRACTORY_STEPS = round(REFRACTORY_MS / STEP_MS)
_CHUNK = 4
"""Steps that a neuron takes between loading and storing its state. It fires once at most."""


@compiled
def generator_counts(means: np.ndarray, poisson: bool, seed: int) -> np.ndarray:
    """Spikes per generator for a block of samples, which is all that an adder sees."""
    counts = np.zeros(means.shape)
    for sample in range(len(means)):
        if poisson:
            # Numba's stream is per thread, and apart from numpy's.
            np.random.seed(np.uint32(_sample_key(means[sample], seed)))
        for feature, mean in enumerate(means[sample]):
            if mean > 0:
                counts[sample, feature] = np.random.poisson(mean) if poisson else np.rint(mean)
    return counts


@compiled
def _sample_key(means: np.ndarray, seed: int) -> np.uint64:
    """So that a sample's spikes do not depend on its batch."""
    key = _hash(np.uint64(seed))
    for word in means.view(np.uint64):
        key = _hash(key ^ word)
    return key


@compiled
def _hash(word: np.uint64) -> np.uint64:
    """Steele, Lea and Flood's SplitMix64 output for the counter ``word``."""
    word = (word + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@compiled
def generator_spikes(
    means: np.ndarray, n_steps: int, poisson: bool, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The step and the feature of each input spike of one sample."""
    counts = generator_counts(means.reshape(1, -1), poisson, seed)[0]
    steps = np.empty(int(counts.sum()), np.uint32)
    features = np.empty(len(steps), np.uint32)
    key, spike = _sample_key(means, seed), 0
    for feature, count in enumerate(counts):
        for k in range(int(count)):
            if poisson:
                # Given their number, the events of a Poisson process are independent and uniform.
                draw = _hash(key + np.uint64(spike)) >> np.uint64(32)
                steps[spike] = draw * np.uint64(n_steps) >> np.uint64(32)
            else:
                steps[spike] = (k + 0.5) * n_steps / count
            features[spike] = feature
            spike += 1
    return steps, features


@compiled
def respond(
    steps: np.ndarray, features: np.ndarray, n_steps: int, weights: np.ndarray, gaps_mv: np.ndarray
) -> np.ndarray:
    """Output spikes, (n_thresholds, n_neurons), of neurons at rest that get these input spikes.

    ``weights`` are in pA, (n_features, n_neurons). ``gaps_mv`` are thresholds above rest. The
    current does not depend on the threshold and is most of the work, so they share it.
    """
    # Idle steps in front, which leave a neuron at rest, round the window up to whole chunks.
    lead = -n_steps % _CHUNK
    starts = np.zeros(lead + n_steps + 3, np.int64)
    for step in steps:
        starts[lead + step + 3] += 1
    for step in range(1, len(starts)):
        starts[step] += starts[step - 1]
    ordered = np.empty(len(steps), np.uint32)
    for spike, step in enumerate(steps):
        # A spike first moves the voltage in the next step, so it is filed under that.
        ordered[starts[lead + step + 2]] = features[spike]
        starts[lead + step + 2] += 1

    n_neurons = weights.shape[1]
    current = np.zeros(n_neurons)
    rises = np.empty((_CHUNK, n_neurons))
    voltage = np.zeros((len(gaps_mv), n_neurons))
    wakes_at = np.zeros((len(gaps_mv), n_neurons))
    counts = np.zeros((len(gaps_mv), n_neurons))
    for first in range(0, lead + n_steps, _CHUNK):
        for k in range(_CHUNK):
            spike, end = starts[first + k], starts[first + k + 1]
            while spike + 4 <= end:
                a, b, c, d = (
                    ordered[spike],
                    ordered[spike + 1],
                    ordered[spike + 2],
                    ordered[spike + 3],
                )
                for j in range(n_neurons):
                    current[j] += (weights[a, j] + weights[b, j]) + (weights[c, j] + weights[d, j])
                spike += 4
            while spike < end:
                a = ordered[spike]
                for j in range(n_neurons):
                    current[j] += weights[a, j]
                spike += 1
            for j in range(n_neurons):
                rises[k, j] = current[j] * _MV_PER_PA
                current[j] *= _CURRENT_DECAY
        for level, gap in enumerate(gaps_mv):
            for j in range(n_neurons):
                v, wake = voltage[level, j], wakes_at[level, j]
                for k in range(_CHUNK):
                    # A refractory neuron's voltage is never read, and starts again from rest.
                    v = v * _VOLTAGE_DECAY + rises[k, j] if wake <= first + k else 0.0
                    wake = first + k + 1.0 + _REFRACTORY_STEPS if v >= gap else wake
                counts[level, j] += 1.0 if wake != wakes_at[level, j] else 0.0
                voltage[level, j], wakes_at[level, j] = v, wake
    return counts
