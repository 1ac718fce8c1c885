"""A treated and a control series of counts, a prior that is partly false, and the true drivers."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skgenenet.arrays import Floats, Seed

# In log2: a working edge's size at full activity, and the noise that samples and subjects add.
EDGE_MEDIAN, EDGE_LOG_STD = 1.2, 0.6
ACTIVITY_NOISE, SUBJECT_STD, FACTOR_STD, DISPERSION = 0.06, 0.3, 0.08, 0.01
# This share of the genes responds strongly for reasons that the prior lacks; the others, a little.
UNEXPLAINED_SHARE, UNEXPLAINED_STD, BACKGROUND_STD = 0.1, 1.0, 0.12


class ResponseStudy(NamedTuple):
    """Simulated counts and what lies behind them.

    Attributes
    ----------
    expression : DataFrame
        Indexed by (series, time), with a column `subject`. The series are control and treated.
    prior : DataFrame
        `regulator`, `target`, `sign` and `support`, which tends to be higher for true edges.
    drivers : DataFrame
        `regulator`, `direction`, `onset` and `peak`.
    activities : DataFrame
        In the treated series, with a row per time and a column per regulator. They peak at 1 in
        size, and are 0 in the control.
    edges : DataFrame
        The true `regulator`, `target` and `effect`: the log2 change at an activity of 1.
    """

    expression: pd.DataFrame
    prior: pd.DataFrame
    drivers: pd.DataFrame
    activities: pd.DataFrame
    edges: pd.DataFrame


def make_response_study(
    n_genes: int = 3000,
    *,
    n_regulators: int = 100,
    n_drivers: int = 5,
    times: ArrayLike = (0, 1, 2, 4, 8, 24),
    n_subjects: int = 3,
    false_share: float = 0.5,
    random_state: Seed = None,
) -> ResponseStudy:
    """Simulate a treatment that changes the activity of a few regulators, which are not measured.

    A driver steps, rises slowly, or gives a pulse that may last for a single time. Regulons
    overlap, since some genes have many regulators. All activities fluctuate from sample to sample,
    subjects have their own baselines, and shared factors move all genes.

    Parameters
    ----------
    n_genes, n_regulators, n_drivers : int
    times : array-like
        Of both series. Unless there is only one, the response begins after the first.
    n_subjects : int
        Each gives one sample for each series and time.
    false_share : float
        Of the prior's edges.
    random_state : int, Generator or None

    Returns
    -------
    ResponseStudy
    """
    rng, times = np.random.default_rng(random_state), np.asarray(times)
    genes = np.array([f"G{k + 1}" for k in range(n_genes)])
    regulators = np.array([f"TF{k + 1}" for k in range(n_regulators)])
    sizes = rng.lognormal(np.log(40), 0.6, n_regulators).clip(10, n_genes // 4).astype(int)
    popularity = rng.lognormal(0, 1, n_genes)
    target = np.concatenate(
        [
            rng.choice(n_genes, size, replace=False, p=popularity / popularity.sum())
            for size in sizes
        ]
    )
    regulator, is_true = (
        np.arange(n_regulators).repeat(sizes),
        rng.random(len(target)) >= false_share,
    )
    sign = np.where(rng.random(len(target)) < 0.8, 1, -1)
    effect = is_true * sign * rng.lognormal(np.log(EDGE_MEDIAN), EDGE_LOG_STD, len(target))
    effects = np.zeros((n_regulators, n_genes))
    effects[regulator, target] = effect

    chosen, direction = rng.permutation(n_regulators)[:n_drivers], rng.choice([-1, 1], n_drivers)
    activities = np.zeros((len(times), n_regulators))
    activities[:, chosen] = _shapes(rng, len(times), n_drivers) * direction
    size = np.where(rng.random(n_genes) < UNEXPLAINED_SHARE, UNEXPLAINED_STD, BACKGROUND_STD)
    unexplained = _shapes(rng, len(times), n_genes) * rng.normal(0, size * bool(n_drivers))
    response = activities @ effects + unexplained

    shape = 2, len(times), n_subjects
    logs = rng.normal(7, 2.2, n_genes) + rng.normal(0, SUBJECT_STD, (n_subjects, n_genes))
    logs = logs + np.array([0 * response, response])[:, :, None]
    logs += _shapes(rng, len(times), n_genes)[:, None] * rng.normal(0, BACKGROUND_STD, n_genes)
    logs += rng.normal(0, ACTIVITY_NOISE, (*shape, n_regulators)) @ effects
    logs += rng.normal(size=(*shape, 2)) @ rng.normal(0, FACTOR_STD, (2, n_genes))
    means = 2**logs * rng.uniform(0.6, 1.6, (*shape, 1))
    counts = rng.poisson(rng.gamma(1 / DISPERSION, DISPERSION * means)).reshape(-1, n_genes)
    subjects = [f"donor {k + 1}" for k in range(n_subjects)]
    index = pd.MultiIndex.from_product(
        [["control", "treated"], times, subjects], names=["series", "time", "subject"]
    )
    ends = pd.DataFrame({"regulator": regulators[regulator], "target": genes[target]})
    courses = np.abs(activities[:, chosen])
    timing = {"onset": times[(courses > 0).argmax(axis=0)], "peak": times[courses.argmax(axis=0)]}
    return ResponseStudy(
        pd.DataFrame(counts, index, genes).reset_index("subject"),
        ends.assign(sign=sign, support=rng.geometric(np.where(is_true, 0.5, 0.75))),
        pd.DataFrame({"regulator": regulators[chosen], "direction": direction} | timing),
        pd.DataFrame(activities, pd.Index(times, name="time"), regulators),
        ends.assign(effect=effect)[is_true].reset_index(drop=True),
    )


def _shapes(rng: np.random.Generator, n_times: int, n_courses: int) -> Floats:
    """Return (time, course) steps, ramps and pulses that peak at 1."""
    since = np.arange(n_times)[:, None] - rng.integers(min(1, n_times - 1), n_times, n_courses) + 1
    rise, fall = rng.choice([0.1, 1.0, 3.0], n_courses), rng.choice([0.3, 2.0, 50.0], n_courses)
    courses = (1 - np.exp(-since.clip(0) / rise)) * np.exp(-since.clip(0) / fall)
    return courses / courses.max(axis=0)
