"""Ordinary lab data give the network that they would give once mended by hand."""

import damage
import numpy as np
import pandas as pd
import pytest
from network_sets import SIMULATORS, aupr, judged, published
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_circadian_clock, make_gene_network

# Damaged data are the subject here.
pytestmark = pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
RELAXING, TREATED = (damage.BASES[name](0) for name in ("relaxing", "treated"))


def fit(X, **options):
    inputs = ["treatment"] if "treatment" in X else None
    defaults = {"inputs": inputs, "n_sweeps": 40, "random_state": 0}
    return ARDNetworkInferrer(**defaults | options).fit(X)


def check(X, **options):
    return ARDNetworkInferrer(inputs=list(X.filter(["treatment"])), **options).check(X)


def damaged(kind, run=RELAXING, seed=0):
    return kind(run.expression, np.random.default_rng(seed))


@pytest.mark.parametrize(
    "kind",
    [kind for kind in damage.KINDS if kind is not damage.unnamed_batch],
    ids=lambda f: f.__name__,
)
def test_damage_costs_little(kind):
    run = TREATED if kind is damage.recoded_input else RELAXING
    *tables, scale = damaged(kind, run)
    scores = [aupr(judged(fit(X, scale=scale).edges(), run.edges)) for X in tables]
    assert scores[0] > 0.85 * scores[1] > 0.5


def test_an_unnamed_batch_makes_few_edges():
    edges = judged(fit(damaged(damage.unnamed_batch).damaged).edges(0.5), RELAXING.edges)
    assert (~edges.true).sum() <= 6 < edges.true.sum() / 3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_batch_of_late_samples_leaves_the_trend():
    logs = damage.to_logs(RELAXING.expression)
    index = logs.index.to_frame()
    late = (index.time > 3 + index.series).to_numpy()
    offsets = np.random.default_rng(0).normal(0, 0.7, 30)
    X = (logs + np.outer(late, offsets)).assign(batch=late)
    removed = X.drop(columns="batch") - fit(X, n_sweeps=2).normalize(X)
    assert (removed[late].mean() - removed[~late].mean() - offsets).std() < 0.2


@pytest.mark.parametrize("name", SIMULATORS)
def test_clean_data_lose_nothing(name):
    run = SIMULATORS[name](100)
    found = ARDNetworkInferrer(inputs=run.inputs).check(run.expression)
    assert not found.excluded
    assert found.wild_values.empty
    assert (found.samples.set_aside == "").all()
    assert [note for note in found.notes if name != "counts"] == []


def test_what_is_set_aside_is_named():
    table, _, _ = damaged(damage.everything)
    found, text = check(table), str(check(table))
    empty = np.flatnonzero(table.filter(like="G").sum(axis=1) == 0)
    assert set(found.excluded) == set(table.filter(like="silent"))
    assert list(found.samples.set_aside).count("too few reads") == 2
    assert "series {} at time {:g}".format(*table.index[empty[0]]) in text
    assert "silent0" in text

    cycles = damaged(damage.failed_wells).damaged
    wild = check(cycles, scale="ct").wild_values
    assert (wild.value == 40).all()
    assert len(wild) == (cycles == 40).sum().sum()


def test_a_pulse_in_one_sample_is_no_fault():
    logs = damage.to_logs(make_gene_network(60, n_series=1, n_points=20, random_state=0).expression)
    logs.iloc[10, :8] += 6
    assert check(logs).wild_values.empty
    logs.iloc[10, 1:8] -= 6
    assert list(check(logs).wild_values.gene) == ["G1"]


def test_ratios_to_the_start_keep_their_zeros():
    logs = damage.to_logs(RELAXING.expression)
    ratios = logs - logs.groupby("series").transform("first")
    assert (check(ratios).samples.set_aside == "").all()


def test_a_small_library_weighs_as_its_reads_deserve():
    rng, depth = np.random.default_rng(0), np.where(np.arange(120) == 50, 0.25, 1)
    counts = pd.DataFrame(rng.poisson(np.outer(depth, np.full(40, 50))), RELAXING.expression.index)
    samples = check(counts).samples
    assert_allclose(samples.size_factor, depth, rtol=0.15)
    assert_allclose(samples.weight, depth, rtol=0.25)


def test_a_panel_that_rises_together_gets_no_offsets():
    rng, time = np.random.default_rng(0), np.arange(50)[:, None]
    age = time / rng.uniform(6, 14, 8)
    levels = (20 + 1000 * age * np.exp(-age)) * rng.lognormal(0, 0.05, age.shape)
    for X in (levels, levels.round()):
        found = ARDNetworkInferrer().check(X, time=time[:, 0])
        assert (found.scale, set(found.samples.size_factor)) == ("linear", {1})


def examples_of_scales():
    rng = np.random.default_rng(0)
    amounts = RELAXING.expression * rng.lognormal(5, 2, 30)
    counts = rng.poisson(amounts.mul(rng.uniform(0.5, 1.5, 120), axis=0)) + 0 * amounts
    counts.iloc[3, amounts.mean().argmin()] = 0
    glowing = 2755 * amounts / amounts.max()
    glowing.iloc[5, 0] = -0.2
    return {
        "counts": (counts, "counts"),
        "estimated counts": (counts * rng.uniform(0.97, 1.03, counts.shape), "counts"),
        "TPM": (1e6 * counts.div(counts.sum(axis=1), axis=0), "linear"),
        "log2(x + 1)": (np.log2(counts + 1), "log"),
        "array intensities": (50 + amounts, "linear"),
        "log intensities": (np.log2(50 + amounts), "log"),
        "log ratios": (np.log2(amounts / amounts.mean()), "log"),
        "fluorescence": (glowing, "linear"),
        "relative amounts": (8 * RELAXING.expression, "linear"),
        "Ct": (34 - damage.to_logs(RELAXING.expression), "log"),
    }


@pytest.mark.parametrize("name", examples_of_scales())
def test_the_scale_is_recognised(name):
    table, scale = examples_of_scales()[name]
    assert check(table).scale == scale


def test_a_knockout_of_ct_values_has_the_right_direction_or_asks():
    clock = make_circadian_clock().expression
    cycles = (25 - np.log2(clock + 0.02)).assign(light=clock.light)
    with pytest.raises(ValueError, match='scale="ct"'):
        fit(cycles, inputs="light", n_sweeps=2).knockout("LHY")
    change = fit(cycles, inputs="light", scale="ct").knockout("LHY").change
    # LHY represses TOC1, which represses GI, and more cycles mean less RNA.
    assert change["TOC1"] < -0.5 < 0.5 < min(change["LHY"], change["GI"])


@pytest.mark.parametrize("codes", [(22, 28), (28, 22), ("mock", "drug")])
def test_the_coding_of_an_input_changes_nothing(infer, chain, codes):
    recoded = chain.assign(drug=np.where(chain.drug, codes[1], codes[0]))
    net, other = infer(chain), infer(recoded)
    assert_allclose(other.probabilities_, net.probabilities_, atol=0.12)
    settled = [other.knockout([], inputs={"drug": code}).mean["D"] for code in codes]
    assert_allclose(settled, [0, 1 / 0.3], atol=0.7)
    assert np.isclose(settled, other.knockout([]).mean["D"]).any()
    assert np.isfinite(other.forecast(recoded.loc[0], 2, inputs={"drug": codes[1]}).mean).all(
        axis=None
    )


def test_the_effects_of_an_input_are_listed(infer, chain):
    net = infer(chain)
    first, *others = net.input_effects().itertuples()
    # The drug adds 0.1 per unit to D's next level, and D keeps 0.7 of its level.
    truth = 0.1 if net.method == "map" else 0.1 / 0.3
    assert (first.input, first.target) == ("drug", "D")
    assert abs(first.effect - truth) < 3 * first.std < truth
    assert all(abs(row.effect) <= 3 * row.std for row in others)


def test_a_scaler_that_drops_the_index_changes_nothing():
    logs = damage.to_logs(TREATED.expression)
    net = ARDNetworkInferrer(inputs=[30], n_sweeps=40, random_state=0)
    make_pipeline(StandardScaler(), net).fit(logs)
    assert "start at rows 0, 15, 30" in net.notes_[0]
    assert_allclose(net.probabilities_, fit(logs).probabilities_, atol=1e-3)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_rows_in_no_order_give_no_confident_edge():
    net = fit(RELAXING.expression.sample(frac=1, random_state=0).reset_index(drop=True))
    assert net.edges(0.5).empty
    assert any("no order" in note for note in net.notes_)


@pytest.mark.parametrize("shape", ["rhythm", "pulse"])
def test_genes_that_share_a_time_course_get_no_edges(shape):
    assert len(fit(damage.unconnected(shape, 300, 24, 3, 0.3), n_sweeps=20).edges(0.5)) <= 2


def repeats():
    rng = np.random.default_rng(0)
    options = {"design": "relaxation", "n_series": 2, "measurement_noise": 0, "random_state": 0}
    true = make_gene_network(20, **options).expression
    return pd.concat({k: true * rng.lognormal(0, 0.1, true.shape) for k in range(3)})


def test_replicates_give_one_network_however_they_are_labelled():
    table = repeats()
    apart = table.reset_index(drop=True).assign(
        series=[f"{series}{'abc'[k]}" for k, series, _ in table.index],
        time=table.index.get_level_values("time"),
    )
    net = fit(apart.drop(index=20))
    assert any("1a = 1b = 1c, 2a = 2b = 2c" in note for note in net.notes_)
    together = fit(table.droplevel(0).iloc[np.arange(90) != 20])
    assert_allclose(net.probabilities_, together.probabilities_, atol=1e-3)


def test_a_mutant_is_no_replicate():
    table = repeats().xs(1, level="series").rename_axis(["series", "time"])
    table.loc[2, "G7"] = 0.1 * table.loc[2, "G7"].to_numpy()
    (note,) = (note for note in check(table).notes if "replicates" in note)
    assert note.endswith(": 0 = 1.")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.PriorWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_a_wide_table_that_lacks_most_regulators_is_refused():
    X = pd.DataFrame(np.random.default_rng(0).random((4, 4000))).add_prefix("b").rename_axis("time")
    listed = [f"b{k}" for k in range(13)] + [f"tf{k}" for k in range(205)]
    with pytest.raises(ValueError, match=r"13 of the 218 .* list has tf0.* data have b0"):
        fit(X, regulators=listed)
    assert len(fit(X.iloc[:, :20], regulators=listed, n_sweeps=2).regulators_) == 13


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_rounding_the_sos_data_changes_nothing(data_dir):
    table = published(data_dir, "sos_2").expression
    exact, rounded = fit(table, n_sweeps=None), fit(table.round(), n_sweeps=None)
    assert rounded.scale_ == "linear"
    assert_allclose(rounded.probabilities_, exact.probabilities_, atol=0.2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_gene_that_is_measured_only_in_steady_states_is_modelled():
    table = RELAXING.expression.reset_index()
    table.loc[table.series == 1, "time"] = np.nan
    table.loc[table.series > 1, "G3"] = np.nan
    net = fit(table, n_sweeps=2)
    assert not net.excluded_
    assert np.isfinite(net.score(table))


def spread_over(low, high, seed):
    levels = make_gene_network(8, design="relaxation", random_state=seed).expression
    return low + (high - low) * (levels - levels.min(axis=None)) / np.ptp(levels.to_numpy())


@pytest.mark.parametrize("seed", range(3))
def test_a_fold_change_asks_for_a_scale_that_is_in_doubt(seed):
    for table in spread_over(3, 24, seed), np.log10(spread_over(25, 200, seed)):
        assert ARDNetworkInferrer().check(table).could_be_ct
    for table in spread_over(0, 2, seed), np.log2(spread_over(25, 2000, seed)):
        assert not ARDNetworkInferrer().check(table).could_be_ct
    net = ARDNetworkInferrer(random_state=0).fit(spread_over(3, 24, seed))
    with pytest.raises(ValueError, match='scale="linear"'):
        net.knockout(["G1"])


def test_a_row_of_zeros_is_the_reference_of_log_ratios_but_a_failure_among_amounts():
    ratios = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 6)) - 4 * np.eye(12, 6))
    ratios = ratios.add_prefix("G")
    design = {"time": np.nan, "perturbed": [*ratios.columns, *[""] * 6]}
    for table, reason in (ratios, ""), (50 * 2**ratios, "no gene was detected"):
        table.iloc[-1] = 0
        assert (
            ARDNetworkInferrer().check(table.assign(**design)).samples.set_aside.iloc[-1] == reason
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("label", ["G1", "G1=0"])
def test_a_perturbed_gene_that_did_not_move_is_named(seed, label):
    levels = make_gene_network(6, design="relaxation", random_state=seed).expression
    mutant = levels.loc[[1]].rename({1: 99}).assign(perturbed=label)

    def notes(level):
        table = pd.concat([levels, mutant.assign(G1=level * levels.G1.median())])
        return " ".join(ARDNetworkInferrer().check(table).notes)

    assert "did not move: G1 (series 99)" in notes(1.05)
    assert "did not move" not in notes(0.2)
