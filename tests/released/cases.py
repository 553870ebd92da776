"""The models that each release is asked to save. Only documented names are used here.

To pin a release, run this file with that release installed: python cases.py FOLDER
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from lava_fixed import FixedWeightClassifier
from photonic_sim import PhotonicTarget, Pscnn, calibrate, glyphs, noisy_glyphs

N_PINNED = 12


def table():
    rng = np.random.RandomState(0)
    y = np.arange(90) % 3
    X = rng.normal(size=(90, 5)) + np.eye(3, 5)[y] * 3
    return pd.DataFrame(X, columns=list("abcde")), pd.Series(np.array(list("xyz"))[y], name="kind")


def images():
    rng = np.random.RandomState(1)
    y = np.arange(60) % 3
    return (rng.randint(0, 180, (3, 7, 6, 2))[y] + rng.randint(0, 76, (60, 7, 6, 2))).astype(
        "u1"
    ), y


GEOMETRIES = {
    "dense": (table, {"n_neurons": 9, "class_weight": {"x": 2.0}}),
    "convolution": (images, {"n_neurons": 3, "kernel_size": (3, 2), "stride": 2, "pool": 2}),
}
CASES = {
    f"{encoder}-{element}-{geometry}": (
        data,
        {"encoder": encoder, "element": element, "n_steps": 8, "random_state": 5, **settings},
    )
    for encoder, element, (geometry, (data, settings)) in itertools.product(
        ("regular", "poisson"), ("lif", "adder"), GEOMETRIES.items()
    )
}


def pscnn_spikes(network):
    """How many spikes each layer makes for each of some noisy glyphs."""
    return [[len(layer.time_ns) for layer in network.spikes(image)] for image in pscnn_images()]


def pscnn_images():
    return noisy_glyphs(4, 0.05, seed=0)[0]


def pin(folder):
    pins = {}
    for name, (data, settings) in CASES.items():
        X, y = data()
        classifier = FixedWeightClassifier(**settings).fit(X, y)
        classifier.save(folder / f"{name}.npz")
        pins[name] = {
            "hash": classifier.model_.describe()["network_hash"],
            "scores": classifier.scores(X[:N_PINNED]).tolist(),
        }
    X, y = table()
    model = FixedWeightClassifier(**CASES["regular-lif-dense"][1]).fit(X, y).model_
    model = calibrate(model, X, y)
    model.save(folder / "lasers.npz")
    pins["lasers"] = {
        "scores": PhotonicTarget(model).run(model.inputs(X[:N_PINNED])).scores.tolist()
    }
    network = Pscnn(seed=1).fit(*glyphs(), mode="event")
    network.save(folder / "pscnn.npz")
    labels = network.predict(pscnn_images(), mode="event").labels.tolist()
    pins["pscnn"] = {"labels": labels, "spikes": pscnn_spikes(network)}
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in pins.items())
    (folder / "pins.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    pin(Path(sys.argv[1]))
