"""A saved network answers as the fitted one did, in this release and in every later one."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF

from skgenenet import ARDNetworkInferrer, load_network
from skgenenet.datasets import make_gene_network, make_genome_study
from skgenenet.io import FileFormatError

STORED = Path(__file__).parent / "stored"
STUDY = make_gene_network(
    6, n_series=3, n_points=8, mutant_series=["G1"], steady_states=["", "G2"], random_state=0
).expression
PRIOR = pd.DataFrame({"regulator": "hidden", "target": ["G2", "G3", "G4"], "sign": "+"})


def case(name):
    """Return a table, and the arguments to fit it with."""
    rng, timed = np.random.default_rng(0), STUDY.loc[:3].drop(columns="perturbed")
    if name == "messy":
        table = STUDY.assign(batch=np.arange(len(STUDY)) % 2, flat=1.0)
        table["treatment"] = table.treatment.map({0: "no", 1: "yes"})
        table.attrs["symbols"] = {"G1": "</script>"}
        return table, {"inputs": "treatment", "prior": PRIOR, "targets": pd.Index(["G2", "G3"])}
    if name == "genome":
        study = make_genome_study(250, n_regulators=10, random_state=0)
        return study.expression, {"regulators": list(study.activities), "prior": study.edges[::2]}
    if name == "cells":
        return (20 * timed.filter(like="G").iloc[np.arange(480) % 24]).apply(rng.poisson), {
            "single_cell": True
        }
    if name == "array":
        return timed.to_numpy(), {"random_state": rng}
    return STUDY, {"inputs": ["treatment"], "method": name}


def fitted(name):
    table, arguments = case(name)
    return table, ARDNetworkInferrer(**{"n_sweeps": 4, "random_state": 0} | arguments).fit(table)


def answers(net, table):
    gene = net.regulators_[0]
    return {
        "probabilities": net.probabilities_,
        "slopes": net.slopes_,
        "predicted": net.predict(table),
        "forecast": net.forecast(table, 2).mean,
        "knockout": net.knockout(gene).mean,
        "knockout_std": net.knockout(gene).std,
        "activities": net.activities(table),
        "screen": net.screen(gene),
    }


@pytest.mark.parametrize("name", ["posterior", "map", "messy", "genome", "cells", "array"])
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.PredictionWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.PriorWarning")
def test_a_reloaded_network_gives_identical_answers(tmp_path, name):
    table, net = fitted(name)
    net.save(tmp_path / "model.npz")
    loaded = load_network(tmp_path / "model.npz")
    assert set(vars(loaded)) == set(vars(net))
    for before, after in zip(*(answers(x, table).values() for x in (net, loaded)), strict=True):
        assert_array_equal(after, before)
    for ask in (lambda x: x.edges(), lambda x: x.samples_, lambda x: x.input_effects()):
        assert ask(loaded).to_csv() == ask(net).to_csv()
    assert (loaded.notes_, loaded.excluded_) == (net.notes_, net.excluded_)


@pytest.mark.parametrize(("name", "version"), [("messy", 1), ("map", 1), ("messy", 2)])
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.PredictionWarning")
def test_files_of_every_version_open(name, version):
    """Never write these files anew: users have their like."""
    net, expected = (
        load_network(STORED / f"{name}-{version}.npz"),
        np.load(STORED / f"{name}-1-answers.npz"),
    )
    table = pd.read_csv(STORED / f"{name}-1.csv", index_col=["series", "time"])
    assert net.n_sweeps_ == (None if version == 1 else 4)
    for question, answer in answers(net, table).items():
        assert_allclose(answer, expected[question], rtol=0.02, atol=0.01, err_msg=question)


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_genome_with_a_prior_opens_whole(version, tmp_path):
    expected = np.load(STORED / f"genome-{version}-answers.npz")
    table = pd.read_csv(STORED / "genome.csv", index_col=["series", "time"])
    load_network(STORED / f"genome-{version}.npz").save(tmp_path / "again.npz")
    for net in map(load_network, [STORED / f"genome-{version}.npz", tmp_path / "again.npz"]):
        for name in "probabilities", "in_prior", "notes":
            assert_array_equal(getattr(net, f"{name}_"), expected[name], name)
        is_pair = net.regulators_.to_numpy()[:, None] != net.targets_.to_numpy()
        assert_array_equal(net.slopes_.to_numpy()[is_pair], expected["slopes"][is_pair])
        assert_allclose(net.predict(table), expected["predicted"], atol=1e-3)
        assert_allclose(net.activities(table), expected["activities"], atol=1e-4)
        (edge,) = net.edges(top=1).itertuples()
        assert net.knockout(edge.regulator, level=-9).change[edge.target] * edge.sign < 0


def rewritten(path, **changes):
    with zipfile.ZipFile(STORED / "map-1.npz") as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("model.json")) | changes
        new.writestr("model.json", json.dumps(manifest))


def test_cut_foreign_and_newer_files_get_clear_errors(tmp_path):
    path, whole = tmp_path / "model.npz", (STORED / "map-1.npz").read_bytes()
    at = whole.index(b"\x93NUMPY") + 130
    for make, message in [
        (lambda: path.write_bytes(whole[:-200]), "cut short"),
        (
            lambda: path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]),
            "damaged",
        ),
        (lambda: rewritten(path), "damaged"),
        (lambda: rewritten(path, content={"dict": []}), "not hold a whole network"),
        (lambda: path.write_text("regulator,target\n"), "no skgenenet network"),
        (lambda: np.savez(path, a=np.ones(2)), "no skgenenet network"),
        (lambda: rewritten(path, version=4), "version 4.*Upgrade"),
    ]:
        make()
        with pytest.raises(FileFormatError, match=f"model.npz: .*{message}"):
            load_network(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.npz").write_text("old")
    _, net = fitted("map")
    with pytest.raises(NotFittedError):
        ARDNetworkInferrer().save(path)
    monkeypatch.setattr(np, "save", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        net.save(path)
    with pytest.raises(ValueError, match="custom kernel"):
        net.set_params(kernel=RBF()).save(path)
    assert [x.read_text() for x in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_a_forecast_without_data_keeps_the_times_of_series_that_were_merged():
    one = make_gene_network(8, n_series=1, design="relaxation", random_state=0).expression.loc[1]
    one, rng = one.set_axis(one.index + 24), np.random.default_rng(0)
    copies = {k: one * rng.lognormal(0, 0.05, one.shape) for k in (1, 2)}
    net = ARDNetworkInferrer(n_sweeps=4, random_state=0).fit(pd.concat(copies, names=["series"]))
    assert any("count as replicates" in note for note in net.notes_)
    assert list(net.forecast(None, 2).mean.index) == [39, 40]
