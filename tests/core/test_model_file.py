import json
from dataclasses import replace

import numpy as np
import pytest

from lava_fixed import FixedWeightClassifier
from lava_fixed.errors import LavaFixedError
from lava_fixed.model import Model
from lava_fixed.model.file import network_hash
from lava_fixed.model.records import Calibration
from lava_fixed.plumbing.files import atomic_path
from tests.networks import model_of, random_inputs, random_network


def rewrite(path, header=None, **arrays):
    with np.load(path) as file:
        stored = dict(file)
    text = json.dumps(json.loads(bytes(stored["header"])) | (header or {}))
    np.savez(path, **stored | {"header": np.frombuffer(text.encode(), np.uint8)} | arrays)


@pytest.fixture
def saved(tmp_path):
    network = random_network(0, element="lif", convolutional=False, weight_bits=4)
    model_of(network).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_random_models_come_back_whole(tmp_path):
    for seed in range(40):
        network = random_network(seed)
        model = replace(model_of(network), photonic=Calibration(network.readout, {"lasers": seed}))
        model.save(tmp_path / "model")
        loaded, inputs = Model.load(tmp_path / "model"), random_inputs(network, 4)
        assert network_hash(loaded.network) == network_hash(network)
        assert loaded.photonic.settings == {"lasers": seed}
        assert loaded.describe() == model.describe()
        assert np.array_equal(loaded.scores(inputs), model.scores(inputs))


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved, {"version": 99})
    with pytest.raises(LavaFixedError, match=r"format version 99, newer .* Upgrade lava-fixed"):
        Model.load(saved)


def test_weights_past_their_width_are_refused(saved):
    rewrite(saved, **{"layer.weights": Model.load(saved).network.layer.weights * 2})
    with pytest.raises(LavaFixedError, match=r"Layer.weights must lie from -8 to 7"):
        Model.load(saved)


def test_a_pickle_is_never_opened(saved):
    rewrite(saved, **{"layer.weights": np.array([{}], dtype=object)})
    with pytest.raises(LavaFixedError, match="allow_pickle=False"):
        Model.load(saved)


def test_a_network_is_frozen():
    layer = random_network(0).layer
    with pytest.raises(ValueError, match="read-only"):
        layer.weights[0, 0] = 1
    with pytest.raises(AttributeError):
        layer.weight_bits = 3


def test_an_interrupted_write_leaves_the_old_file_alone(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), atomic_path(saved) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_the_file_holds_every_setting(tmp_path):
    classifier = FixedWeightClassifier(n_neurons=3).fit([[0], [1]], [0, 1])
    classifier.save(tmp_path / "model.npz")
    assert Model.load(tmp_path / "model.npz").origin.settings == classifier.get_params()
