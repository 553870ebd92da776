"""A trained model: the integer network, what surrounds it, and its file."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.network import LIF, Layer, Network, Readout
from lava_fixed.network.encoders import Encoder
from lava_fixed.network.geometries import Convolution
from lava_fixed.plumbing.archive import read_archive, to_json, write_archive
from lava_fixed.plumbing.arrays import check_shape, freeze_floats
from lava_fixed.plumbing.files import PathLike
from lava_fixed.scaling import Scaler
from lava_fixed.settings import ClassifierSettings
from lava_fixed.simulator import Simulator

FORMAT = "lava-fixed model"
VERSION = 1


@dataclass(frozen=True, eq=False)
class Origin:
    """What `fit` knew before it rounded. The quantization report reads it; no target does."""

    settings: dict[str, Any]
    """The estimator's parameters."""
    data_hash: str
    """`hash_rows` of the 8-bit training inputs."""
    weights: np.ndarray
    """The layer's weights, in the units of the integer ones."""
    readout_weights: np.ndarray
    """Logits per count."""
    readout_intercept: np.ndarray

    def __post_init__(self) -> None:
        if isinstance(pairs := self.settings.get("class_weight"), list):
            object.__setattr__(self, "settings", self.settings | {"class_weight": dict(pairs)})
        ClassifierSettings(**self.settings).check_settings()
        freeze_floats(self, "weights", 2)
        freeze_floats(self, "readout_weights", 2)
        freeze_floats(self, "readout_intercept", 1)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A readout fitted on an analogue target's own counts, and that target's settings as JSON."""

    readout: Readout
    settings: dict[str, Any]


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

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.labels(self.scores(X))

    def describe(self) -> dict[str, Any]:
        """What an export carries so that it can be used without this package, as plain JSON."""
        layer = self.network.layer
        encoder = layer.encoder
        image_shape = layer.convolution.image_shape if layer.convolution else self.image_shape
        table = "schedule" if encoder.kind == "regular" else "cutoffs"
        return {
            "network_hash": network_hash(self.network).hex(),
            "classes": self.classes.tolist(),
            "feature_names": self.feature_names and list(self.feature_names),
            "image_shape": image_shape and list(image_shape),
            "scaler": {
                "definition": "input = number of edges below the value; one row serves all "
                "features, or each has its own",
                "edges": self.scaler.edges.tolist(),
            },
            "encoder": {
                **asdict(encoder),
                "definition": encoder.definition,
                table: getattr(encoder, table).astype(int).tolist(),
            },
            "intercept": self.network.readout.intercept.tolist(),
            "logits_per_score": float(self.network.readout.scale),
        }

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically."""
        header, arrays = _pack(_parts(self.network))
        extras = {"scaler": self.scaler, "origin": self.origin}
        if self.photonic:
            extras["photonic_readout"] = self.photonic.readout  # type: ignore[assignment]
        extra_header, extra_arrays = _pack(extras)
        if self.origin and isinstance(weights := self.origin.settings.get("class_weight"), dict):
            # As pairs, since JSON would turn every label into text.
            pairs = {"class_weight": list(weights.items())}
            extra_header["origin"]["settings"] = self.origin.settings | pairs
        header |= extra_header | {
            "classes": self.classes.tolist(),
            "classes_dtype": self.classes.dtype.name if self.classes.dtype.kind != "U" else "str",
            "feature_names": self.feature_names,
            "label_name": self.label_name,
            "image_shape": self.image_shape,
            "photonic_settings": self.photonic and self.photonic.settings,
        }
        write_archive(path, FORMAT, VERSION, header, arrays | extra_arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read a model file, and check everything in it."""
        with read_archive(path, FORMAT, VERSION) as (header, arrays):

            def part(name: str, kind: type, **inner: Any) -> Any:
                if header.get(name) is None:
                    return None
                stored = {
                    key.split(".")[1]: arrays[key] for key in arrays if key.startswith(f"{name}.")
                }
                return kind(**header[name], **stored, **inner)

            layer = part(
                "layer",
                Layer,
                encoder=Encoder(**header["encoder"]),
                lif=part("lif", LIF),
                convolution=part("convolution", Convolution),
            )
            names, photonic = header["feature_names"], part("photonic_readout", Readout)
            return cls(
                Network(layer, part("readout", Readout)),
                part("scaler", Scaler),
                np.array(header["classes"], dtype=header["classes_dtype"]),
                None if names is None else tuple(names),
                header["label_name"],
                part("origin", Origin),
                photonic and Calibration(photonic, header["photonic_settings"]),
                tuple(header["image_shape"]) if header.get("image_shape") else None,
            )


def network_hash(network: Network) -> bytes:
    """A SHA-256 of everything that decides a network's scores."""
    header, arrays = _pack(_parts(network))
    del header["readout"]["scale"]
    digest = hashlib.sha256(to_json([header, {k: v.shape for k, v in arrays.items()}]).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].astype("<i8").tobytes())
    return digest.digest()


def hash_rows(inputs: np.ndarray) -> str:
    """A hash of the distinct rows of uint8 ``inputs``, whatever their order."""
    rows = {hashlib.blake2b(row, digest_size=8).digest() for row in np.ascontiguousarray(inputs)}
    return hashlib.sha256(b"".join(sorted(rows))).hexdigest()


def _are_fractions(rows: np.ndarray) -> bool:
    return rows.size > 0 and rows.max() <= 1 and rows.min() >= 0 and bool((rows % 1).any())


def _parts(network: Network) -> dict[str, Any]:
    layer = network.layer
    return {
        "encoder": layer.encoder,
        "lif": layer.lif,
        "convolution": layer.convolution,
        "layer": layer,
        "readout": network.readout,
    }


def _pack(parts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Split dataclasses into JSON and arrays. A field named as a part is left to that part."""
    header: dict[str, Any] = {}
    arrays = {}
    for name, part in parts.items():
        if part is None:
            continue
        header[name] = {}
        for field in fields(part):
            value = getattr(part, field.name)
            if isinstance(value, np.ndarray):
                arrays[f"{name}.{field.name}"] = value
            elif field.name not in parts:
                header[name][field.name] = value
    return header, arrays
