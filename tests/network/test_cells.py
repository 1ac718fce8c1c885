"""Single cells: pools, covariation, sparse input and the guards."""

import numpy as np
import pandas as pd
import pytest
from network_sets import aupr, judged, names
from numpy.testing import assert_allclose
from scipy import sparse

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.cli import main
from skgenenet.datasets import make_gene_network
from skgenenet.io import FileFormatError
from skgenenet.measurement.cells import Cells
from skgenenet.network.data.covariation import RIDGE, Covariation
from skgenenet.study.study import Study

GENES = names(8)
TRUTH = make_gene_network(8, n_series=4, design="relaxation", measurement_noise=0, random_state=1)


def cells(n=1200, seed=0):
    """Counts of cells at random places along four relaxing trajectories."""
    rng = np.random.default_rng(seed)
    series, time = rng.integers(4, size=n), rng.uniform(0, 9, n)
    paths, step = TRUTH.expression.to_numpy().reshape(4, -1, 8), time.astype(int)
    levels = paths[series, step] + (time % 1)[:, None] * np.diff(paths, axis=1)[series, step]
    return pd.DataFrame(rng.poisson(20 * levels), columns=GENES).assign(series=series, time=time)


def fit(X, single_cell=True, **given):
    return ARDNetworkInferrer(single_cell=single_cell, n_sweeps=40, random_state=0).fit(X, **given)


def test_cells_give_the_network_and_shuffled_ones_do_not():
    table = cells()
    found = judged(fit(table).edges(), TRUTH.edges)
    assert aupr(found) > 2.5 * found.true.mean()
    assert found.true[found.probability > 0.5].mean() > 0.6
    assert fit(table.assign(time=table.time.sample(frac=1, random_state=0).array)).edges(0.3).empty


@pytest.mark.parametrize("time", ["pseudotime", "rank", "rounded", "collection"])
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_undeclared_cells_give_no_confident_edge(time):
    table = cells(600)
    times = {"rank": table.groupby("series").time.rank(), "rounded": table.time.round(1)}
    times |= {"pseudotime": table.time, "collection": table.time // 3}
    net = fit(table.assign(time=times[time]), single_cell=False)
    assert net.edges(0.5).empty
    assert any("single_cell=True" in note for note in net.notes_)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_pools_are_means_and_weigh_by_their_cells():
    table = cells().assign(series=1, time=np.repeat([0, 1, 2, 4], [600, 300, 200, 100]))
    net = fit(table.astype({"G1": float}).assign(G1=table.G1.mask(table.index % 7 == 0)))
    expected = np.sqrt(table[GENES[1:]]).groupby(table.time).mean() ** 2
    assert_allclose(net.normalize(table)[GENES[1:]], expected, rtol=1e-5)
    assert_allclose(net.samples_.weight, [2.4, 1.2, 0.8, 0.4])
    assert net.forecast(table, 2).mean.shape == (2, 8)


def test_covariation_is_that_of_the_ranks():
    table = cells(300).assign(series=1, time=np.arange(300) % 3, G2=lambda x: x.G2 - 3)
    read = Cells.of(Study.of(table, single_cell=True))
    found = Covariation.of(read, read.pools(False), np.arange(8), np.arange(3))
    ranks = table[GENES].rank()
    assert_allclose(found.correlation, ranks.corr()[:3], atol=1e-5)
    within = (ranks - ranks.groupby(table.time).transform("mean")).corr().to_numpy()
    precision = np.linalg.inv(within[np.ix_([0, 1, 2, 5], [0, 1, 2, 5])] + RIDGE * np.eye(4))
    partial = -precision[3, :3] / np.sqrt(precision[3, 3] * precision.diagonal()[:3])
    assert_allclose(found.partial[:, 5], partial, atol=1e-4)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_depth_is_divided_out_of_a_genomes_counts():
    rng = np.random.default_rng(0)
    time = np.arange(400) // 100
    counts = rng.poisson(np.outer(1 + time, rng.lognormal(3, 0.3, 250)))
    pools = fit(sparse.csr_array(counts), time=time).normalize(counts, time=time)
    assert (pools.max() / pools.min()).max() < 1.15


def test_an_h5ad_file_stays_sparse_and_gives_the_same_network(tmp_path):
    anndata = pytest.importorskip("anndata")
    table, path = cells(600), tmp_path / "cells.h5ad"
    obs = pd.DataFrame({"branch": table.series.astype("category"), "dpt_pseudotime": table.time})
    counts = sparse.csr_matrix(table[GENES].to_numpy(np.float32))
    data = anndata.AnnData(
        0 * counts, obs.rename(index=str), pd.DataFrame(index=GENES), layers={"counts": counts}
    )
    data.write_h5ad(path)
    read = read_expression(path, series="branch", layer="counts")
    assert read.sparse.density < 1
    assert_allclose(read.sparse.to_dense(), table[GENES])
    assert_allclose(fit(read).probabilities_, fit(table).probabilities_, atol=0.1)
    with pytest.raises(ValueError, match="single_cell=True"):
        fit(read, single_cell=False)
    with pytest.raises(FileFormatError, match="no layer 'raw'"):
        read_expression(path, layer="raw")
    options = (
        f"infer {path} --single-cell --series branch --layer counts --sweeps 8 --knockout G1 -q"
    )
    assert main([*options.split(), "-o", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out" / "report.html").exists()


def test_a_named_batch_makes_no_covariation_and_a_batch_per_time_keeps_the_trend():
    rng = np.random.default_rng(0)
    time, batch = rng.integers(5, size=2000), rng.integers(2, size=2000)
    means = np.c_[5 + 20 * batch, 5 + 20 * batch, 5 + 5 * time, 5 + 5 * time]
    table = pd.DataFrame(rng.poisson(means), columns=list("ABCD")).assign(time=time)

    def covariation(table):
        read = Cells.of(Study.of(table, single_cell=True))
        return Covariation.of(read, read.pools(root=True), np.arange(4), np.arange(4))

    assert covariation(table).partial[0, 1] > 0.5
    named = covariation(table.assign(batch=batch))
    assert max(abs(named.partial[0, 1]), abs(named.correlation[0, 1])) < 0.07
    assert covariation(table.assign(batch=time)).correlation[2, 3] > 0.6
