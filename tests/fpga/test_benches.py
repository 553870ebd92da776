"""The cocotb testbenches of hdl/testbenches, and faults that they must catch."""

import re

import pytest

from hdl.testbenches.run import run_axi, run_components, run_uart
from tests.fpga.plans import plan_of, small_dense, small_graded
from tests.networks import model_of, random_network


def failures(outcomes, n_tests):
    assert len(outcomes) == n_tests
    return {test: fault for test, fault in outcomes.items() if fault}


def convolution(encoder):
    settings = {"n_filters": 3, "n_steps": 2, "max_spikes": 2, "current_decay": 4096}
    return random_network(
        11, encoder=encoder, element="lif", convolutional=True, voltage_decay=0, **settings
    )


def whole_window(network):
    return plan_of(network, *network.layer.weights.shape, 1)


def test_components(tmp_path):
    assert failures(run_components(tmp_path), 34) == {}


@pytest.mark.parametrize(
    "plan",
    [
        plan_of(small_dense(), 4, 3, 2),
        # A count each cycle, which the readout cannot keep up with.
        plan_of(small_dense(n_filters=33, n_steps=1, max_spikes=1, voltage_decay=0), 1, 4, 1),
        plan_of(small_dense(encoder="poisson", n_filters=40, n_steps=1, max_spikes=1), 1, 2, 1),
        whole_window(convolution("regular")),
        whole_window(convolution("poisson")),
        plan_of(small_graded(), 1, 2, 2),
        plan_of(small_graded(n_filters=40, n_features=2), 1, 2, 1),
    ],
    ids=[
        "dense",
        "slow readout",
        "longest pipeline",
        "convolution",
        "poisson",
        "graded",
        "graded, slow readout",
    ],
)
def test_axi_top(plan, tmp_path):
    assert failures(run_axi(plan, tmp_path), 5) == {}


@pytest.mark.parametrize(
    "plan",
    [
        plan_of(small_dense(), 4, 3, 2),
        plan_of(small_graded(), 1, 2, 2),
        pytest.param(whole_window(convolution("poisson")), marks=pytest.mark.slow),
    ],
    ids=["dense", "graded", "convolution"],
)
def test_uart_top_with_the_driver(plan, tmp_path):
    assert failures(run_uart(model_of(plan.network), plan, tmp_path), 5) == {}


FAULTS = {
    "a flipped weight bit": (
        r"(weights\[0\] = 36'h)(\w+)",
        lambda match: f"{match[1]}{int(match[2], 16) ^ 1 << 8:x}",
    ),
    ">= for >": (r"(\$signed\(voltage0\)) >", r"\1 >="),
    "an output that ignores ready": (r"\(m_axis_tready\)", "(1'd1)"),
    "an input that is always ready": (r"assign s_axis_tready = .*", "assign s_axis_tready = 1'd1;"),
}
GRADED_FAULTS = {
    "a flipped sparse weight bit": (r"weights\[0\] = 11'h401", "weights[0] = 11'h411"),
    ">= for > at an edge": (r"(drive3_1) >", r"\1 >="),
    "a read from the bank that is filling": (r"(<= sample1\[.*)read_bank_2", r"\1write_bank_1"),
}


@pytest.mark.parametrize("fault", FAULTS | GRADED_FAULTS)
def test_planted_faults_are_caught(fault, tmp_path):
    def plant(verilog):
        faulty, n_places = re.subn(*(FAULTS | GRADED_FAULTS)[fault], verilog)
        assert n_places == 1
        return faulty

    # Unspoilt, these designs pass in test_axi_top.
    plan = plan_of(small_dense(), 4, 3, 2) if fault in FAULTS else plan_of(small_graded(), 1, 2, 2)
    outcomes = run_axi(plan, tmp_path, edit=plant, only="gaps")
    assert list(failures(outcomes, 1)) == ["gaps_and_back_pressure"]
