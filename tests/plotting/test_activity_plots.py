import numpy as np
import pytest
from matplotlib.figure import Figure

from skgenenet import RegulatorActivity
from skgenenet.datasets import make_response_study
from skgenenet.plotting import plot_activity, plot_drivers


@pytest.fixture(scope="module", params=[(0, 1, 2, 4), (np.nan,)], ids=["times", "no times"])
def model(request):
    study = make_response_study(1500, n_regulators=40, times=request.param, random_state=0)
    return RegulatorActivity(study.prior).fit(study.expression)


def test_a_course_is_drawn_with_its_band_beside_the_control(model):
    name = model.drivers().regulator[0]
    drawn = plot_activity(model, name.lower(), ax=Figure().subplots())
    assert list(drawn.lines) == ["control", "treated"]
    for series, course in model.courses(name).groupby("series"):
        np.testing.assert_allclose(drawn.lines[series].get_ydata(), course["mean"])
        heights = drawn.bands[series].get_paths()[0].vertices[:, 1]
        assert heights.max() == pytest.approx((course["mean"] + 1.96 * course["std"]).max())
    assert drawn.ax.get_title() == name


def test_each_row_of_the_heat_map_is_its_regulators_change(model):
    drawn = plot_drivers(model, top=8, ax=Figure().subplots())
    table, labels = model.drivers().set_index("regulator"), drawn.ax.get_yticklabels()
    for label, row in zip(labels, drawn.image.get_array(), strict=True):
        name = label.get_text().strip("()")
        assert (name == label.get_text()) == (table.fdr[name] < 0.05)
        np.testing.assert_allclose(row, model.courses(name).query("series == 'treated'").change)
    with pytest.raises(ValueError, match="one of 'treated'"):
        plot_drivers(model, "other")
