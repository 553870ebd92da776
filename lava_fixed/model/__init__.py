"""A trained model: the integer network, and what surrounds it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.model import file
from lava_fixed.model.records import Calibration, Origin
from lava_fixed.model.scaler import Scaler
from lava_fixed.network import Network
from lava_fixed.plumbing.archive import read_archive, write_archive
from lava_fixed.plumbing.arrays import check_shape
from lava_fixed.plumbing.files import PathLike
from lava_fixed.simulator import Simulator


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that a model file holds. It predicts without importing scikit-learn."""

    network: Network
    scaler: Scaler
    classes: np.ndarray
    feature_names: tuple[str, ...] | None = None
    label_name: str | None = None
    """The label's column in the training table."""
    origin: Origin | None = None
    photonic: Calibration | None = None
    image_shape: tuple[int, ...] | None = None
    """Rows, columns and channels, where the training samples were images."""

    def __post_init__(self) -> None:
        layer, readout = self.network.layer, self.network.readout
        check_shape("classes", self.classes, (self.network.n_classes,))
        if len(self.scaler.knots) not in (1, layer.n_features):
            raise LavaFixedError("The scaler must have one row, or one for each feature.")
        if self.feature_names is not None and len(self.feature_names) != layer.n_features:
            raise LavaFixedError("There must be one name for each feature.")
        if self.image_shape is not None and math.prod(self.image_shape) != layer.n_features:
            raise LavaFixedError("The image shape must have one pixel for each feature.")
        if self.origin:
            check_shape("The float weights", self.origin.weights, layer.weights.shape)
            check_shape("The float readout", self.origin.readout_weights, readout.weights.shape)
            check_shape("The float intercept", self.origin.readout_intercept, self.classes.shape)
        if self.photonic:
            check_shape(
                "The photonic readout", self.photonic.readout.weights, readout.weights.shape
            )

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.network)

    def rows(self, X: Any) -> np.ndarray:
        """Rows, images or a frame as (n_samples, n_features). A frame's columns go by name."""
        if self.feature_names and hasattr(X, "columns"):
            if missing := [name for name in self.feature_names if name not in X.columns]:
                raise LavaFixedError(f'The model needs the column "{missing[0]}".')
            X = X[list(self.feature_names)]
        return self.network.layer.flatten(np.asarray(X), self.image_shape)

    def inputs(self, X: Any) -> np.ndarray:
        """The uint8 inputs, (n_samples, n_features), that targets take for rows or images ``X``."""
        rows = self.rows(X)
        if self.scaler.takes_bytes and rows.dtype.kind == "f" and _are_fractions(rows):
            raise LavaFixedError(
                "The model was trained on pixels from 0 to 255, and these lie from 0 to 1. "
                "Multiply them by 255."
            )
        return self.scaler.transform(rows)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """The simulator's integer class scores, (n_samples, n_classes)."""
        return self.simulator.run(self.inputs(X)).scores

    def labels(self, scores: np.ndarray) -> np.ndarray:
        """The class that each row of scores names."""
        return self.classes[scores.argmax(axis=1)]

    def class_indices(self, y: Any) -> np.ndarray:
        """Each label's place among the classes."""
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        labels = np.asarray(y, object).ravel().tolist()
        for sample, label in enumerate(labels):
            if label not in places:
                known = ", ".join(map(repr, list(places)[:5])) + ", ..." * (len(places) > 5)
                raise LavaFixedError(
                    f"Sample {sample} has the label {label!r}, which is none of the model's "
                    f"classes ({known}). Correct it or remove the sample."
                )
        return np.array([places[label] for label in labels], int)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.labels(self.scores(X))

    def describe(self) -> dict[str, Any]:
        """What an export carries so that it can be used without this package, as plain JSON."""
        layer = self.network.layer
        shape = self.image_shape or layer.geometry.input_shape
        return {
            "network_hash": file.network_hash(self.network).hex(),
            "classes": self.classes.tolist(),
            "feature_names": self.feature_names and list(self.feature_names),
            "image_shape": list(shape) if len(shape) > 1 else None,
            "scaler": {
                "definition": "input = number of edges below the value; one row serves all "
                "features, or each has its own",
                "edges": self.scaler.edges.tolist(),
            },
            "encoder": file.encoder_entry(layer.encoder) | layer.encoder.describe(),
            "intercept": self.network.readout.intercept.tolist(),
            "logits_per_score": float(self.network.readout.scale),
        }

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically."""
        write_archive(path, file.FORMAT, file.VERSION, *file.pack(self))

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read a model file, and check everything in it."""
        with read_archive(path, file.FORMAT, file.VERSION) as (header, arrays):
            return cls(**file.unpack(header, arrays))


def _are_fractions(rows: np.ndarray) -> bool:
    return rows.size > 0 and rows.max() <= 1 and rows.min() >= 0 and bool((rows % 1).any())
