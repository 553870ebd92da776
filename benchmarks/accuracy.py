"""Accuracy of the defaults on tables, and of the image presets on a test set.

Run: python benchmarks/accuracy.py [tables] [image-small] [image] [image-large] [--seeds N]
With --train and --test, the presets take those IDX files in place of MNIST.
"""

import argparse

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lava_fixed import FixedWeightClassifier
from lava_fixed.activity import measure_activity
from lava_fixed.presets import PRESETS
from lava_fixed_deploy.data import load_data


def tables():
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    baseline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    for name, (X, y) in {
        "Iris": datasets.load_iris(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "circles": datasets.make_circles(1000, noise=0.1, factor=0.5, random_state=0),
    }.items():
        ours, theirs = (
            cross_val_score(classifier, X, y, cv=folds).mean()
            for classifier in (FixedWeightClassifier(), baseline)
        )
        print(f"{name}: {ours:.1%}, standardised logistic regression {theirs:.1%}")


def images(preset, train, test, n_seeds, sources):
    for weights in sources:
        accuracies = []
        for seed in range(n_seeds):
            classifier = FixedWeightClassifier(
                **PRESETS[preset], weights=weights, random_state=seed
            )
            accuracies.append(classifier.fit(train.X, train.y).score(test.X, test.y))
            if seed == 0:
                activity = measure_activity(
                    classifier.model_.network, classifier.model_.inputs(test.X)
                )
        each = ", ".join(f"{accuracy:.2%}" for accuracy in accuracies)
        print(
            f"{preset}, {weights}: mean {np.mean(accuracies):.2%} of "
            f"{each}; with seed 0, an image takes "
            f"{activity.input_spikes:,.0f} input spikes, {activity.layer_spikes:,.0f} layer spikes "
            f"and {activity.synaptic_operations:,.0f} synaptic operations",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["tables", "image-small", "image", "image-large"]
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--train", default="mnist-train")
    parser.add_argument("--test", default="mnist-test")
    parser.add_argument("--weights", nargs="+", default=["logistic", "uniform"])
    given = parser.parse_args()
    for part in given.parts:
        if part == "tables":
            tables()
        else:
            images(part, load_data(given.train), load_data(given.test), given.seeds, given.weights)
