import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator

from skgenenet.datasets import make_gene_network
from skgenenet.exceptions import AssumedTimesWarning
from skgenenet.study.courses import read_courses

NAN = np.nan
SERIES, TIME = ["b", "a", "a", "b", "a", "a"], [5, 10, 0, 1, 2, 2]
PLAIN = pd.DataFrame(
    {"LHY": [1, 2, 3, 4, 5, 8.0], "light": [0, NAN, 1, 1, 0, 0], "GI": [6, NAN, 4, 3, NAN, 1]}
)
COLUMNS = PLAIN.assign(series=SERIES, time=TIME)
INDEXED = COLUMNS.set_index(["series", "time"])


def read(X, **options):
    return read_courses(BaseEstimator(), X, reset=True, **options)


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (INDEXED, {}),
        (INDEXED.swaplevel(), {}),
        (INDEXED.rename_axis([None, None]), {}),
        (INDEXED.rename_axis(["plant", "hour"]), {}),
        (INDEXED.swaplevel().rename_axis([" Time", "plant"]), {}),
        (COLUMNS.set_index(["series", "time"], append=True), {}),
        (COLUMNS.set_index(["series", "time"], drop=False), {}),
        (COLUMNS, {}),
        (COLUMNS.rename(columns={"series": "Series", "time": "TIME"}), {}),
        (COLUMNS.set_index("time").rename_axis("hour"), {}),
        (COLUMNS.set_index("series"), {}),
        (COLUMNS.set_axis(list("uvwxyz")), {}),
        (COLUMNS.astype({"series": "category", "time": str}), {}),
        (COLUMNS.convert_dtypes(), {}),
        (PLAIN, {"series": SERIES, "time": TIME}),
        (COLUMNS.assign(series=0, time=0), {"series": SERIES, "time": TIME}),
        (PLAIN.set_axis(pd.MultiIndex.from_arrays([TIME] * 3)), {"series": SERIES, "time": TIME}),
    ],
)
def test_every_way_to_give_series_and_time_reads_alike(X, options):
    before = X.copy()
    courses = read(X, inputs="light", **options)
    assert list(courses.series_names) == ["a", "b"]
    assert (list(courses.genes), list(courses.input_coding.columns)) == (["LHY", "GI"], ["light"])
    assert_array_equal(courses.series, [0, 0, 0, 1, 1])
    assert_array_equal(courses.time, [0, 2, 10, 1, 5])
    assert_array_equal(courses.values, [[3, 4], [6.5, 1], [2, NAN], [4, 3], [1, 6]])
    assert_array_equal(courses.counts, [[1, 1], [2, 1], [1, 0], [1, 1], [1, 1]])
    assert_array_equal(courses.inputs.ravel(), [1, 0, 0, 1, 0])
    assert courses.label(courses.rows).index.equals(X.index)
    assert_frame_equal(X, before)


def test_no_gap_spans_two_series():
    courses = read(INDEXED)
    assert_array_equal(courses.gaps, [0, 2, 8, 0, 4])
    assert courses.slices == [slice(0, 3), slice(3, 5)]
    assert courses.step == 4


def test_an_array_takes_inputs_by_position_and_masks_as_gaps():
    masked = np.ma.masked_equal(PLAIN.fillna(-1).to_numpy(int), -1)
    courses = read(masked, series=SERIES, time=TIME, inputs=[1])
    assert list(courses.genes) == [0, 2]
    assert_array_equal(courses.values, read(INDEXED, inputs="light").values)
    assert type(courses.label(courses.rows)) is np.ndarray


@pytest.mark.parametrize(
    "index", [pd.Index([0, 1, 2], name="hour"), pd.Index([4, 0.5, 2]), pd.RangeIndex(0, 6, 2)]
)
def test_a_single_level_is_time(index):
    assert_array_equal(read(PLAIN[:3].set_axis(index)).time, sorted(index))


@pytest.mark.parametrize("X", [PLAIN, PLAIN.to_numpy(), PLAIN.set_axis(list("uvwxyz"))])
def test_rows_without_times_are_one_even_series_and_the_user_is_told(X):
    with pytest.warns(AssumedTimesWarning, match="one evenly spaced series"):
        assert_array_equal(read(X).time, range(6))


def test_rows_without_times_are_counted_within_their_series():
    with pytest.warns(AssumedTimesWarning, match="in each series"):
        courses = read(COLUMNS.drop(columns="time"))
    assert_array_equal(courses.time[courses.point], [0, 0, 1, 1, 2, 3])


def test_a_gene_may_be_named_time_beside_an_index_that_has_the_times():
    assert "TIME" in read(INDEXED.rename(columns={"GI": "TIME"})).genes


def test_a_part_is_what_reading_its_rows_alone_gives():
    part, alone = read(INDEXED).part(slice(3, 5)), read(INDEXED.loc[["b"]])
    for name in ("values", "point", "series", "time", "series_names"):
        assert_array_equal(getattr(part, name), getattr(alone, name))
    assert part.index.equals(alone.index)


@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.integers(-2, 2), st.just(NAN) | st.floats(-1e9, 1e9)),
        min_size=1,
    )
)
def test_replicates_are_averaged_as_pandas_does(rows):
    table = pd.DataFrame(rows, columns=["series", "time", "gene"])
    courses, groups = read(table), table.groupby(["series", "time"])["gene"]
    assert_allclose(courses.values[:, 0], groups.mean(), atol=1e-5)
    assert_array_equal(courses.counts[:, 0], groups.count())
    assert_array_equal(courses.point, groups.ngroup())


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (COLUMNS.assign(Time=TIME), {}, "Several columns give"),
        (INDEXED.rename(columns={"GI": "LHY"}), {}, "More than one column is named 'LHY'"),
        (INDEXED.assign(GI="high"), {}, "'GI' holds 'high'"),
        (INDEXED.assign(GI=np.inf), {}, "infinity"),
        (INDEXED.assign(GI=pd.date_range("2020", periods=6)), {}, "'GI' holds dates"),
        (INDEXED.assign(GI=pd.Timedelta(hours=1)), {}, "'GI' holds dates or durations"),
        (COLUMNS.assign(time=[0, 1, NAN, 3, 4, 5]), {}, "time is missing in row 2"),
        (COLUMNS.assign(series=[None, *SERIES[1:]]), {}, "series is missing in row 0"),
        (COLUMNS.assign(time=[0, 1, 2, 3, 4, "ZT5"]), {}, "finite numbers; got 'ZT5'"),
        (COLUMNS.assign(time=np.inf), {}, "finite numbers; got inf"),
        (PLAIN.set_axis(pd.date_range("2020", periods=6)), {}, "not dates"),
        (PLAIN.set_axis(pd.MultiIndex.from_arrays([TIME] * 3)), {}, "more than two levels"),
        (PLAIN, {"time": TIME[1:]}, r"time needs one value per row \(6\)"),
        (INDEXED, {"series": "a"}, "series needs one value per row"),
        (INDEXED, {"inputs": ["dark"]}, r"data lack: \['dark'\]"),
        (INDEXED, {"inputs": list(PLAIN)}, "Every column is an input"),
        (INDEXED.assign(light=[1, 1, 1, NAN, 1, 1]), {"inputs": "light"}, "'light' has no value"),
    ],
)
def test_a_fault_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        read(X, **options)


@pytest.mark.parametrize(
    ("series", "time", "message"),
    [([0] * 6, [0, 1] * 3, "At least 3 time points"), (range(6), TIME, "2 or more time points")],
)
def test_data_without_dynamics_are_refused(series, time, message):
    with pytest.raises(ValueError, match=message):
        read(PLAIN, series=series, time=time).require_dynamics()


@pytest.mark.parametrize("names", [["LHY", "light", "GI"], [7, 8, 9]])
def test_later_data_need_the_training_columns_in_their_order(names):
    estimator, X = BaseEstimator(), INDEXED.set_axis(names, axis=1)
    read_courses(estimator, X, reset=True)
    assert list(read_courses(estimator, X.reset_index(), reset=False).genes) == names
    with pytest.raises(ValueError, match="same order"):
        read_courses(estimator, X[names[::-1]], reset=False)


def test_replicates_with_different_inputs_are_refused():
    with pytest.raises(ValueError, match=r"Rows 4, 5 .* series a at time 2.*'light' differs: 0, 1"):
        read(INDEXED.assign(light=[0, 0, 1, 1, 0, 1]), inputs="light")
    one_blank = read(INDEXED.assign(light=[0, 0, 1, 1, NAN, 1]), inputs="light")
    assert one_blank.inputs[1, 0] == 1


@given(st.integers(0, 1000))
def test_gaps_are_filled_as_numpy_interpolates(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((12, 3)) < 0.5, NAN, rng.normal(size=(12, 3)))
    courses = read(values, series=rng.integers(3, size=12), time=rng.normal(size=12))
    for points in courses.slices:
        time = courses.time[points]
        for given_values, filled in zip(
            courses.values[points].T, courses.filled[points].T, strict=True
        ):
            seen = ~np.isnan(given_values)
            expected = np.interp(time, time[seen], given_values[seen]) if seen.any() else 0
            assert_allclose(filled, expected, atol=1e-12)


def test_inputs_may_be_categories_and_design_columns_are_no_genes():
    X = COLUMNS.assign(
        light=["red", None, "dark", "blue", "dark", "dark"], Batch=list("xxxyyy"), replicate="r"
    )
    estimator = BaseEstimator()
    courses = read_courses(estimator, X, inputs="light", reset=True)
    assert list(courses.genes) == ["LHY", "GI"]
    assert list(courses.batch) == list("xxxyyy")
    assert list(courses.input_coding.columns) == ["light=blue", "light=red"]
    assert_array_equal(courses.inputs, [[0, 0], [0, 0], [0, 0], [1, 0], [0, 1]])
    assert_array_equal(courses.input_coding.read({"light": "red"}, 1), [[0, 1]])
    with pytest.raises(ValueError, match=r"no category 'green'.*dark, blue, red"):
        read_courses(estimator, X.assign(light="green"), inputs="light", reset=False)


def test_a_fast_first_step_is_no_restart_and_neither_is_a_wild_sample():
    rows = make_gene_network(30, design="relaxation", random_state=401).expression.to_numpy().copy()
    rows[52] = np.random.default_rng(0).uniform(0, 1.5, 30)
    with pytest.warns(AssumedTimesWarning, match="rows 0, 15, 30, 45, 60, 75, 90, 105 "):
        read(rows)


@pytest.mark.parametrize("lengths", [[15] * 6, [9, 15, 12, 14, 10, 15]])
def test_series_are_found_in_rows_without_times(lengths):
    table = make_gene_network(20, design="relaxation", random_state=1).expression
    rows = np.vstack([table.loc[k + 1].iloc[:n] for k, n in enumerate(lengths)])
    starts = ", ".join(map(str, np.cumsum([0, *lengths[:-1]])))
    with pytest.warns(
        AssumedTimesWarning, match=f"6 evenly spaced series, which start at rows {starts} "
    ):
        assert read(rows).is_ordered
    with pytest.warns(AssumedTimesWarning, match="one evenly spaced series"):
        assert not read(np.random.default_rng(0).permutation(rows)).is_ordered
    with pytest.warns(AssumedTimesWarning, match="one evenly spaced series"):
        read(table.loc[1].to_numpy())
