import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lava_fixed_deploy.data import Data, load_data, samples, stream_data
from tests.data.models import model_for

NAN = float("nan")


def table(cells, delimiter=","):
    rows = [("c", "x", "y"), *((c, str(n * 7 % 5), "aab"[n % 3]) for n, c in enumerate(cells))]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def texts(data):
    assert data.X["c"].dtype == "category"
    return [None if pd.isna(cell) else cell for cell in data.X["c"]]


@pytest.mark.parametrize("empty", ["", " ", "NA", "n/a", "#N/A", "NaN", "?", "null", "None", "-"])
def test_an_empty_cell_among_numbers_is_nan(read, empty):
    text = table([empty, "1.5", empty, "2"])
    for data in read(text), read(text, model_for(["c", "x"], ["a", "b"])):
        np.testing.assert_array_equal(data.X[:, 0], [NAN, 1.5, NAN, 2])


def test_true_and_false_may_have_gaps(read):
    np.testing.assert_array_equal(read(table(["", "True", "false"])).X[:, 0], [NAN, 1, 0])


@pytest.mark.parametrize(
    "levels",
    [
        ["red", "dark blue"],
        ["none", "None of these", "some"],
        ["+", "-"],
        ["EU", "NA", "APAC"],
        ["2", "4", "more"],
        ["36 months", "60 months"],
        ["<0", "0<=X<200", ">=200"],
        ["10-19", "20-29"],
        ["april", "may"],
        ["yes"],
    ],
    ids=str,
)
def test_categories_stay_as_written(read, levels):
    cells = [level for level in levels for _ in range(5)]
    data = read(table([*cells, "", "?", "N/A"]))
    assert texts(data) == [*cells, None, None, None]
    assert list(data.X.columns) == list(data.feature_names) == ["c", "x"]
    assert data.X["x"].dtype == float
    assert sorted(data.X["c"].cat.categories) == sorted(levels)


def test_na_among_words_is_empty(read):
    assert texts(read(table(["red", "NA", "red", "blue"]))) == ["red", None, "red", "blue"]


@pytest.mark.parametrize("slip", ["1.2.3", "12 kg", "l2", "#DIV/0!"])
@pytest.mark.parametrize("n_levels", [2, 40])
def test_a_slip_among_numbers_is_refused(refusal, slip, n_levels):
    cells = [str(n % n_levels) for n in range(40)]
    assert f'row 42, column "c": "{slip}" is not a number' in refusal(table([*cells, slip]))


def test_a_frequent_word_among_measurements_is_refused(refusal):
    assert '"<LOD" is not a number' in refusal(table(["<LOD"] * 60 + [f"{n}.5" for n in range(30)]))


def test_a_level_that_is_rare_or_comes_late_makes_categories(read):
    cells = [str(n % 4) for n in range(1500)] + ["5+"] * 9
    assert texts(read(table(cells))) == cells


def test_codes_that_are_mostly_numbers_are_categories_if_kept(read, refusal):
    cells = [str(250 + n * 7 % 30) for n in range(60)] + ["V45", "E909"]
    assert "--keep it" in refusal(table(cells))
    assert texts(read(table(cells), keep=["c"])) == cells


def test_a_model_knows_its_categories_as_other_programs_spell_them(read):
    model = model_for(["c", "x"], ["a", "b"], categories={0: ("2", "True", "AAA", "Aaa", "a")})
    found = texts(read(table(["2.0", "TRUE", "true", "Aaa", "AAA", "A"]), model))
    assert found == ["2", "True", "True", "Aaa", "AAA", "A"]


@pytest.mark.parametrize("text", ["red,1.5\n", "Body Mass,HUE\n1.5,red\n"])
def test_a_model_of_categories_answers_whatever_its_columns_are_called(read, text):
    model = model_for(["hue", "body_mass"], ["a", "b"], categories={0: ("blue", "red")})
    assert model.values(read(text, model).X).tolist() == [[1, 1.5]]


def test_two_spellings_of_a_category_are_refused_unless_kept(read, refusal):
    cells = ["AAA", "Aaa"] * 3
    assert '"AAA" and "Aaa" look like one category' in refusal(table(cells))
    assert texts(read(table(cells), keep=["c"])) == cells


def test_a_table_of_text_alone_is_read_with_or_without_a_header(read):
    body = "red,big,a\nblue,big,b\nred,small,b\nblue,small,a\n"
    model = model_for(2, ["a", "b"], categories={0: ("blue", "red"), 1: ("big", "small")})
    for data in read(body), read("Shapes\nhue,size,kind\n" + body), read(body, model):
        assert data.X.to_numpy().tolist() == [line.split(",")[:2] for line in body.split()]
    assert read("red,big", model).X.to_numpy().tolist() == [["red", "big"]]


def test_spaces_do_not_part_a_models_only_category(read):
    model = model_for(["c"], [0, 1], categories={0: ("La Paz", "San Jose")})
    assert texts(read("c\nLa Paz\nSan Jose\n", model)) == ["La Paz", "San Jose"]


def test_a_models_text_column_is_text_however_it_looks(read, refusal):
    model = model_for(["c", "x"], ["a", "b"], categories={0: ("01", "1.50", "NA", "more")})
    assert texts(read(table(["01", "1.50", "NA", "7", "?"]), model)) == [
        *["01", "1.50", "NA", "7"],
        None,
    ]
    assert '"red" is not a number' in refusal("c,x\n01,red\n01,red\n", model)


@pytest.mark.parametrize("late", [["red", "blue"], ["1.5", "2"]])
def test_a_column_may_be_empty_for_the_first_blocks(read, small_blocks, late):
    data = read(table([""] * 40 + late * 9))
    column = pd.DataFrame(data.X).iloc[:, 0]
    assert column[:40].isna().all()
    assert [str(cell).removesuffix(".0") for cell in column[40:]] == late * 9
    assert data.is_frame == (late[0] == "red")


def test_blocks_with_different_categories_join_and_slice(read, small_blocks):
    cells = ["b"] * 20 + ["", "c"] * 9 + ["a"] * 20
    data = read(table(cells).replace("\n", ",1\n").replace("y,1", "y,z"), label="y", group="x")
    expected = [cell or None for cell in cells]
    assert len(data) == len(cells)
    assert texts(data) == expected
    for rows in slice(15, 25), np.array([57, 0, 20]), np.arange(58) % 9 == 0:
        part = data[rows]
        assert texts(part) == np.array(expected)[rows].tolist()
        assert part.groups.tolist() == [str(n * 7 % 5) for n in np.arange(58)[rows]]


def test_numbers_give_each_category_a_code():
    frame = pd.DataFrame({"c": pd.Categorical(["b", None, "a"]), "x": [NAN, 1, 2]})
    np.testing.assert_array_equal(Data(frame).numbers, [[1, NAN], [NAN, 1], [0, 2]])


def test_frames_count_towards_the_memory_limit(refusal, monkeypatch):
    monkeypatch.setattr(samples, "MAX_DATA_BYTES", 63)
    assert "samples in t.csv: 64" in refusal(table(["red"] * 4))


@pytest.mark.parametrize("categories", [{}, {0: ("7", "8")}])
def test_a_column_gone_empty_is_refused_for_a_model(read, refusal, small_blocks, categories):
    model = model_for(["c", "x"], ["a", "b"], categories=categories)
    assert 'column "c" is empty in all 30 rows' in refusal(table(["NA"] * 30), model)
    assert len(read(table([""] * 29 + ["7"]), model)) == 30
    assert sum(map(len, stream_data("t.csv", model))) == 30
    assert len(read(table([""] * 2), model)) == 2
    assert len(read(table([""] * 30), model_for(["c", "x"], ["a", "b"], usually_empty=[0]))) == 30


def test_no_answer_precedes_the_refusal_of_a_short_file(tmp_path):
    (tmp_path / "t.csv").write_text(table([""] * 30))
    with pytest.raises(ValueError, match="is empty in all"):
        next(stream_data(tmp_path / "t.csv", model_for(["c", "x"], ["a", "b"])))


@pytest.mark.parametrize(
    ("cells", "delimiter", "with_point", "with_comma"),
    [
        (["640", "2.500", "31.000"], ";", [640, 2.5, 31], [640, 2500, 31000]),
        (["640", "2.500", "31.000"], "\t", [640, 2.5, 31], [640, 2500, 31000]),
        (["1.500", "2.500", "3.125"], ";", [1.5, 2.5, 3.125], [1500, 2500, 3125]),
        (["640", "2,500", "31,000"], ";", [640, 2500, 31000], [640, 2.5, 31]),
    ],
)
def test_a_mark_that_could_be_either_needs_the_option(
    read, refusal, cells, delimiter, with_point, with_comma
):
    text = table(cells, delimiter)
    assert "--decimal" in refusal(text)
    assert read(text, decimal=".").X[:, 0].tolist() == with_point
    assert read(text, decimal=",").X[:, 0].tolist() == with_comma


def test_one_plain_fraction_settles_the_mark(read):
    assert read(table(["640", "2.500", "0.125"], ";")).X[:, 0].tolist() == [640, 2.5, 0.125]
    assert read(table(["1.500", "2.500", "3.125"])).X[:, 0].tolist() == [1.5, 2.5, 3.125]


def test_a_named_mark_allows_only_thousands_beside_it(read, refusal):
    assert read(table(["1.234.567,5", "2", "3"], ";"), decimal=",").X[0, 0] == 1234567.5
    assert '"1.25" is not a number' in refusal(table(["1.25", "2", "3"], ";"), decimal=",")


def test_a_doubtful_mark_far_down_is_refused(refusal):
    assert 'row 1,102, column "c": "1.250" can' in refusal(table(["950"] * 1100 + ["1.250"], ";"))


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a b", "c,d", "e;f", None]), st.none() | st.floats(-0.9, 0.9)),
        max_size=9,
    ),
    st.sampled_from(",;\t"),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, rows, delimiter):
    frame = pd.DataFrame([*rows, ("g", 0.5), ("g", 0.25)], columns=["c", "x"]).assign(z=1.5)
    frame["y"] = np.arange(len(frame)) % 2
    path = tmp_path_factory.mktemp("table") / "t.csv"
    frame.to_csv(path, sep=delimiter, index=False)
    data = load_data(path)
    assert texts(data) == [row[0] for row in rows] + ["g", "g"]
    np.testing.assert_array_equal(data.X["x"], frame["x"])
