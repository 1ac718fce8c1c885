"""Which regulators' activities differ between conditions or genotypes."""

import numpy as np
import pandas as pd

MAX_CONDITIONS = 30


def activity_by_condition(
    activities: pd.DataFrame, samples: pd.DataFrame, treatments: pd.DataFrame
) -> pd.DataFrame:
    """Return the mean activities, by condition and regulator; the largest differences come first.

    Parameters
    ----------
    activities : DataFrame
        A row per sample.
    samples : DataFrame
        Their `series`, their `time`, and why they were `set_aside`.
    treatments : DataFrame
        Their inputs and perturbed genes. Those that stay the same within each series name the
        conditions. If they tell no series apart, each series is a condition.
    """
    sound = (samples["set_aside"] == "").to_numpy()
    condition = _conditions(samples, treatments)[sound]
    sizes = condition.value_counts(sort=False)
    # One sample cannot show whether a difference is noise.
    compared = sizes[sizes > 1].nlargest(MAX_CONDITIONS).index
    time = samples["time"][sound].fillna(np.inf)
    means = activities[sound].groupby([condition.to_numpy(), time.to_numpy()], sort=False).mean()
    means = means[means.index.isin(compared, level=0)].dropna(axis=1)
    # A condition that was sampled for longer would otherwise differ by that alone.
    shared = means.groupby(level=1).transform("size") == len(compared)
    if shared.sum() >= 2 * len(compared):
        means = means[shared]
    table = means.groupby(level=0, sort=False).mean()
    if len(table) < 2:
        return pd.DataFrame()
    return table[(table.max() - table.min()).sort_values(ascending=False, kind="stable").index]


def _conditions(samples: pd.DataFrame, treatments: pd.DataFrame) -> pd.Series:
    in_time, labels = samples["time"].notna().to_numpy(), []
    for name, column in treatments.reset_index(drop=True).items():
        text = column.astype(object).map(_shown)
        within = text[in_time].groupby(samples["series"].to_numpy()[in_time]).nunique()
        if text.nunique() > 1 and (within == 1).all():
            labels.append(f"{name}: " + text)
    if labels:
        return pd.concat(labels, axis=1).agg(", ".join, axis=1)
    return ("series " + samples["series"].map(str)).where(in_time, "steady states")


def _shown(value: object) -> str:
    if pd.isna(value) or value == "":
        return "none"
    return f"{value:g}" if isinstance(value, float) else str(value)
