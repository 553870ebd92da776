"""Models to read data for. No reader looks at their weights, so nothing is trained."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from tests.networks import model_of, random_network


def model_for(features, classes, label_name=None, *, categories=None, usually_empty=()):
    """``features`` is a list of names, or a number for a model without names."""
    names = None if isinstance(features, int) else tuple(features)
    n_features = len(names) if names else features
    network = random_network(0, convolutional=False, n_features=n_features, n_classes=len(classes))
    model = replace(
        model_of(network), classes=np.array(classes), feature_names=names, label_name=label_name
    )
    if not categories and not usually_empty:
        return model
    return SimpleNamespace(
        **{name: getattr(model, name) for name in ("network", "scaler", "classes")},
        feature_names=names,
        label_name=label_name,
        n_columns=n_features,
        categories=categories or {},
        columns=SimpleNamespace(usually_empty=[n in usually_empty for n in range(n_features)]),
    )
