"""The target ``rtl``."""

import numpy as np
import pytest
from sklearn import datasets

from lava_fixed import FixedWeightClassifier, arithmetic
from lava_fixed.errors import LavaFixedError
from lava_fixed_hdl.gateware import axi
from lava_fixed_hdl.plan import Parallelism
from lava_fixed_hdl.rtl import RtlTarget, compiler
from tests.fpga.plans import small_dense
from tests.networks import random_inputs, random_network


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_digits]
)
def test_whole_tables(load):
    X, y = load(return_X_y=True)
    model = FixedWeightClassifier(random_state=0).fit(X, y).model_
    assert np.array_equal(RtlTarget(model.network).run(model.inputs(X)).scores, model.scores(X))


@pytest.mark.parametrize("engine", compiler.ENGINES)
def test_scores_and_spikes_are_the_specification(engine):
    network = random_network(
        6, element="lif", convolutional=True, n_filters=5, n_steps=3, max_spikes=3
    )
    layer, inputs = network.layer, random_inputs(network, 12)
    target = RtlTarget(
        network, parallelism=Parallelism(2, layer.geometry.kernel[0], 1), engine=engine
    )
    run = target.run(inputs, spikes=True)
    assert np.array_equal(run.scores, network.readout.scores(arithmetic.counts(layer, inputs)))
    assert np.array_equal(run.spikes, arithmetic.trace(layer, inputs).spikes)
    assert target.run(inputs[:0]).scores.shape == (0, network.n_classes)


def test_a_design_is_compiled_once(monkeypatch):
    RtlTarget(small_dense())
    monkeypatch.setenv("CXX", "no-such-compiler")
    RtlTarget(small_dense())
    with pytest.raises(LavaFixedError, match="This needs no-such-compiler"):
        RtlTarget(small_dense(threshold=3))


def test_a_change_to_the_gateware_is_compiled_afresh(monkeypatch):
    RtlTarget(small_dense())
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(axi, "TOO_LONG", 1)
    with pytest.raises(LavaFixedError, match="This needs no-such-compiler"):
        RtlTarget(small_dense())
