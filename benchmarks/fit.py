"""`fit` beside scikit-learn's logistic regression on the raw features, and one sample's latency.

Each fit has a process of its own, for its peak memory. Run: python benchmarks/fit.py
"""

import resource
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from common import mnist, seconds
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import LogisticRegression

from lava_fixed import FixedWeightClassifier


def samples(name, n_samples):
    if name == "table":
        return make_classification(n_samples, 20, n_informative=10, n_classes=5, random_state=0)
    images, labels = (part[:n_samples] for part in mnist()[:2])
    return images.reshape(n_samples, -1) / 255, labels


def measure(kind, name, n_samples):
    warnings.simplefilter("ignore")  # LogisticRegression stops at its default 100 iterations.
    X, y = samples(name, n_samples)
    kind().fit(X[:100], y[:100])
    taken = seconds(lambda: kind().fit(X, y))
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def microseconds(classifier, sample):
    return np.median(timeit.repeat(lambda: classifier.predict(sample), number=100, repeat=21)) * 1e4


if __name__ == "__main__":
    for job in (("MNIST", 6000), ("MNIST", 60_000), ("table", 20_000), ("table", 1_000_000)):
        (ours, our_mb), (theirs, their_mb) = (
            in_new_process(kind, *job) for kind in (FixedWeightClassifier, LogisticRegression)
        )
        print(
            f"fit, {job[0]}, {job[1]:,} samples: {ours:.2f} s in {our_mb:.0f} MB, "
            f"LogisticRegression {theirs:.2f} s in {their_mb:.0f} MB, ratio {theirs / ours:.1f}"
        )
    X, y = load_iris(return_X_y=True)
    ours, theirs = (
        microseconds(classifier.fit(X, y), X[:1])
        for classifier in (FixedWeightClassifier(), LogisticRegression(max_iter=1000))
    )
    print(
        f"predict, one Iris sample: {ours:.0f} us, LogisticRegression {theirs:.0f} us, "
        f"ratio {theirs / ours:.1f}"
    )
