"""Which series is compared with which, and at what times."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skgenenet.activity.design import Contrasts, interpolation
from skgenenet.arrays import Floats
from skgenenet.base.messages import closest, listing
from skgenenet.study.perturbations import NONE

_CONTROL_WORDS = {*NONE, "ctrl", "ctr", "untreated", "vehicle", "mock", "dmso"}


def find_controls(samples: pd.DataFrame, control: Hashable, start: Hashable) -> dict:
    """Return the control of each series that has one. A series may be its own, by its first time.

    Where several columns make up the series, `control` may be the label in one of them. `start` is
    that of samples which were given to all series as their first.
    """
    names = samples["series"].unique().tolist()
    if control is None:
        parts = {part for name in names for part in _parts(name)}
        if len(likely := parts & _CONTROL_WORDS) == 1 and len(names) > 1:
            (control,) = likely
        else:
            return {x: x for x in names} if len(names) == 1 or start is not None else {}
    wanted = str(control).casefold()
    if whole := [name for name in names if str(name).casefold() == wanted]:
        return dict.fromkeys(names, whole[0])
    controls: dict = {}
    for own in [name for name in names if wanted in _parts(name)]:
        at = _parts(own).index(wanted)
        rest = _parts(own, without=at)
        controls |= {name: own for name in names if _parts(name, without=at) == rest}
    if controls:
        return controls
    if start is not None and str(start).casefold() == wanted:
        return {x: x for x in names}
    raise ValueError(
        f"No series is named {control!r}, so it cannot be the control."
        + (closest(control, names) or f" There are {listing(map(repr, names))}.")
    )


@dataclass(frozen=True)
class Layout:
    """The series that share a control, or that each have their first time as one.

    Attributes
    ----------
    times : DataFrame
        A row per series and time: `series`, `time`, its `step` among all times, and its `point`.
        Series that start from the same samples share that point.
    control : label or None
        The series that the others are compared with; None if each is with its own first time.
    """

    times: pd.DataFrame
    control: Hashable

    @classmethod
    def of(
        cls, samples: pd.DataFrame, values: Floats, control: Hashable
    ) -> tuple[Layout, pd.Series]:
        """Also return the point of each sample, but for those that are copies of a shared start."""
        samples = samples.assign(step=samples["time"].rank(method="dense", na_option="bottom"))
        keys = [samples["series"].factorize()[0], "step"]
        point = samples.groupby(keys).ngroup()
        times = samples.groupby(point)[["series", "time", "step"]].first()
        seen: dict[frozenset, int] = {}
        same = np.arange(len(times))
        for first in times.index[(times["step"] == 1) & times["time"].notna()]:
            same[first] = seen.setdefault(frozenset(map(bytes, values[point == first])), first)
        times["point"] = np.unique(same, return_inverse=True)[1]
        return cls(times, control), point[same[point] == point].map(times["point"])

    @property
    def points(self) -> pd.DataFrame:
        """Each point's `series` and `step`. A start that serves as a control is in no series."""
        points = self.times.drop_duplicates("point").set_index("point")[["series", "step"]]
        is_start = (points["step"] == 1) & (self.control is None)
        return points.assign(series=points["series"].astype(object).mask(is_start))

    def series(self) -> Iterator[tuple[Hashable, pd.DataFrame]]:
        """Yield each series with its rows of `times`."""
        yield from self.times.groupby("series", sort=False)

    def at(self, times: pd.DataFrame) -> Floats:
        """Return the (time, point) weights that pick the points of some `times`."""
        return np.eye(self.times["point"].max() + 1)[times["point"]]

    def baseline(self, times: pd.DataFrame) -> Floats:
        """Return the same for the control at those times. Beyond its own, its ends stand for it."""
        own = (
            times[:1] if self.control is None else self.times[self.times["series"] == self.control]
        )
        return interpolation(times["step"].to_numpy(), own["step"].to_numpy()) @ self.at(own)

    def against_control(self, times: pd.DataFrame) -> tuple[Contrasts, np.ndarray]:
        """Return a series' differences from its control, and at which of its times there is one."""
        weights = self.at(times) - self.baseline(times)
        differs = weights.any(axis=1)
        return Contrasts(weights[differs], times["step"].to_numpy()[differs]), differs


def _parts(name: Hashable, without: int | None = None) -> list[str]:
    return [x for k, x in enumerate(str(name).casefold().split(", ")) if k != without]
