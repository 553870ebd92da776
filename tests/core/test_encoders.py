import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lava_fixed.network.encoders import PoissonEncoder, RegularEncoder

RAMP = np.arange(256, dtype=np.uint8)[None]


@given(st.integers(1, 300), st.floats(0, 1))
def test_regular_trains_are_even_and_proportional(n_steps, fraction):
    max_spikes = max(round(n_steps * fraction), 1)
    spikes = RegularEncoder(n_steps, max_spikes).frames(RAMP)[0]
    totals = spikes.sum(axis=0)
    assert np.abs(totals - RAMP[0] / 255 * max_spikes).max() <= 0.5
    ideal = np.outer(np.arange(1, n_steps + 1), totals) / n_steps
    assert np.abs(spikes.cumsum(axis=0) - ideal).max() <= 0.5


@pytest.mark.parametrize("level", [10, 128, 240])
def test_poisson_spikes_are_binomial_and_uncorrelated(level):
    inputs = np.full((4000, 20), level, np.uint8)
    inputs[:, :2] = np.arange(4000, dtype="<u2")[:, None].view(np.uint8)
    spikes = PoissonEncoder(16, 16, seed=5).frames(inputs)[:, :, 2:]
    chance, totals = level / 255, spikes.sum(axis=1)
    assert totals.mean() == pytest.approx(16 * chance, rel=0.02)
    assert totals.var() == pytest.approx(16 * chance * (1 - chance), rel=0.1)
    correlations = np.corrcoef(spikes.reshape(4000, -1).T)
    assert np.abs(correlations[np.triu_indices_from(correlations, 1)]).mean() < 0.025
