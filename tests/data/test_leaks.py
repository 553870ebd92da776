import numpy as np
import pandas as pd
import pytest

N = 240
ROW = np.arange(N)
LABELS = np.repeat(["low", "mid", "top"], N // 3)
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=N).round(3)
UNEVEN_RUNS = np.repeat(np.arange(20), [8, 15, 11, 14] * 5)


def table(name, column, labels=LABELS):
    return pd.DataFrame({"noise": NOISE[: len(column)], name: column, "y": labels}).to_csv(
        index=False
    )


LEAKS = {
    "a counter": ("v", ROW + 5000),
    "a countdown": ("v", N - ROW),
    "a counter with rows taken out": ("v", np.sort(RNG.permutation(3 * N)[:N])),
    "seconds": ("v", ROW * 0.02),
    "a clock that jitters": ("v", ROW * 20 + RNG.integers(-3, 4, N)),
    "a clock that jumps between recordings": ("v", ROW + np.repeat([9000, 200, 4000], N // 3)),
    "a clock that starts again": ("time", ROW % 40 / 10),
    "a clock that jitters widely": ("v", (ROW + RNG.normal(0, 0.25, N)) / 10),
    "a clock that loses a third of its ticks": ("v", RNG.geometric(0.67, N).cumsum() / 50),
    "a clock that loses most of its ticks": ("v", RNG.geometric(0.4, N).cumsum() / 50),
    "events that arrive out of turn": ("v", 1.7e9 + RNG.gamma(1, 30, N).cumsum() + 9 * NOISE),
    "events with a unit in their name": ("elapsed_s", RNG.exponential(3, N).cumsum()),
    "shuffled events": ("timestamp", RNG.integers(1.70e9, 1.71e9, N)),
    "American dates": ("v", pd.date_range("2020", periods=6).repeat(40).strftime("%b %d, %Y")),
    "subjects with any names": ("patient", [chr(97 + n) * 3 for n in UNEVEN_RUNS]),
    "the label, but for a correction": ("v", np.where(ROW == 7, 2, ROW // 80)),
    "a slow clock": ("v", ROW // 4 + 30),
    "times of events": ("v", 1.6e9 + RNG.exponential(50, N).cumsum().round()),
    "times of events, from zero": ("Time (s)", RNG.exponential(50, N).cumsum()),
    "a shuffled clock": ("v", 1_600_000_000 + 60 * RNG.permutation(N)),
    "dates": ("v", pd.date_range("2020-01-01", periods=N // 40).repeat(40)),
    "dates in words": ("v", pd.date_range("2020-01-01", periods=6).repeat(40).strftime("%d %b %Y")),
    "dates as numbers": ("v", pd.date_range("2020-01-01", periods=N).strftime("%Y%m%d")),
    "ids saved as fractions": ("id", RNG.permutation(9 * N)[:N].astype(float)),
    "codes": ("v", [f"{n:08x}" for n in RNG.integers(1 << 32, size=N)]),
    "numbered subjects": ("v", UNEVEN_RUNS + 1),
    "a few subjects": ("subject", ROW // 40 + 1),
    "named subjects": ("v", [f"S{n}" for n in UNEVEN_RUNS]),
    "the label as a number": ("v", np.repeat([7, 2, 4], N // 3)),
    "the label in other words": ("v", np.repeat(["bas", "moyen", "haut"], N // 3)),
    "the label, with gaps": ("v", np.where(ROW % 9, ROW // 80, np.nan)),
}

FEATURES = {
    "a sorted measurement": ("v", np.sort(RNG.normal(size=N))),
    "a sorted, evenly spread measurement": ("v", np.sort(RNG.random(N))),
    "a sorted, rounded measurement": ("v", np.sort(RNG.normal(5, 1, N)).round(1)),
    "sorted ages": ("v", np.sort(RNG.integers(18, 80, N))),
    "sorted scores from one": ("v", np.sort(np.append(RNG.integers(1, N, N - 1), 1))),
    "sorted counts": ("v", np.sort(RNG.poisson(6, N))),
    "sorted prices": ("v", np.sort(RNG.integers(50_000, 900_000, N))),
    "sorted frequencies": ("v", np.sort(RNG.normal(2.4e9, 1e6, N)).round()),
    "sorted durations": ("time", np.sort(RNG.gamma(4, 20, N))),
    "sorted temperatures": ("T", np.sort(RNG.uniform(280, 320, N))),
    "a test that is mostly right": ("v", np.where(ROW % 25, ROW // 80, 1)),
    "a few levels in order": ("v", ROW // 30 + 1),
    "a few times in order": ("time", np.repeat([0, 1, 2, 4, 8, 24], 40)),
    "many categories in order": ("v", [chr(97 + n) * 3 for n in UNEVEN_RUNS]),
    "a grid's coordinate": ("v", ROW % 20),
    "a rank": ("v", RNG.permutation(N)),
    "a measured time": ("time", RNG.exponential(size=N)),
    "a wave": ("v", np.sin(ROW / 9)),
    "a measurement that parts the classes": ("v", ROW // 80 * 10 + RNG.random(N)),
    "levels that part the classes": ("v", ROW // 80 * 2 + ROW % 2),
    "a trait of one class": ("v", ROW // 160),
    "a constant": ("v", np.ones(N)),
}


@pytest.mark.parametrize(("name", "column"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_left_out_and_named_unless_kept(read, caplog, name, column):
    data = read(table(name, column))
    assert (data.feature_names, list(data.left_out)) == (("noise",), [name])
    assert data.X.tolist() == NOISE[:, None].tolist()
    assert f'leaving out "{name}"' in caplog.text
    kept = read(table(name, column), keep=[name])
    assert (kept.feature_names, kept.left_out) == (("noise", name), {})


@pytest.mark.parametrize(("name", "column"), FEATURES.values(), ids=FEATURES)
def test_a_real_feature_is_kept(read, name, column):
    assert read(table(name, column)).feature_names == ("noise", name)


@pytest.mark.parametrize("column", [[10, 20, 30, 40, 50, 60], [0, 0, 0, 1, 1, 1]])
def test_a_small_table_proves_nothing(read, column):
    assert read(table("v", column, list("aaabbb"))).feature_names == ("noise", "v")


def test_subjects_with_one_class_each_are_left_out_however_they_are_numbered(read):
    rng = np.random.default_rng(1)
    subject = np.repeat(ROW, rng.integers(1, 12, N))[:N]
    numbers, ill = rng.integers(1, 9, N).cumsum(), rng.integers(0, 2, N)
    for column, labels in (numbers[subject], ill[subject]), (subject + 1, subject // 20):
        assert list(read(table("v", column, labels)).left_out) == ["v"]


def test_the_first_column_of_a_latin_hypercube_is_kept(read):
    design = pd.DataFrame({"v": (RNG.permutation(N) + RNG.random(N)) / N, "w": NOISE, "y": LABELS})
    assert not read(design.to_csv(index=False)).left_out


def test_a_column_is_judged_by_all_of_its_rows(read):
    labels = np.arange(1500) % 2
    frame = pd.DataFrame({"v": np.where(np.arange(1500) < 1400, labels, 1), "y": labels})
    assert read(frame.to_csv(index=False)).feature_names == ("v",)


def test_a_table_with_only_leaks_is_refused(refusal):
    text = pd.DataFrame({"v": ROW // 80, "y": LABELS}).to_csv(index=False)
    assert refusal(text) == 't.csv has no feature once "v" is left out. Use --keep.'


def test_a_group_is_no_feature(read, refusal, caplog):
    text = table("who", [f"0{n}" for n in UNEVEN_RUNS])
    data = read(text, group="who")
    assert (data.feature_names, data.groups[[0, -1]].tolist()) == (("noise",), ["00", "019"])
    assert not caplog.messages
    assert 'row 2, column "who": the group is empty' in refusal(
        text.replace(",00,", ",,"), group="who"
    )
    assert 'disagree about "who"' in refusal(text, group="who", keep=["who"])
    assert 'no column "whom" for --group' in refusal(text, group="whom")
