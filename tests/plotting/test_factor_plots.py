import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from skgenenet import ProbabilisticPCA
from skgenenet.plotting.factors import plot_dna_walk, plot_loadings, plot_scree

X = pd.DataFrame(scale(load_wine().data), columns=["$a_$", *"bcdefghijklm"])


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.draw_without_rendering()  # $a_$ would fail here as mathematics.


def test_the_scree_shows_the_eigenvalues_and_the_choice(ax):
    ppca, expected = ProbabilisticPCA(4).fit(X), np.linalg.eigvalsh(X.corr())[::-1]
    drawn = plot_scree(ppca, X, ax=ax)
    assert drawn.ax is ax
    assert_allclose(drawn.eigenvalues.get_ydata(), expected)
    assert_allclose(drawn.chosen.get_xydata(), [[4, expected[3]]])
    assert_allclose(drawn.noise.get_ydata(), expected[4:].mean())


def test_the_scree_needs_the_data_only_if_the_model_lacks_the_eigenvalues():
    drawn = plot_scree(ProbabilisticPCA(0.5).fit(X), max_components=9)
    pyplot.close(drawn.ax.figure)
    assert len(drawn.eigenvalues.get_ydata()) == 9
    with pytest.raises(ValueError, match="Pass the data"):
        plot_scree(ProbabilisticPCA(4).fit(X))


@pytest.mark.parametrize("unit", [1e-6, 1, 300, 1e6])
def test_the_loadings_can_be_read_without_colour(ax, unit):
    ppca = ProbabilisticPCA(3, rotation="varimax").fit(X * unit)
    drawn = plot_loadings(ppca, ax=ax)
    assert_array_equal(drawn.image.get_array(), ppca.loadings_)
    numbers = [float(text.get_text().replace("\N{MINUS SIGN}", "-")) for text in drawn.numbers]
    assert_allclose(numbers, ppca.loadings_.ravel(), atol=0.01 * unit)
    assert ax.get_yticklabels()[1].get_text() == "b"


def test_of_many_variables_each_factor_shows_its_strongest(ax):
    ppca = ProbabilisticPCA(20).fit(np.random.default_rng(0).normal(size=(50, 500)))
    plot_loadings(ppca, max_features=20, ax=ax)
    shown = {int(label.get_text()) for label in ax.get_yticklabels()}
    assert shown >= set(np.abs(ppca.loadings_).argmax(axis=0))
    assert ax.get_ylabel() == "20 of 500 variables"


def test_the_spider_has_a_leg_for_each_codon_position(ax):
    drawn = plot_dna_walk("ATG" * 5, name="$a_$", ax=ax)
    assert_array_equal([leg.get_xydata()[-1] for leg in drawn.legs], [[5, 0], [-5, 0], [0, 5]])
    assert len({leg.get_marker() for leg in drawn.legs}) == 3
