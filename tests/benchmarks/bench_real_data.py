"""Accuracy, calibration and stability on real genome-wide studies, beside bare baselines."""

import time
import warnings

import numpy as np
import pandas as pd
from harness import print_table, run
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer

SETS = [
    "bsubtilis",
    "bsubtilis_all",
    "ecoli_stress",
    "yeast_kelliher",
    "yeast_gasch",
    "arabidopsis_n_target",
]


class Study:
    def __init__(self, folder):
        self.name, self.folder = folder.name, folder
        self.expression = self.table("expression")
        self.regulators = (folder / "regulators.txt").read_text().split()
        self.gold = self.table("gold")

    @property
    def known(self):
        return self.table("known")

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.tsv", sep="\t")

    def fit(self, prior=None, seed=0, rows=slice(None)):
        options = {"regulators": self.regulators, "prior": prior, "progress": False, "n_jobs": -1}
        return ARDNetworkInferrer(random_state=seed, **options).fit(self.expression.loc[rows])


def scored(net, gold):
    """Return, for the gold's regulators and targets, each pair's truth and probability."""
    true = pd.crosstab(gold.regulator, gold.target) > 0
    stated = net.probabilities_.reindex(index=true.index, columns=true.columns, fill_value=0)
    different = true.index.to_numpy()[:, None] != true.columns.to_numpy()
    return true.to_numpy()[different], stated.to_numpy()[different]


def top_edges(net):
    return set(net.edges(top=1000)[["regulator", "target"]].itertuples(index=False))


def alone(study):
    start, net = time.perf_counter(), study.fit()
    seconds, (true, stated) = time.perf_counter() - start, scored(net, study.gold)
    top = np.argsort(-stated)[:200]
    shared = len(top_edges(net) & top_edges(study.fit(seed=1)))
    aupr = float(average_precision_score(true, stated))
    return aupr, float(stated[top].sum()), true[top].sum(), net.dynamics_weight_, shared, seconds


def with_known(study):
    net = study.fit(study.known.assign(probability=1))
    true, stated = scored(net, study.gold[~study.gold.target.isin(study.known.target)])
    order = np.argsort(-stated)
    listed = order[np.cumsum(1 - stated[order]) <= 0.3 * np.arange(1, len(order) + 1)]
    aupr, likely = float(average_precision_score(true, stated)), true[stated > 0.5]
    # Also among all pairs, most of which the gold cannot judge.
    new = net.edges(0.5).query("not prior")
    confirmed = len(new.merge(study.gold[["regulator", "target"]].drop_duplicates())) / len(new)
    at_fdr = len(listed), float(1 - true[listed].mean())
    return aupr, len(likely), float(likely.mean()), len(new), confirmed, *at_fdr


def with_motifs(study):
    motifs = study.table("motifs")
    net = study.fit(motifs)
    gold = study.gold[study.gold.regulator.isin(motifs.regulator[motifs.target.isin(net.genes_)])]
    true, stated = scored(net, gold)
    likely = true[stated > 0.5]
    return float(average_precision_score(true, stated)), len(likely), float(likely.mean())


def th17(data):
    """The gold rests partly on this study's mutants, so only the wild type's samples are given."""
    study = Study(data / "networks" / "th17_ciofani")
    atac, collectri = study.table("atac"), study.table("collectri")
    priors = {"None": None, "ATAC": atac, "CollecTRI": collectri, "Both": [atac, collectri]}
    for name, prior in priors.items():
        net = study.fit(prior, rows=study.expression.perturbed.isna())
        yield name, float(average_precision_score(*scored(net, study.gold)))


def one_step_errors(study):
    """Hold out every fourth series or, if there is only one, its last quarter."""
    table = study.expression.dropna(subset="time").sort_values(["series", "time"])
    codes = table.series.factorize()[0]
    held_out = codes % 4 == 1 if codes.max() else np.arange(len(table)) >= 0.75 * len(table)
    net, test = study.fit(rows=table.index[~held_out]), table[held_out]
    measured = net.normalize(test)
    before = measured.groupby(test.series).shift()
    errors = (net.predict(test) - measured)[before.notna()], before - measured
    return [float(np.sqrt(np.nanmean(error**2))) for error in errors]


def main(data):
    """Measure the default method on the real genome-wide sets, on all cores."""
    if not data:
        return
    warnings.simplefilter("ignore", UserWarning)
    studies = [Study(data / "networks" / name) for name in SETS]
    have_motifs = [study for study in studies if (study.folder / "motifs.tsv").exists()]
    for title, header, measure, chosen in [
        (
            "Alone",
            "AUPR|Top 200: summed|true|Dynamics' weight|Shared by two seeds|Seconds",
            alone,
            studies,
        ),
        (
            "With known edges",
            "AUPR|New above 0.5|True|Among all pairs|In the gold|At FDR 0.3|False",
            with_known,
            studies,
        ),
        ("With motifs", "AUPR|Above 0.5|True", with_motifs, have_motifs),
        (
            "Held-out one-step RMSE",
            "skgenenet|Persistence",
            one_step_errors,
            studies[:1] + studies[2:],
        ),
    ]:
        rows = ((study.name, *measure(study)) for study in chosen)
        print_table(title, ["Set", *header.split("|")], rows)
    print_table("Th17", ["Prior", "AUPR"], th17(data))


if __name__ == "__main__":
    run(main)
