"""Mutants, steady states, knockouts and suggestions, on systems whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from bench_ablation import judge, mutant_series
from network_sets import aupr, names, products
from numpy.testing import assert_allclose
from scipy.stats import norm

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_gene_network

GENES = names(15)


def fit(table, **options):
    defaults = {"inputs": list(table.filter(["treatment", "starved"])), "n_sweeps": 40}
    return ARDNetworkInferrer(random_state=0, **defaults | options).fit(table)


def circuit(**options):
    return make_gene_network(15, random_state=5, **options)


def true_levels(labels):
    """The mean of many steady states of each mutant."""
    table = circuit(steady_states=np.repeat(labels, 20)).expression
    return table.tail(20 * len(labels)).groupby("perturbed")[GENES].mean()


@pytest.fixture(scope="module")
def series_only():
    return fit(circuit().expression)


@pytest.fixture(scope="module")
def with_knockouts():
    return fit(circuit(steady_states=["", *GENES]).expression)


def test_knockouts_raise_the_accuracy():
    assert aupr(judge(circuit(steady_states=GENES))) > aupr(judge(circuit())) + 0.1


def test_naming_the_mutants_helps_and_keeps_the_edges_into_them():
    gains = []
    for case in map(mutant_series, range(4)):
        unnamed = case._replace(expression=case.expression.drop(columns="perturbed"))
        tables = [judge(x, n_sweeps=40) for x in (case, unnamed)]
        into = [t.probability[t.true & t.target.isin(case.expression.perturbed)] for t in tables]
        gains.append([aupr(tables[0]) - aupr(tables[1]), into[0].mean() / into[1].mean()])
    assert (np.mean(gains, axis=0) > [0.02, 1.5]).all()


def pair(held=None):
    """Steady states in which A activates B; `held` is knocked down in a third of them."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, 0.5, (60, 4)), columns=list("ABCD"))
    mutant = np.arange(60) < 20 * (held is not None)
    table["A"] -= 3 * mutant * (held == "A")
    table["B"] = np.where(mutant & (held == "B"), -3, table.A) + table.B / 2
    return table.assign(time=np.nan, perturbed=np.where(mutant, held, ""))


@pytest.mark.parametrize(("held", "forward"), [(None, 0.5), ("A", 1), ("B", 1)])
def test_steady_states_give_a_direction_only_with_a_perturbation(held, forward):
    net = fit(pair(held))
    assert net.probabilities_.loc["A", "B"] == pytest.approx(forward, abs=0.1)
    assert net.probabilities_.loc["B", "A"] == pytest.approx(1 - forward, abs=0.1)
    assert net.decay_rates_.isna().all()


def test_a_gene_that_is_set_in_every_sample_is_only_a_regulator():
    probabilities = fit(pair().assign(perturbed="A")).probabilities_
    assert probabilities.loc["A", "B"] > 0.9
    assert not probabilities["A"].any()


@pytest.mark.filterwarnings("ignore:.*did not move:skgenenet.exceptions.DataWarning")
def test_an_inactive_gene_is_silent_whatever_was_measured():
    deleted = circuit(steady_states=GENES).expression
    measured = deleted.copy()
    for gene in GENES:
        measured.loc[(measured.perturbed == gene).to_numpy(), gene] = measured[gene].median()
    measured["perturbed"] = measured.perturbed.str.replace(r"(.+)", r"\1=0", regex=True)
    one, other = (fit(table).probabilities_ for table in (deleted, measured))
    assert np.corrcoef(one.to_numpy().ravel(), other.to_numpy().ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("label", "message"), [("G99", "not among the genes.*G9"), ("G1=0.5", "measured level")]
)
def test_an_unclear_label_is_refused(label, message):
    with pytest.raises(ValueError, match=message):
        fit(circuit().expression.assign(perturbed=label))


def test_a_steady_state_is_predicted_from_what_was_done_to_it(with_knockouts):
    new = circuit(steady_states=["G1,G2", "", *GENES]).expression.tail(17)
    mean, std = with_knockouts.predict(new, return_std=True)
    errors, spread = (mean - new[GENES]).to_numpy(), (new[GENES] - new[GENES].median()).to_numpy()
    free = std.to_numpy() > 0
    assert (~free).sum() == 17
    assert not errors[~free].round(6).any()
    assert errors[free].std() < 0.7 * spread[free].std()
    density = norm.logpdf(errors[free], scale=std.to_numpy()[free])
    assert with_knockouts.score(new) == pytest.approx(density.mean(), abs=0.15)


def test_a_mutant_stays_one_in_its_forecast(with_knockouts):
    history = circuit(mutant_series=["G3"]).expression.loc[[9]]
    assert_allclose(with_knockouts.forecast(history, 5).mean["G3"], history.G3.iloc[-1], atol=0.01)


def test_double_knockouts_beat_the_sum_of_the_measured_single_ones(with_knockouts):
    hubs = circuit().edges.regulator.value_counts().index[:4]
    doubles = [f"{a},{b}" for a in hubs for b in hubs if a < b]
    singles = circuit(steady_states=["", *GENES]).expression.tail(16).set_index("perturbed")[GENES]
    errors = []
    for label, truth in true_levels(doubles).iterrows():
        genes = label.split(",")
        added = (singles.loc[genes].sum() - singles.median()).clip(0)
        errors.append(
            [(x - truth).drop(genes) for x in (with_knockouts.knockout(genes).mean, added)]
        )
    ours, summed = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    assert ours < 0.8 * summed


def test_the_std_covers_large_changes_and_shrinks_with_mutants(series_only, with_knockouts):
    truth, covered = true_levels(["", *GENES]), []
    for gene in GENES:
        mean, std, change, *_ = series_only.knockout(gene)
        large = ((truth.loc[gene] - truth.loc[""]).abs() > 0.2) | (change.abs() > 0.2)
        covered += list(((mean - truth.loc[gene]).abs() < 2 * std)[large & (std > 0)])
    assert len(covered) > 10
    assert np.mean(covered) >= 0.85
    assert with_knockouts.knockout("G1").std.mean() < series_only.knockout("G1").std.mean() / 2


def test_no_gene_is_driven_far_beyond_its_highest_level(series_only):
    highest = circuit().expression[GENES].max()
    hubs = list(circuit().edges.regulator.value_counts().index[:3])
    assert (series_only.knockout(hubs, level=50).mean < 1.3 * highest).drop(hubs).all()


def test_the_screen_holds_each_knockouts_fold_changes(series_only):
    screen, result = series_only.screen(), series_only.knockout("G2")
    assert list(screen.index) == list(screen.columns) == GENES
    assert_allclose(screen.loc["G2"], result.log2_fold_change, atol=0.25)
    ratio = np.log2(result.mean / (result.mean - result.change) + 1e-9)
    assert_allclose(result.log2_fold_change.drop("G2"), ratio.drop("G2"), atol=0.05)
    assert list(series_only.screen("G2").index) == ["G2"]


def test_suggestions_rank_every_regulator_and_skip_what_was_done(series_only):
    ranked = series_only.suggest_experiments(99)
    assert sorted(ranked.gene) == sorted(GENES)
    assert ranked.doubt_resolved.is_monotonic_decreasing
    assert ranked.reason.str.contains("likely target").all()
    done = fit(circuit(steady_states=ranked.gene[:4]).expression).suggest_experiments(4)
    assert not set(done.gene) & set(ranked.gene[:4])


def test_suggested_knockouts_teach_more_than_the_last_ranked():
    def study(genes=()):
        return make_gene_network(40, n_series=5, steady_states=genes, random_state=100)

    ranked = list(fit(study().expression).suggest_experiments(40).gene)
    best, worst = (aupr(judge(study(x), n_sweeps=40)) for x in (ranked[:8], ranked[-8:]))
    assert best > worst + 0.05


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_holding_a_gene_that_cannot_regulate_is_pointed_out():
    net = fit(circuit().expression, regulators=GENES[:5])
    with pytest.warns(UserWarning, match="No candidate regulator: G9"):
        assert_allclose(net.knockout("G9").change.drop("G9"), 0, atol=0.005)


def test_a_product_counts_in_the_simulations():
    net = fit(products(0).expression, inputs="drug", n_sweeps=None)
    for a, b in [(1.5, 1.5), (1.5, -1.5), (-1.5, -1.5)]:
        assert net.knockout(["G3", "G4"], [a, b]).mean["G1"] * np.sign(a * b) > 1
    for drug in (0, 1):
        assert net.knockout("G5", 1.5, inputs={"drug": drug}).mean["G2"] * (2 * drug - 1) > 0.7


def starvation():
    """Counts of a genome in which TF induces G0 to G19, but only after starvation."""
    rng, time = np.random.default_rng(0), np.tile(np.arange(6).repeat(2), 2)
    mutant = np.repeat([False, True], 12)
    logs = rng.normal(5.5, 1, 600) + rng.normal(size=(24, 3)) @ rng.normal(0, 0.25, (3, 600))
    logs += np.outer(time, rng.normal(0, 0.1, 600)) + rng.normal(0, 0.1, logs.shape)
    logs[:, :20] += np.outer((time > 0) & ~mutant, np.linspace(2, 4, 20))
    table = pd.DataFrame(rng.poisson(np.exp(logs))).add_prefix("G").copy()
    design = {"series": mutant, "time": time, "perturbed": np.where(mutant, "TF=0", "")}
    return table.assign(TF=rng.poisson(500, 24), starved=1.0, **design)


@pytest.mark.parametrize("dropped", [["starved"], ["starved", "TF"]])
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_a_mutant_of_a_genome_gives_targets_and_its_knockout(dropped):
    table, targets = starvation().drop(columns=dropped), ["G0", *names(19)]
    net = fit(table, regulators=["TF", *(f"G{k}" for k in range(500, 540))])
    edges = net.edges(regulator="TF", top=20)
    assert set(edges.target) == set(targets)
    assert (edges.sign == 1).all()
    assert edges.probability.max() > 0.5
    means = table.groupby("series")[targets].mean()
    fall = np.log2(means.loc[True] / means.loc[False])
    change = net.knockout("TF").log2_fold_change
    assert_allclose(change[targets], fall, rtol=0.25)
    assert change.drop([*targets, "TF"], errors="ignore").abs().mean() < 0.2


def test_a_large_network_suggests_from_a_shortlist(monkeypatch):
    study = make_gene_network(12, n_series=3, n_points=10, random_state=0)
    net = ARDNetworkInferrer(inputs=study.inputs, n_sweeps=10, random_state=0).fit(study.expression)
    monkeypatch.setattr("skgenenet.network.predict.interventions.TOTAL_VALUES", 1)
    doubt = (net.probabilities_ * (1 - net.probabilities_)).sum(axis=1)
    assert set(net.suggest_experiments(2).gene) < set(doubt.nlargest(4).index)
