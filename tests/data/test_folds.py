import itertools

import numpy as np
from sklearn.metrics import confusion_matrix

from lava_fixed_deploy.folds import assign_folds, thinned

Y = np.repeat([0, 1, 2], [50, 7, 23])
X = np.random.default_rng(0).random((80, 4))


def test_folds_share_each_class_evenly():
    table = confusion_matrix(Y, assign_folds(X, Y))[:3]
    assert np.ptp(table, axis=1).max() == 1 and table.sum(axis=0).tolist() == [16] * 5


def test_copies_share_a_fold():
    folds = assign_folds(np.tile(X, (3, 1)), np.tile(Y, 3))
    assert np.array_equal(folds, np.tile(assign_folds(X, Y), 3))


def test_rows_that_recur_by_chance_are_dealt_like_any_others():
    switches = np.tile(list(itertools.product([0, 1], repeat=3)), (10, 1))
    assert np.array_equal(assign_folds(switches, Y), assign_folds(X, Y))


def test_thinning_keeps_each_class_its_share():
    y = np.tile([0, 0, 0, 1], 100)
    assert np.bincount(y[thinned(np.arange(400), y, 40)]).tolist() == [30, 10]


def test_columns_that_depend_on_each_other_make_no_copies():
    level = np.random.default_rng(0).integers(0, 6, 80)
    one_hot = np.eye(6)[level]
    assert np.array_equal(assign_folds(one_hot, Y), assign_folds(X, Y))


def test_a_table_of_switches_that_was_doubled_keeps_its_copies_together():
    rng = np.random.default_rng(0)
    switches, y = rng.integers(0, 2, (600, 11)), rng.integers(0, 2, 600)
    folds = assign_folds(np.tile(switches, (2, 1)), np.tile(y, 2))
    assert np.array_equal(folds[:600], folds[600:])


def test_groups_stay_whole():
    groups = np.random.default_rng(0).choice(list("abcdefghijk"), 80)
    folds = assign_folds(X, Y, groups=groups)
    assert len(set(zip(groups, folds, strict=True))) == 11 and set(folds) == set(range(5))
