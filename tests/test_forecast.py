import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

from skgenenet.forecast import MAX_STEPS, forecast_each_series
from skgenenet.study.courses import read_courses

HISTORY = pd.DataFrame(
    {
        "series": ["wet", "wet", "dry", "dry"],
        "time": [0, 2, 7, 5],
        "LHY": [1, 2, 4, 3],
        "GI": [5, 6, 8, 7],
        "light": [0, 10, 20, 0],
        "heat": [0, 30, 40, 0],
    }
)


def echo(table=HISTORY, n_steps=3, inputs=None, names=("light", "heat")):
    """Forecast with a model whose mean is its drives and whose std is its last measurement."""
    history = read_courses(BaseEstimator(), table, inputs=names, reset=True)

    def simulate(points, drives):
        last = np.tile(history.values[points][-1], (len(drives), 1))
        return np.broadcast_to(drives, last.shape), last

    return forecast_each_series(history, n_steps, 0.5, inputs, simulate)


def test_each_series_goes_on_from_its_own_end_with_its_last_inputs():
    mean, std = echo(n_steps=2)
    assert list(mean.index) == [("dry", 7.5), ("dry", 8), ("wet", 2.5), ("wet", 3)]
    assert (mean.index.names, list(mean)) == (["series", "time"], ["LHY", "GI"])
    assert std.index.equals(mean.index)
    assert_array_equal(mean, [[20, 40], [20, 40], [10, 30], [10, 30]])
    assert_array_equal(std, [[4, 8], [4, 8], [2, 6], [2, 6]])


def test_one_series_is_labelled_by_time_alone():
    index = echo(HISTORY[:2]).mean.index
    assert (index.name, list(index)) == ("time", [2.5, 3, 3.5])


@pytest.mark.parametrize(
    "inputs",
    [
        [[1, 9], [2, 9], [3, 9]],
        {"heat": 9, "light": [1, 2, 3]},
        pd.DataFrame({"heat": 9, "note": "text", "light": [1, 2, 3]}, index=[8, 7, 6]),
    ],
)
def test_the_last_input_drives_the_first_step_and_given_ones_the_rest(inputs):
    mean = echo(inputs=inputs).mean
    assert_array_equal(mean.loc["wet"], [[10, 30], [1, 9], [2, 9]])
    assert_array_equal(mean.loc["dry"], [[20, 40], [1, 9], [2, 9]])


@pytest.mark.parametrize(
    ("inputs", "expected"), [([1, 2, 3], [1, 2]), (pd.Series([1, 2, 3]), [1, 2]), (4, [4, 4])]
)
def test_a_single_input_needs_no_table(inputs, expected):
    mean = echo(HISTORY[:2], inputs=inputs, names=["light"]).mean
    assert list(mean["LHY"]) == [10, *expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_steps": 0}, "n_steps"),
        ({"n_steps": MAX_STEPS + 1}, "n_steps"),
        ({"inputs": {"light": 1}}, r"lacks \['heat'\]"),
        ({"inputs": [1, 2, 3]}, "a column for each"),
        ({"inputs": np.ones((4, 2))}, "needs 3 rows"),
        ({"inputs": {"light": 1, "heat": np.nan}}, "finite numbers"),
        ({"inputs": {"light": "on", "heat": 1}}, "'on'"),
        ({"inputs": [1, 2, 3], "names": None}, "fitted without any"),
    ],
)
def test_a_fault_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        echo(**options)
