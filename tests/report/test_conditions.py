import numpy as np
import pandas as pd

from skgenenet.report.conditions import activity_by_condition


def samples_at(**times):
    rows = [(series, time, "") for series, some in times.items() for time in some]
    return pd.DataFrame(rows, columns=["series", "time", "set_aside"])


def test_a_longer_series_does_not_differ_by_its_length():
    samples = samples_at(wt=range(3), mutant=range(9))
    activities = pd.DataFrame({"rises": samples.time, "differs": 1.0 * (samples.series == "wt")})
    means = activity_by_condition(activities, samples, samples[[]])
    assert list(means) == ["differs", "rises"]
    assert means.loc[["series wt", "series mutant"]].to_numpy().tolist() == [[1, 1], [0, 1]]


def test_only_what_is_constant_in_a_series_names_a_condition():
    samples = samples_at(a=range(2), b=range(2), c=range(2))
    treatments = pd.DataFrame({"light": [0, 1] * 3, "perturbed": [np.nan] * 4 + ["G1"] * 2})
    activities = pd.DataFrame({"G": [1.0, 1, 3, 3, 7, 7]})
    means = activity_by_condition(activities, samples, treatments).G
    assert means.to_dict() == {"perturbed: none": 2, "perturbed: G1": 7}
    assert activity_by_condition(activities[:2], samples[:2], treatments[:2]).empty
