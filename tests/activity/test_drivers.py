"""What RegulatorActivity finds where the truth is known, and what it must not."""

import numpy as np
import pandas as pd
import pytest
from driver_studies import relabelled, score_simulation
from pandas.testing import assert_frame_equal
from scipy import stats

from skgenenet import RegulatorActivity
from skgenenet.activity import attribution, between_samples, inference
from skgenenet.datasets import make_response_study
from skgenenet.exceptions import DataWarning, FewSamplesWarning

seeds = pytest.mark.parametrize("seed", range(3))
GENES = np.array([f"g{k}" for k in range(2000)])
# Forty regulators with twenty targets each, which no two share.
PRIOR = pd.DataFrame(
    {"regulator": np.repeat([f"R{k}" for k in range(40)], 20), "target": GENES[:800], "sign": 1}
)


def logs(rng, change, times=(np.nan,), n=3, noise=0.2):
    """Log2 levels of a control, and of a series that differs by the (time, gene) `change`."""
    change = np.broadcast_to(change, (len(times), len(GENES)))
    means = np.repeat(np.vstack([0 * change, change]), n, axis=0) + rng.uniform(5, 12, len(GENES))
    index = pd.MultiIndex.from_product([["control", "treated"], times], names=["series", "time"])
    return pd.DataFrame(rng.normal(means, noise), index.repeat(n), GENES)


def response(rng, **regulators):
    """A background of responses, and the given changes in regulators' targets."""
    change = 0.15 * rng.standard_t(3, len(GENES))
    for name, size in regulators.items():
        change[np.isin(GENES, PRIOR.target[PRIOR.regulator == name])] += size
    return change


def fit(X, prior=PRIOR, **options):
    return RegulatorActivity(prior, **options).fit(X)


def called(model):
    return set(model.drivers().query("fdr < 0.05").regulator)


def evidence(model):
    return model.drivers().set_index("regulator").evidence


def test_with_half_the_prior_false_the_fdr_the_bands_and_the_onsets_hold():
    scores = pd.DataFrame(map(score_simulation, range(100, 112))).mean()
    assert scores["false share"] <= 0.05
    assert scores["found"] > 4.5
    assert scores["right onsets"] > 0.9 * scores["found"]
    assert 0.9 < scores["drivers' bands"] < 0.98
    assert scores["others' bands"] > 0.95


# Of five drivers. A call needs more evidence where there are no replicates.
@pytest.mark.parametrize(("options", "least"), [({"times": [0]}, 4), ({"n_subjects": 1}, 3.5)])
def test_it_works_without_times_and_without_replicates(options, least):
    scores = pd.DataFrame(score_simulation(seed, **options) for seed in range(100, 110)).mean()
    assert scores["false share"] < 0.08
    assert scores["found"] > least


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.FewSamplesWarning")
def test_without_replicates_chance_fluctuations_need_more_evidence(monkeypatch):
    studies = [make_response_study(n_drivers=0, n_subjects=1, random_state=k) for k in range(50)]

    def n_called():
        return sum(bool(called(fit(x.expression, x.prior))) for x in studies)

    assert (with_bound := n_called()) <= stats.binom.ppf(0.99, len(studies), 0.05)
    monkeypatch.setattr(inference, "UNREPLICATED_TAIL", inference.NULL_TAIL)
    assert n_called() > with_bound


def test_a_study_without_replicates_says_so():
    study = make_response_study(n_subjects=1, random_state=0)
    with pytest.warns(FewSamplesWarning, match="no replicates"):
        fit(study.expression, study.prior)


def test_pairs_whose_labels_are_swapped_at_random_seldom_call_anything(monkeypatch):
    def shuffled(rng):
        rising = np.outer([0.1, 0.3, 1, 1, 1], response(rng, R0=2))
        X = logs(rng, rising, times=range(5), n=4).assign(subject=np.arange(40) % 4)
        is_swapped = np.tile(rng.random(20) < 0.5, 2)
        is_treated = is_swapped ^ X.index.isin(["treated"], level="series")
        return relabelled(X, np.where(is_treated, "treated", "control"), X.reset_index().time)

    studies = [shuffled(np.random.default_rng(seed)) for seed in range(60)]
    assert (paired := sum(bool(called(fit(X))) for X in studies)) <= stats.binom.ppf(0.99, 60, 0.05)
    monkeypatch.setattr(between_samples, "MIN_PAIRED", 1)
    assert sum(bool(called(fit(X))) for X in studies) > 2 * paired


def test_activities_that_differ_between_samples_of_any_label_are_not_called():
    n_called, n_evident = 0, 0
    for seed in range(60):
        X = logs(rng := np.random.default_rng(seed), 0)
        X.iloc[:, :100] += rng.normal(0, 1.5, (6, 5)).repeat(20, axis=1)
        model = fit(X)
        n_called += bool(called(model))
        n_evident += evidence(model).max() > 10
    assert n_evident > 45  # The test between genes alone would call them.
    assert n_called <= stats.binom.ppf(0.99, 60, 0.05)


@seeds
def test_a_brief_pulse_counts_as_well_as_a_lasting_change(seed):
    rng = np.random.default_rng(seed)
    change = [response(rng, R0=1.5 * (k == 2), R1=-1.5 * (k >= 4)) * (k > 0) for k in range(8)]
    model = fit(logs(rng, change, times=np.arange(8) * 3))
    table = model.drivers().set_index("regulator")
    assert called(model) == {"R0", "R1"}
    assert table.loc["R0", ["direction", "onset", "peak"]].tolist() == [1, 6, 6]
    assert table.loc["R1", ["direction", "onset"]].tolist() == [-1, 12]
    assert table.effect[["R0", "R1"]].abs().tolist() == pytest.approx([1.5 * 20**0.5] * 2, rel=0.15)


@seeds
def test_twins_are_called_as_a_group_and_a_bystander_is_not_called(seed):
    rng = np.random.default_rng(seed)
    twin = PRIOR[:20].assign(regulator="twin")
    bystander = pd.concat([PRIOR[:10], PRIOR[100:115]]).assign(regulator="bystander")
    X = logs(rng, response(rng, R0=2))
    model = fit(X, pd.concat([PRIOR, twin, bystander]))
    group = model.drivers().set_index("regulator").group
    assert called(model) == {"R0", "twin"}
    assert group["twin"] == group["bystander"] == group["R0"]
    assert called(fit(X, pd.concat([PRIOR[20:], bystander]))) == {"bystander"}


@seeds
def test_a_few_reads_never_make_a_driver(seed):
    rng = np.random.default_rng(seed)
    means = 2 ** logs(rng, response(rng, R0=1, R1=3, R2=3), noise=0.1)
    means.iloc[:, 20:40] *= 0.3 / means.iloc[0, 20:40]  # From 0.3 reads to 2.
    means.iloc[:, 40:60] *= 300 / means.iloc[0, 40:60]
    assert called(fit(means.apply(rng.poisson))) == {"R0", "R2"}


@seeds
def test_signs_count_and_missing_ones_are_learnt(seed):
    rng, sign = np.random.default_rng(seed), np.resize([1, 1, -1], 800)
    change = response(rng)
    change[:20] -= 2 * sign[:20]
    X = logs(rng, change)
    for prior in (PRIOR.assign(sign=sign), PRIOR.drop(columns="sign")):
        model = fit(X, prior)
        assert model.drivers().loc[0, ["regulator", "direction"]].tolist() == ["R0", -1]
        weights = model.loadings_.query("regulator == 'R0'").weight
        assert list(np.sign(weights)) == list(sign[:20])


@seeds
def test_targets_that_do_not_follow_are_switched_off(seed):
    change = response(rng := np.random.default_rng(seed))
    change[:20] = np.repeat([2, 0], 10)
    model = fit(logs(rng, change))
    weights, targets = model.loadings_.weight[:20], model.targets("r0").set_index("target")
    assert weights[10:].abs().mean() < 0.15 * weights[:10].mean()
    assert targets.supports[GENES[:10]].all()
    assert targets.supports.sum() == model.drivers().n_supporting[0] <= 12
    assert set(model.drivers().supporting_targets[0].split(", ")) <= set(GENES[:20])


@seeds
def test_a_source_of_false_edges_loses_its_weight(seed):
    study = make_response_study(random_state=seed)
    rng = np.random.default_rng(seed)
    junk = study.prior.assign(target=rng.permutation(study.prior.target))
    model = fit(study.expression, [study.prior, junk])
    odds = model.loadings_.set_index(["regulator", "target"]).odds
    is_junk = ~odds.index.isin(pd.MultiIndex.from_frame(study.prior[["regulator", "target"]]))
    assert odds[is_junk].mean() < 0.25 * odds[~is_junk].mean()


@seeds
def test_shared_factors_recover_a_response_under_an_unnamed_batch(seed):
    X = logs(rng := np.random.default_rng(seed), response(rng, R0=0.8), n=5)
    X += np.outer([0, 0, 0, 0, 1, 0, 1, 1, 1, 1], rng.normal(0, 1.2, len(GENES)))
    assert evidence(fit(X))["R0"] > 2 * evidence(fit(X, n_factors=0))["R0"]


@seeds
def test_subjects_that_respond_more_or_less_keep_their_driver(seed):
    change = response(rng := np.random.default_rng(seed), R0=2)
    X = logs(rng, change, n=5)
    X.iloc[5:] += np.outer(rng.normal(0, 0.25, 5), change)
    assert called(fit(X)) == {"R0"}


@seeds
@pytest.mark.parametrize("label", ["subject", "batch"])
def test_subjects_and_batches_have_their_own_baselines(seed, label):
    X = logs(rng := np.random.default_rng(seed), response(rng, R0=1))
    X += np.tile(rng.normal(0, 3, (3, 100)).repeat(20, axis=1), (2, 1))
    labels = pd.Series([*"abc"] * 2, X.index, name=label)
    assert called(fit(pd.concat([X, labels], axis=1))) == {"R0"}
    assert not called(fit(X))


def test_repeats_of_one_subject_are_no_replicates():
    n_called = np.zeros(2)
    for seed in range(8):
        X = logs(rng := np.random.default_rng(seed), 0, n=8)
        X.iloc[:, :100] += rng.normal(0, 1.5, (4, 5)).repeat(4, axis=0).repeat(20, axis=1)
        with pytest.warns(DataWarning, match="pooled"):
            model = RegulatorActivity(PRIOR).fit(X, subject=np.repeat([*"abcd"], 4))
        n_called += len(called(model)), len(called(fit(X)))
    assert n_called[1] > max(4 * n_called[0], 8)


@seeds
def test_genes_that_respond_to_everything_make_no_drivers(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    busy = [
        PRIOR[:60].assign(regulator=f"hub{k}", target=rng.choice(GENES[1000:1200], 60, False))
        for k in range(30)
    ]
    change = response(rng)
    change[1000:1200] += rng.normal(0, 1, 200)
    X, prior = logs(rng, change), pd.concat([PRIOR, *busy])
    with_background = evidence(fit(X, prior)).max()
    monkeypatch.setattr(attribution, "BACKGROUND_SHARE", 0.0)
    assert with_background < evidence(fit(X, prior)).max() / 2


@seeds
def test_of_twins_the_expressed_one_and_the_one_whose_mrna_moves_come_first(seed):
    change = response(rng := np.random.default_rng(seed), R0=2, R1=-2)
    change[-4:] = 0, 0, 0, -3
    X = logs(rng, change)
    X.iloc[:, -4:] += np.array([1, 10, 10, 10]) - X.iloc[0, -4:]
    twins = [PRIOR[k // 2 * 20 :][:20].assign(regulator=x) for k, x in enumerate(GENES[-4:])]
    silent, expressed, unmoved, knocked_down = evidence(fit(X, [pd.concat([PRIOR[40:], *twins])]))[
        GENES[-4:]
    ]
    assert expressed > silent + 2
    assert knocked_down > unmoved + 2


@seeds
def test_a_receptor_whose_mrna_falls_is_still_activated(seed):
    change = response(rng := np.random.default_rng(seed), R0=1.5)
    change[-1] = -3
    model = fit(logs(rng, change), PRIOR.replace({"R0": GENES[-1]}))
    assert model.drivers().loc[0, ["regulator", "direction"]].tolist() == [GENES[-1], 1]


@seeds
def test_genes_own_responses_have_the_stated_fdr(seed):
    change = np.r_[np.full(300, 1.0), np.full(300, -1.0), np.zeros(1400)]
    X = logs(np.random.default_rng(seed), change, noise=0.3)
    table = fit(X).targets().set_index("target").loc[GENES]
    plain = X.loc["treated"].mean() - X.loc["control"].mean()
    assert stats.pearsonr(table.log2_fold_change, plain)[0] > 0.9999
    assert np.std((table.log2_fold_change - change) / table["std"]) == pytest.approx(1, abs=0.06)
    found = change[table.fdr < 0.1]
    assert len(found) > 500
    assert (found == 0).mean() < 0.11


@seeds
def test_rhythms_have_their_amplitudes_phases_and_differences(seed):
    rng, times = np.random.default_rng(seed), np.arange(0, 24, 4)
    X = logs(rng, 0, times)
    time, is_treated = X.index.get_level_values("time"), np.arange(36) >= 18
    for k, peak in enumerate([np.full(36, 6), np.where(is_treated, 1, 20)]):
        X.iloc[:, 20 * k : 20 * k + 20] += np.cos((time.to_numpy() - peak) * np.pi / 12)[:, None]
    table = fit(X).rhythms(24)
    found = table.query("fdr < 0.05").set_index(["series", "regulator"]).sort_index()
    assert found.index.equals(pd.MultiIndex.from_product([["control", "treated"], ["R0", "R1"]]))
    assert found.phase.tolist() == pytest.approx([6, 20, 6, 1], abs=0.3)
    assert found.amplitude.tolist() == pytest.approx([20**0.5] * 4, rel=0.15)
    assert list(table.query("difference_fdr < 0.05").regulator) == ["R1"]
    assert found.phase_shift["treated", "R1"] == pytest.approx(5, abs=0.4)
    with pytest.raises(ValueError, match="unit of the data's times"):
        fit(X).rhythms(24 * 60)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_a_control_with_one_time_a_shared_start_and_a_single_series_agree():
    study = make_response_study(random_state=0)
    X, time = study.expression, study.expression.index.get_level_values("time")
    is_treated = X.index.get_level_values("series") == "treated"
    start, later = X[~is_treated & (time == 0)], X[is_treated & (time > 0)]
    apart = fit(pd.concat([start, later]), study.prior, control="control").drivers()
    single = pd.concat([start.rename({"control": "treated"}), later])
    assert_frame_equal(fit(single, study.prior).drivers(), apart)
    assert set(apart.regulator[:3]) <= set(study.drivers.regulator)

    once = fit(pd.concat([X[~is_treated], later]), study.prior).drivers()
    twice = fit(pd.concat([X[~is_treated], single]), study.prior)
    assert np.allclose(twice.drivers().effect[:5], once.effect[:5], rtol=0.02)
    assert np.allclose(np.log(twice.drivers().fdr[:5]), np.log(once.fdr[:5]), rtol=0.02)
    first = twice.courses().query("time == 0").groupby("series")["mean"].agg(list)
    assert first["control"] == first["treated"]


def test_each_genotype_has_its_own_control():
    rng = np.random.default_rng(0)
    wild, mutant = logs(rng, response(rng, R0=2)), logs(rng, response(rng, R1=2))
    labels = [f"{x}, {y}" for x in ("WT", "KO") for y in ["DMSO"] * 3 + ["drug"] * 3]
    model = fit(relabelled(pd.concat([wild, mutant]), labels), control="dmso")
    assert model.controls_["KO, drug"] == "KO, DMSO"
    found = model.drivers().query("fdr < 0.05")
    assert found[["series", "regulator"]].to_numpy().tolist() == [
        ["WT, drug", "R0"],
        ["KO, drug", "R1"],
    ]


def test_mutants_of_one_series_are_no_replicates_of_the_wild_type():
    X = logs(rng := np.random.default_rng(0), response(rng, R0=-2)).reset_index(drop=True)
    X = pd.concat([X, pd.Series([""] * 3 + ["R0=0"] * 3, name="perturbed")], axis=1)
    assert fit(X).drivers().loc[0, ["series", "regulator", "direction"]].tolist() == [
        "R0=0",
        "R0",
        -1,
    ]


@pytest.mark.parametrize("damage", ["gaps", "empty sample", "tpm", "log2", "ct", "order"])
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_other_forms_of_a_study_give_its_drivers(damage):
    study, rng = make_response_study(random_state=1), np.random.default_rng(0)
    counts, subject = study.expression.drop(columns="subject"), study.expression.subject
    X = {
        "gaps": lambda: counts.mask(rng.random(counts.shape) < 0.05),
        "empty sample": lambda: counts.mul(np.arange(36) != 25, axis=0),
        "tpm": lambda: counts.div(counts.sum(axis=1), axis=0) * 1e6,
        "log2": lambda: np.log2(counts + 1),
        "ct": lambda: 35 - np.log2(counts + 1),
        "order": lambda: counts.iloc[:, ::-1],
    }[damage]()
    model = RegulatorActivity(study.prior, scale="ct" if damage == "ct" else "auto")
    table = model.fit(X, subject=subject.to_numpy()).drivers()
    clean = (
        fit(study.expression, study.prior)
        .drivers()
        .query("fdr < 0.001")
        .merge(table, on="regulator")
    )
    assert len(clean) >= 4
    assert (clean.fdr_y < 0.05).all()
    assert np.allclose(clean.effect_y, clean.effect_x, rtol=0.2)
