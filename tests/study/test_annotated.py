"""AnnData in memory and on disk."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.exceptions import DataWarning, FileFormatError
from skgenenet.study.study import Study

anndata = pytest.importorskip("anndata")
RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(5, (240, 3)).astype(np.float32)
TIMES = {"collected": np.arange(240) % 4, "pseudotime": RNG.random(240)}
GENOTYPE = np.repeat(["WT", "KO"], 120)


def cells(var=None, **obs):
    obs = pd.DataFrame(obs, map(str, range(240)))
    return anndata.AnnData(sparse.csr_matrix(COUNTS), obs, pd.DataFrame(var, list("ABC")))


def check(X, inputs=None, **given):
    return ARDNetworkInferrer(single_cell=True, inputs=inputs).check(X, **given)


@pytest.mark.parametrize("time", TIMES.values(), ids=TIMES)
def test_treated_cells_are_not_pooled_with_controls(time):
    data = cells(time=time, genotype=GENOTYPE)
    for read in read_expression, check:
        with pytest.raises(ValueError, match="--series genotype"):
            read(data)
    assert set(check(data, series="genotype").samples.series) == {"WT", "KO"}
    table = (
        pd.DataFrame(COUNTS).assign(time=time, drug=(GENOTYPE == "KO") * 0.5).rename(columns=str)
    )
    with pytest.raises(ValueError, match="differ in the input 'drug'"):
        check(table, inputs="drug")


def test_clusters_along_a_pseudotime_are_one_series():
    time = TIMES["pseudotime"]
    data = cells(
        time=time, leiden=np.where(time < 0.5, "a", "b"), cell_type=np.where(time < 0.3, "x", "y")
    )
    assert check(data).samples.series.nunique() == 1


def test_pseudotimes_are_branches_only_if_they_are_numbered():
    time = TIMES["pseudotime"]
    with pytest.raises(FileFormatError, match="--time dpt_pseudotime"):
        read_expression(cells(dpt_pseudotime=time, pseudotime=2 * time))
    data = cells(series=GENOTYPE, Lineage1=time, Lineage2=np.where(GENOTYPE == "KO", time, np.nan))
    sizes = read_expression(data).groupby("series").size().to_dict()
    assert sizes == {"KO, Lineage1": 120, "KO, Lineage2": 120, "WT, Lineage1": 120}


@pytest.mark.parametrize("heading", ["feature_name", "gene_symbols"])
def test_symbols_are_found_and_none_is_nan(heading):
    data = cells({heading: pd.Categorical(["MYC", None, "REST"])})
    assert Study.of(data).genes["symbol"].tolist() == ["MYC", "B", "REST"]


def test_scaled_values_give_way_to_the_raw_ones():
    data = cells(time=TIMES["collected"])
    data.raw = data
    data = data[:, :2].copy()
    data.X = COUNTS[:, :2] - 5
    with pytest.warns(DataWarning, match="'raw' is read"):
        assert_array_equal(read_expression(data), COUNTS)
    assert_array_equal(read_expression(data, layer="X"), COUNTS[:, :2] - 5)


@pytest.mark.filterwarnings("ignore:::zarr", "ignore:::anndata")
def test_cells_are_read_however_they_are_held(tmp_path):
    class Own(anndata.AnnData):
        pass

    data, time = cells(), TIMES["collected"]
    data.write_h5ad(tmp_path / "a.h5ad")
    data.write_zarr(tmp_path / "a.zarr")
    backed = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    for source in Own(data), backed, tmp_path / "a.h5ad", tmp_path / "a.zarr":
        table = read_expression(source, time=time)
        assert_array_equal(table, COUNTS)
        assert_array_equal(table.index.get_level_values("time"), time)
    assert len(check(backed, time=time).samples) == 4
    backed.file.close()


@pytest.mark.parametrize(
    ("file", "given", "advice"),
    [
        ("a.h5", "a.h5", "read_10x_h5"),
        ("matrix.mtx.gz", "", "read_10x_mtx"),
        ("a.loom", "a.loom", "read_loom"),
        ("a.rds", "a.rds", "write_h5ad"),
    ],
)
def test_other_formats_are_named_with_their_conversion(tmp_path, file, given, advice):
    (tmp_path / file).write_bytes(b"\x89")
    with pytest.raises(FileFormatError, match=advice):
        read_expression(tmp_path / given)
