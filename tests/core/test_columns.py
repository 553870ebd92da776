"""Tables as they come: categories and empty cells, from frames and arrays."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from lava_fixed import FixedWeightClassifier, FixedWeightLayer, load
from lava_fixed.errors import DataWarning, LavaFixedError
from lava_fixed.model import Model
from lava_fixed.model.file import network_hash
from tests.core.test_model_file import rewrite

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
N = 240
FRAME = pd.DataFrame(
    {
        "colour": rng.choice(["red", "blue", "green"], N, p=[0.6, 0.3, 0.1]).astype(object),
        "mass": np.where(rng.random(N) < 0.3, np.nan, rng.normal(50, 5, N)),
        "town": np.where(rng.random(N) < 0.2, None, rng.choice(["Ås", "Lyon"], N)),
        "legs": rng.integers(2, 9, N),
        "tame": rng.random(N) < 0.5,
    }
)
Y = ((FRAME.colour == "blue") | FRAME.mass.isna()).to_numpy()


def fit(X=FRAME, y=Y, weight=None, **settings):
    return FixedWeightClassifier(n_neurons=40, **settings).fit(X, y, weight)


def fingerprint(classifier):
    return network_hash(classifier.model_.network), classifier.model_.describe()["columns"]


@pytest.fixture(scope="module")
def fitted():
    return fit()


def test_categories_and_emptiness_are_learnt_from(fitted):
    assert fit(FRAME[:160], Y[:160]).score(FRAME[160:], Y[160:]) > 0.95
    assert (fitted.n_features_in_, fitted.model_.n_columns) == (5, 5)
    assert fitted.model_.feature_names == tuple(fitted.feature_names_in_) == tuple(FRAME)
    assert fitted.model_.categories[0] == ("red", "blue", "green")
    assert fitted.model_.network.layer.n_features == 3 + 3 + 1 + 2 + 1


FORMS = {
    "category": FRAME.astype({"colour": "category", "town": "category"}),
    "other order": FRAME.astype({"colour": pd.CategoricalDtype(["x", "green", "red", "blue"])}),
    "nullable": FRAME.convert_dtypes(),
    "object": FRAME.astype(object).where(FRAME.notna(), pd.NA),
    "text": FRAME.astype(object).where(FRAME.notna(), "").map(str).replace({"mass": {"": "?"}}),
    "spaced": FRAME.assign(colour=" " + FRAME.colour, town=FRAME.town.str.normalize("NFD")),
    "array": FRAME.to_numpy(object),
    "lists": FRAME.to_numpy(object).tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_dtypes_change_nothing(fitted, form):
    assert fingerprint(fit(FORMS[form])) == fingerprint(fitted)
    assert np.array_equal(fitted.model_.scores(FORMS[form]), fitted.scores(FRAME))


def test_order_batch_and_weights_for_repeats_change_nothing(fitted):
    order, repeats = rng.permutation(N), rng.integers(0, 4, N)
    assert fingerprint(fit(FRAME.iloc[order], Y[order])) == fingerprint(fitted)
    repeats[FRAME.colour == "green"] = 0
    rows = np.repeat(range(N), repeats)
    assert fingerprint(fit(weight=repeats)) == fingerprint(fit(FRAME.iloc[rows], Y[rows]))
    alone = [fitted.scores(FRAME[n : n + 1])[0] for n in range(30)]
    assert np.array_equal(alone, fitted.scores(FRAME)[:30])


def odd_frame():
    odd = FRAME[:20].astype({"legs": float})
    odd.loc[[0, 1], "colour"], odd.loc[2, "colour"], odd.loc[3, "legs"] = "pink", None, np.nan
    return odd


@pytest.mark.parametrize("scaling", ["rank", "minmax", "shared"])
def test_an_export_tells_how_columns_become_inputs(scaling):
    model, odd = fit(scaling=scaling).model_, odd_frame()
    about = json.loads(json.dumps(model.describe()))
    expected = []
    for row in odd.to_numpy(object):
        typical = about["columns"]["typical"]
        cells = [typical[n] if pd.isna(cell) else cell for n, cell in enumerate(row)]
        features = [
            {
                "number": cells[f["column"]],
                "category": cells[f["column"]] == f.get("category"),
                "empty": pd.isna(row[f["column"]]),
            }[f["kind"]]
            for f in about["columns"]["features"]
        ]
        expected.append(np.array(features, float))
    assert np.array_equal(model.rows(odd), expected)
    inputs = (np.array(about["scaler"]["edges"]) < np.array(expected)[:, :, None]).sum(axis=2)
    assert np.array_equal(model.inputs(odd, model.survey()), inputs)
    assert about["columns"]["typical"][:2] == ["red", FRAME.mass.quantile(0.5, "lower")]


def test_the_file_tells_it_too(fitted, tmp_path):
    fitted.save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as file:
        categories = json.loads(bytes(file["header"]))["categories"]
        typical, empty_share = file["columns.typical"], file["columns.empty_share"]
    odd, numbers, marks = odd_frame(), [], []
    for (_, column), known, usual, share in zip(
        odd.items(), categories, typical, empty_share, strict=True
    ):
        if known is None:
            numbers.append(column.fillna(usual))
        else:
            marks += [column.fillna(known[0]) == text for text in known[:64]]
        marks += [column.isna()] * bool(share)
    assert np.array_equal(fitted.model_.rows(odd), np.array(numbers + marks, float).T)
    for again in load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(fitted)):
        assert again.n_features_in_ == 5
        assert np.array_equal(again.scores(FRAME), fitted.scores(FRAME))


@pytest.mark.parametrize("categories", [[["a"]] * 5, [[1, 2, 3], None, ["a", "b"], None, None]])
def test_a_file_whose_categories_do_not_suit_it_is_refused(fitted, tmp_path, categories):
    fitted.save(tmp_path / "m.npz")
    rewrite(tmp_path / "m.npz", {"categories": categories})
    with pytest.raises(LavaFixedError, match="must"):
        Model.load(tmp_path / "m.npz")


def test_what_training_never_saw_is_counted_in_one_warning(fitted):
    with pytest.warns(DataWarning) as caught:
        fitted.predict(odd_frame())
    assert [str(each.message) for each in caught] == [
        'Empty cells where training saw none: 2 (1 in column "colour", 1 in column "legs"). Each '
        'took a typical value. Cells with a category that training never saw: 2 (2 in column "'
        'colour"). Each matched none.'
    ]


def test_only_the_commonest_categories_get_features():
    names = np.array([f"n{n:03}" for n in [*range(100), *range(36, 100)]], object)[:, None]
    model = fit(names, np.arange(164) % 2).model_
    kept = [feature["category"] for feature in model.describe()["columns"]["features"]]
    assert kept == names[36:100, 0].tolist()
    assert not model.inputs(names[:36]).any()


def test_numbered_categories_match_however_they_are_typed():
    frame = pd.DataFrame({"ward": pd.Categorical([7, 8, 9] * 10), "x": rng.random(30)})
    model = fit(frame, frame.ward == 8).model_
    for kind in int, float, str:
        assert np.array_equal(model.inputs(frame.astype({"ward": kind})), model.inputs(frame))


def test_the_layer_takes_them_too():
    layer = FixedWeightLayer(n_neurons=10).fit(FRAME)
    assert np.array_equal(layer.transform(FORMS["nullable"]), layer.transform(FRAME))
    with pytest.warns(DataWarning, match="never saw: 2"):
        assert layer.transform(odd_frame()).shape == (20, 10)


def with_cell(column, cell):
    frame = FRAME.astype(object)
    frame.loc[7, column] = cell
    return frame


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (with_cell(list(FRAME), None), "Sample 7 has no value at all"),
        (with_cell("mass", np.inf), 'Sample 7, column "mass" is infinite'),
        (with_cell("mass", "12 kg"), 'Sample 7, column "mass": "12 kg" is not a number'),
        (FRAME.assign(mass=pd.Timestamp(0)), 'column "mass" holds datetime64'),
    ],
)
def test_a_faulty_cell_is_placed(fitted, X, message):
    for call in fit, fitted.predict:
        with pytest.raises(LavaFixedError, match=message):
            call(X)


def test_a_column_gone_empty_is_refused_unless_chance_explains_it(fitted):
    for name in "legs", "colour", "mass":
        with pytest.raises(LavaFixedError, match=f'"{name}" is empty in all 240 samples'):
            fitted.predict(FRAME.assign(**{name: None}))
    assert len(fitted.predict(FRAME[:6].assign(mass=None))) == 6
    never_filled = FRAME.assign(town=None, mass=np.nan)
    assert len(fit(never_filled).predict(never_filled)) == N


def test_images_have_no_categories_and_no_empty_pixels():
    with pytest.raises(LavaFixedError, match='column "colour" holds categories'):
        fit(image_shape=(1, 5))
    images = rng.random((6, 3, 3))
    classifier = fit(images, [0, 1] * 3)
    images[2, 0, 1] = np.nan
    for call in classifier.predict, lambda X: fit(X, [0, 1] * 3):
        with pytest.raises(LavaFixedError, match="Sample 2, feature 1 is NaN"):
            call(images)


@pytest.mark.parametrize("empty", [pd.NA, None, np.nan])
@pytest.mark.parametrize("kind", ["string", object, "category"])
def test_an_empty_label_is_placed(empty, kind):
    with pytest.raises(LavaFixedError, match="Sample 2 has no label"):
        fit(FRAME[:4], pd.Series(["a", "b", empty, "a"], dtype=kind))
