from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_circadian_clock
from skgenenet.plotting import plot_dependency, plot_network, plot_probabilities, plot_profiles

X = make_circadian_clock().expression.rename(columns={"GI": "$a_$"})


@pytest.fixture(scope="module")
def net():
    return ARDNetworkInferrer(inputs=["light"], n_sweeps=20, random_state=0).fit(X)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def edge_table(*rows):
    return pd.DataFrame(rows, columns=["regulator", "target", "sign", "probability"])


def test_the_network_has_the_estimators_edges(net):
    ax = Figure().add_subplot()
    drawn = plot_network(net, min_probability=0.3, ax=ax)
    ax.figure.draw_without_rendering()  # $a_$ would fail here as mathematics.
    edges = net.edges(0.3)
    assert drawn.ax is ax
    assert set(drawn.nodes) >= set(net.genes_)
    assert list(drawn.edges) == list(zip(edges.regulator, edges.target, strict=True))


def test_heads_show_the_sign_and_widths_the_probability():
    drawn = plot_network(edge_table(("A", "B", 1, 0.9), ("B", "C", -1, 0.6), ("C", "A", 1, 0.1)))
    drawn.ax.figure.draw_without_rendering()
    arrow, bullet = drawn.edges.values()
    assert arrow.get_linewidth() > bullet.get_linewidth()
    for edge, target, n_vertices in ((arrow, "B", 3), (bullet, "C", 25)):
        head = drawn.ax.transData.transform(edge.get_path().vertices[3:-1])
        box = drawn.nodes[target].get_bbox_patch().get_window_extent()
        assert len(head) == n_vertices  # A triangle, or a circle.
        assert box.padded(20).contains(*head.mean(axis=0))
        assert not box.padded(-2).contains(*head.mean(axis=0))


def test_a_neighbourhood_follows_edges_both_ways():
    chain = edge_table(*((a, b, 1, 1.0) for a, b in zip("ABCDEF", "BCDEFG", strict=True)))
    assert set(plot_network(chain, around="D").nodes) == set("CDE")
    assert set(plot_network(chain, around="D", depth=2).nodes) == set("BCDEF")
    with pytest.raises(ValueError, match=r"no gene named 'Z'"):
        plot_network(chain, around="Z")


@pytest.mark.parametrize("around", [False, True])
@pytest.mark.parametrize("name", ["AT1G{:05}".format, "ENSG{:011}".format])
def test_a_large_network_stays_legible(name, around):
    rng = np.random.default_rng(0)
    edges = edge_table(*((name(k % 20), name(k), 1, rng.uniform(0.5, 1)) for k in range(20, 1000)))
    drawn = plot_network(edges, around=name(0) if around else None)
    drawn.ax.figure.draw_without_rendering()
    boxes = [label.get_bbox_patch().get_window_extent() for label in drawn.nodes.values()]
    assert 39 <= len(boxes) <= 40
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert drawn.ax.get_legend().get_title().get_text().startswith(f"{len(drawn.edges)} of")


def test_a_network_without_edges_says_so():
    drawn = plot_network(edge_table(("A", "B", 1, 0.1)))
    assert "No edge" in drawn.ax.get_legend().get_title().get_text()
    assert not plot_network(edge_table()).nodes


@pytest.mark.parametrize("max_genes", [3, 40])
def test_each_cell_of_the_heat_map_matches_its_labels(net, max_genes):
    ax, image, _ = plot_probabilities(net, max_genes=max_genes)
    ax.figure.draw_without_rendering()
    rows, columns = (
        [label.get_text().replace("\\", "") for label in labels]
        for labels in (ax.get_yticklabels(), ax.get_xticklabels())
    )
    assert len(columns) == min(max_genes, 7)
    assert np.ma.allclose(image.get_array(), net.probabilities_.loc[rows, columns].to_numpy())
    minus = ax.lines[1].get_xydata().astype(int)
    assert all(net.slopes_.loc[rows[y], columns[x]] < 0 for x, y in minus)


@pytest.mark.parametrize("data", [X, X.reset_index().iloc[::-1]], ids=["index", "columns"])
def test_profiles_show_the_data_the_predictions_and_the_forecast(net, data):
    drawn = plot_profiles(net, data, ["$a_$", "LHY"], series=2, n_steps=3)
    drawn.axes["LHY"].figure.draw_without_rendering()
    history = X.loc[[2]]
    mean, std = (table["LHY"].to_numpy() for table in net.predict(history, return_std=True))
    assert dict(drawn.points["LHY"].get_xydata()) == X.loc[2, "LHY"].to_dict()
    np.testing.assert_allclose(drawn.fits["LHY"].line.get_ydata(), mean[1:])
    band = drawn.fits["LHY"].interval.get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((mean + 1.96 * std)[1:].max())
    assert band.min() >= 0
    expected = net.forecast(history, 3).mean["LHY"].reset_index()
    np.testing.assert_allclose(drawn.forecasts["LHY"].line.get_xydata(), expected)


def test_counts_are_drawn_at_one_library_size():
    rng = np.random.default_rng(0)
    depth = np.resize([1, 3], (12, 1))
    counts = pd.DataFrame(rng.poisson(1e5 * depth, (12, 8))).add_prefix("G").rename_axis("time")
    with pytest.warns(UserWarning, match="library size"):
        net = ARDNetworkInferrer(n_sweeps=2, random_state=0).fit(counts)
    dots = plot_profiles(net, counts, "G0").points["G0"].get_ydata()
    np.testing.assert_allclose(dots, 1e5 * np.sqrt(3), rtol=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genes": "light"}, "no gene named 'light'"),
        ({"series": 9}, "no series 9"),
        ({"ax": Figure().add_subplot()}, "one Axes for each of 7"),
    ],
)
def test_faults_in_a_profile_plot(net, options, message):
    with pytest.raises(ValueError, match=message):
        plot_profiles(net, X, **options)


def test_a_curve_shows_the_dependency(net):
    drawn, fitted = plot_dependency(net, "$a_$", "TOC1"), net.dependency("$a_$", ["TOC1"])
    drawn.ax.figure.draw_without_rendering()
    np.testing.assert_allclose(drawn.mean.get_xydata(), np.c_[fitted.grid[0], fitted.mean])
    np.testing.assert_allclose(drawn.points.get_offsets(), np.c_[fitted.points, fitted.values])


def test_a_surface_is_the_right_way_round(net):
    # The first activates LUX and the second inhibits it, so the peak is at the lower right.
    drawn = plot_dependency(net, "LUX", ["$a_$", "ELF4"])
    bands = [path.vertices.mean(axis=0) for path in drawn.mean.get_paths() if len(path.vertices)]
    assert np.sign(bands[-1] - bands[0]).tolist() == [1, -1]
    assert drawn.ax.get_ylabel() == "ELF4"
    solid = plot_dependency(net, "LUX", ["$a_$", "ELF4"], ax=Figure().add_subplot(projection="3d"))
    assert solid.ax.get_zlabel() == "next LUX"
