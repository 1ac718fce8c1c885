"""Studies with known drivers, published and simulated, and how results on them are scored."""

import numpy as np
import pandas as pd

from skgenenet import RegulatorActivity, read_expression
from skgenenet.datasets import make_response_study

TREATED = [
    "cytokines_macrophage",
    "dex_airway",
    "hypoxia_fibroblast",
    "irradiation_bcell",
    "nutlin_lines",
    "rsv_a549",
    "tgfb_stellate",
    "thapsigargin_min6",
    "western_diet_liver",
]
CLOCK = ["clock", "bmal1", "arntl", "npas2", "dbp", "tef", "hlf", "nfil3"]
CLOCK += ["nr1d1", "nr1d2", "rora", "rorc"]


def load(data, name):
    """Return a study's expression, as the command reads it, and its true regulators."""
    folder = data / "drivers" / name
    is_mouse = "Species: mouse" in (folder / "SOURCE.md").read_text()
    expression = read_expression(
        folder / "expression.tsv.gz",
        folder / "samples.tsv",
        series="condition",
        annotation=data / "priors" / "mouse_human.csv" if is_mouse else None,
    )
    return expression, pd.read_csv(folder / "truth.tsv", sep="\t")


def load_tcell(data):
    folder = data / "studies" / "tcell"
    files = folder / "counts.csv.gz", folder / "metadata.csv"
    return read_expression(*files, series="Condition", subject="Replicates")


def load_liver(data):
    annotation = data / "priors" / "mouse_genes.csv.gz"
    return read_expression(data / "studies" / "liver" / "counts.csv.gz", annotation=annotation)


def drivers(expression, prior, control="control", min_targets=5):
    """Fit with the defaults, and keep the regulators that the figures count."""
    table = RegulatorActivity(prior, control=control).fit(expression).drivers()
    return table[table.n_targets >= min_targets]


def rank(table, names, direction):
    """The place of the best of these among those that move their way; the last if none does."""
    ordered = table.regulator[table.direction == direction].str.lower()
    places = np.flatnonzero(ordered.isin([name.lower() for name in names]))
    return int(places[0]) + 1 if len(places) else len(table)


def judge(table, truth):
    """Yield each treatment, its rank, its number of calls, and whether a true one is called."""
    for arm, true in truth.groupby("condition"):
        own, known = table[table.series == arm], (true.regulator, true.direction.iloc[0])
        called = own[own.fdr < 0.05]
        is_found = (
            called[called.direction == known[1]].regulator.str.lower().isin(known[0].str.lower())
        )
        yield arm, rank(own, *known), len(called), bool(is_found.any())


def relabelled(expression, series, time=np.nan):
    """The same samples under another design."""
    index = pd.DataFrame({"series": series, "time": time})
    return expression.set_axis(pd.MultiIndex.from_frame(index))


def random_split(expression, size, rng):
    return relabelled(expression.sample(2 * size, random_state=rng), ["control", "other"] * size)


def score_simulation(seed, **options):
    """Count a simulated study's right and wrong calls, onsets and bands."""
    study = make_response_study(random_state=seed, **options)
    model = RegulatorActivity(study.prior).fit(study.expression)
    called, times = model.drivers().query("fdr < 0.05"), study.activities.index
    right = called.merge(study.drivers, on=["regulator", "direction"], suffixes=["", "_true"])
    steps = times.get_indexer(right.onset) - times.get_indexer(right.onset_true)
    courses = model.courses().query("series == 'treated'").set_index(["time", "regulator"])
    error = courses["change"] - _true_changes(study, model).stack().reindex(courses.index)
    is_covered = error.abs() < 1.96 * courses["change_std"]
    is_driver = is_covered.index.isin(study.drivers.regulator, level="regulator")
    return {
        "false share": 1 - len(right) / len(called) if len(called) else 0.0,
        "any call": len(called) > 0,
        "found": len(right),
        "right onsets": (np.abs(steps) <= 1).sum(),
        "drivers' bands": is_covered[is_driver].mean(),
        "others' bands": is_covered[~is_driver].mean(),
    }


def _true_changes(study, model):
    """Each regulator's true effect on log2(count + 4), along the loadings that define its unit."""
    regulons, experiment = model._model.regulons, model._model.analyses[0].experiment
    edges = model.loadings_.assign(unit=regulons.loadings(experiment.precision)).merge(study.edges)
    usual = study.expression.loc["control", edges.target].mean().to_numpy()
    moved = usual * 2 ** (study.activities[edges.regulator] * edges.effect.to_numpy())
    changes = np.log2((moved + 4) / (usual + 4)) * edges.unit.to_numpy()
    changes = changes.T.groupby(level=0).sum().T.reindex(columns=model.regulators_, fill_value=0)
    return changes.rename_axis(columns="regulator")
