"""What every digital target must do: give the specified spikes and scores, whatever the batch."""

from itertools import product

import numpy as np
import pytest

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.targets import open_target
from lava_fixed_deploy.verification import specified_run
from tests.networks import delayed_network, graded_network, model_of, random_inputs, random_network

NETWORKS = {
    "dense": {"encoder": "regular", "element": "lif", "convolutional": False, "n_filters": 13},
    "poisson convolution": {"encoder": "poisson", "element": "lif", "convolutional": True},
    "adders": {"encoder": "poisson", "element": "adder", "convolutional": False},
}


CASES = [
    *product(["sim", "lava", "netx", "rtl"], [*NETWORKS, "graded"]),
    *product(["sim", "lava", "netx"], ["delayed"]),
]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_target_meets_the_specification(name, kind):
    if kind == "graded":
        network = graded_network(7, n_steps=8, n_features=9, n_filters=13, threshold=512)
    elif kind == "delayed":
        network = delayed_network(7, n_steps=35, n_filters=13)
    else:
        network = random_network(7, n_steps=8, **NETWORKS[kind])
    inputs = random_inputs(network, 12)
    expected = specified_run(network, inputs)
    assert len(np.unique(expected.scores, axis=0)) > 6

    with open_target(name, model_of(network)) as target:
        found = target.run(inputs, spikes=True)
        assert found.scores.dtype == np.int64
        np.testing.assert_array_equal(found.scores, expected.scores)
        np.testing.assert_array_equal(found.spikes, expected.spikes)
        with pytest.raises(LavaFixedError, match="uint8"):
            target.run(inputs.astype(float))
        # Nothing is carried from one call to the next, or from a neighbour in the batch.
        for batch in [5], [], [11, 3, 3, 0, 1]:
            np.testing.assert_array_equal(target.run(inputs[batch]).scores, expected.scores[batch])
