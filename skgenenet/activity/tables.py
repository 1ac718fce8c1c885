"""The tables of drivers and of their targets. Regulators and genes are still positions here."""

import numpy as np
import pandas as pd
from scipy import stats

from skgenenet.activity.attribution import edge_ratios
from skgenenet.activity.courses import Course
from skgenenet.activity.model import Finding
from skgenenet.activity.regulons import Regulons
from skgenenet.arrays import Floats, Ints

# A target supports its regulator if its response is so many times likelier when driven.
SUPPORTING_RATIO = 3.0
N_NAMED_TARGETS = 10


def driver_table(
    finding: Finding, course: Course, regulons: Regulons, gene_labels: np.ndarray
) -> pd.DataFrame:
    """Return a row per tested regulator, the strongest first."""
    table, analysis = finding.table, finding.analysis
    at, direction = table.index.to_numpy(), table["direction"].to_numpy()
    ratio = _ratios(finding, regulons)
    likeliest = finding.attribution.alone.max(axis=0).argmax(axis=0)
    ratio = ratio[likeliest[regulons.regulator], np.arange(ratio.shape[1])]
    edges = np.flatnonzero(ratio > SUPPORTING_RATIO)
    edges = edges[np.argsort(-ratio[edges] * regulons.odds[edges], kind="stable")]
    supporting: list[list[str]] = [[] for _ in regulons.names]
    for regulator, gene in zip(
        regulons.regulator[edges], gene_labels[regulons.target[edges]], strict=True
    ):
        supporting[regulator].append(gene)
    timing = course.timing(at, direction)
    return pd.DataFrame(
        {
            "series": finding.series,
            "regulator": at,
            "direction": direction,
            "effect": timing.pop("effect"),
            "fdr": table["fdr"].to_numpy(),
            **timing,
            "n_targets": analysis.n_targets[at],
            "evidence": table["evidence"].to_numpy(),
            "group": table["group"].to_numpy(),
            "n_supporting": [len(supporting[k]) for k in at],
            "supporting_targets": [", ".join(supporting[k][:N_NAMED_TARGETS]) for k in at],
        }
    )


def target_table(finding: Finding, regulons: Regulons, regulator: int | None) -> pd.DataFrame:
    """Return a row per time and target of a regulator; or per time and expressed gene."""
    experiment, contrasts = finding.analysis.experiment, finding.comparison.contrasts
    change = contrasts.weights @ experiment.means
    variance = experiment.design.covariance_of(contrasts).diagonal()
    std = np.sqrt(np.outer(variance, experiment.noise.variance))
    p_values = 2 * experiment.noise.tail(np.abs(change) / np.sqrt(variance)[:, None])
    columns = {
        "log2_fold_change": change,
        "std": std,
        "fdr": stats.false_discovery_control(p_values, axis=1),
    }
    genes: Ints = np.flatnonzero(experiment.expressed)
    if regulator is not None:
        edges = np.arange(*regulons.bounds[regulator : regulator + 2])
        edges = edges[experiment.expressed[regulons.target[edges]]]
        places, genes = genes.searchsorted(regulons.target[edges]), regulons.target[edges]
        columns = {name: x[:, places] for name, x in columns.items()}
        sign = np.trunc(2 * regulons.activating[edges] - 1).astype(int)
        columns["sign"] = np.tile(sign, (len(change), 1))
        columns["supports"] = _ratios(finding, regulons)[:, edges] > SUPPORTING_RATIO
    keys = {"time": finding.times.repeat(len(genes)), "target": np.tile(genes, len(change))}
    values = {name: x.ravel() for name, x in columns.items()}
    table = pd.DataFrame({"series": finding.series} | keys | values)
    size = np.abs(columns["log2_fold_change"] / columns["std"])
    return table.iloc[np.lexsort([-size.ravel(), np.arange(len(change)).repeat(len(genes))])]


def _ratios(finding: Finding, regulons: Regulons) -> Floats:
    """Return the (contrast, edge) likelihood ratios, in each regulator's direction."""
    is_down = np.isin(regulons.regulator, finding.table.index[finding.table["direction"] < 0])
    up, down = edge_ratios(regulons, finding.comparison.responses.ratio)
    return np.where(is_down, down, up)
