import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lava_fixed.errors import LavaFixedError
from lava_fixed.fitting.scaling import fit_scaler

SCALINGS = ("rank", "minmax", "shared")
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def fitted(X, scaling):
    return fit_scaler(X, scaling, np.ones(len(X)))


@given(arrays(float, (12, 2), elements=FINITE), st.sampled_from(SCALINGS))
def test_any_finite_column_maps_in_order_and_as_exports_describe(X, scaling):
    X = np.sort(X, axis=0)
    scaler = fitted(X, scaling)
    inputs = scaler.transform(X)
    assert (np.diff(inputs.astype(int), axis=0) >= 0).all()
    assert np.array_equal(inputs, (scaler.edges < X[:, :, None]).sum(axis=2))


@pytest.mark.parametrize("scaling", SCALINGS)
def test_bytes_scale_like_floats(scaling):
    X = np.random.default_rng(0).integers(3, 200, (300, 5), dtype=np.uint8)
    floats = X.astype(float)
    assert np.array_equal(
        fitted(X, scaling).transform(X), fitted(floats, scaling).transform(floats)
    )


def test_minmax_is_linear():
    X = np.random.default_rng(0).normal(size=(500, 3))
    expected = (X - X.min(axis=0)) / np.ptp(X, axis=0) * 255
    scaler = fitted(X, "minmax")
    assert np.array_equal(scaler.transform(X), np.rint(expected))
    assert np.allclose(scaler.unrounded(X), expected)


def test_a_missing_value_is_placed():
    with pytest.raises(LavaFixedError, match="Sample 1, feature 0 is NaN"):
        fitted(np.eye(2), "rank").transform(np.array([[0, 0], [np.nan, 0]]))


def test_hot_and_stuck_pixels_do_not_stretch_a_shared_range():
    clean = np.random.default_rng(0).integers(0, 17, (400, 64)).astype(float)
    damaged = clean.copy()
    damaged[:, 5], damaged[0, 0], damaged[1, 1], damaged[2, 2] = 4095, 65535, 300, -1e4
    assert np.array_equal(fitted(damaged, "shared").knots, fitted(clean, "shared").knots)


def test_a_shared_range_keeps_the_few_bright_pixels_of_sparse_images():
    sparse = np.zeros((100, 2000))
    sparse[range(100), range(100)] = np.linspace(200, 300, 100)
    assert fitted(sparse, "shared").knots[0, [0, -1]].tolist() == [0, 300]
