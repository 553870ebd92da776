"""Models to read data for. No reader looks at their weights, so nothing is trained."""

import numpy as np

from lava_fixed.model import Model
from lava_fixed.model.columns import Columns
from lava_fixed.model.scaler import Scaler
from tests.networks import random_network


def model_for(features, classes, label_name=None, *, categories=None, usually_empty=()):
    """``features`` is a list of names, or a number for a model without names."""
    names = None if isinstance(features, int) else tuple(features)
    n_columns = len(names) if names else features
    empty_share, zeros = np.isin(range(n_columns), usually_empty) * 0.9, np.zeros(n_columns)
    columns = Columns(empty_share, zeros, zeros, categories or {})
    shape = {"n_features": columns.n_features, "n_classes": len(classes)}
    network = random_network(0, convolutional=False, **shape)
    scaler = Scaler(np.tile(np.arange(256.0), (columns.n_features, 1)))
    return Model(network, scaler, np.array(classes), names, label_name, columns=columns)
