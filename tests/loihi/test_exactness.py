"""The real Lava runtime, directly and through NetX, against the specification."""

import json

import numpy as np
import pytest

from lava_fixed import arithmetic
from lava_fixed.loihi.netx import NetxTarget
from lava_fixed.loihi.runner import LavaTarget
from lava_fixed.network.elements import VOLTAGE_LIMIT
from tests.loihi import cases
from tests.loihi.checks import assert_equals_simulator_on_table, python
from tests.networks import random_inputs


def outcomes(target, amount):
    lines = python("-m", "tests.loihi.run_cases", target, amount).splitlines()
    return dict(map(json.loads, lines))


def test_lava_on_edges_and_random_networks():
    names = cases.EDGES | cases.LAVA_EDGES | cases.random_cases()
    assert outcomes("lava", "quick") == dict.fromkeys(names, "exact")


def test_netx_on_edges_and_random_networks():
    advice = "Raise n_neurons and train again, or use the lava target."
    refusals = {
        "no positive weight": "lava-dl's loader would change 2 of the layer's weights, as it can "
        f"when none is positive. {advice}",
        "zero weights": "lava-dl's loader cannot load weights that are all zero, as those of this "
        f"model's layer or readout are. {advice}",
        "small weights, large sums": "The readout's accumulator can need 33 bits, and NetX has 32. "
        "Lower weight_bits and train again.",
    }
    expected = dict.fromkeys(cases.EDGES | cases.random_cases(), "exact")
    expected |= {name: f"LavaFixedError: {message}" for name, message in refusals.items()}
    assert outcomes("netx", "quick") == expected


@pytest.mark.slow
@pytest.mark.parametrize("target", ["lava", "netx"])
def test_more_random_networks(target):
    assert outcomes(target, "more") == dict.fromkeys(cases.more_random_cases(), "exact")


def test_the_edge_cases_reach_their_edges():
    def voltages(name):
        network = cases.EDGES[name]
        return arithmetic.trace(network.layer, random_inputs(network, 13)).voltage

    assert np.ptp(voltages("widest current")) == 2 * VOLTAGE_LIMIT
    network = cases.EDGES["totals that wrap"]
    counts = arithmetic.counts(network.layer, random_inputs(network, 13))
    assert counts.sum() * 127 > 2**31


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        (LavaTarget, "iris"),
        (LavaTarget, "breast-cancer"),
        (LavaTarget, "digits"),
        (NetxTarget, "iris"),
        pytest.param(NetxTarget, "breast-cancer", marks=pytest.mark.slow),
        pytest.param(NetxTarget, "digits", marks=pytest.mark.slow),
    ],
)
def test_whole_tables(kind, table):
    assert_equals_simulator_on_table(kind, table)
