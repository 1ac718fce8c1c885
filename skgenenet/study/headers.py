"""Times, series and replicates from the headers of a table with genes in rows."""

import re

import numpy as np
import pandas as pd

from skgenenet.arrays import Ints
from skgenenet.base.messages import listing
from skgenenet.io.cells import Time, to_time
from skgenenet.io.grid import Grid
from skgenenet.study.options import Options

ASK_FOR_SHEET = "give a sample sheet with each column's time (--samples, or samples= in Python)"
_REPLICATE = re.compile(r"(r|rep|replicate)?\d{1,2}", re.IGNORECASE)


def read_headers(grid: Grid, options: Options) -> tuple[Ints, pd.DataFrame]:
    """Return the columns of samples, and what their headers, such as 4h or WT_4h_2, say."""
    header, told = grid.texts(grid.cells[0]), {*options.time_of, *options.leave_out}
    found = {at: _read(label, told, grid.decimal) for at, label in enumerate(header)}
    about = pd.DataFrame.from_dict(
        {at: x for at, x in found.items() if x}, orient="index", dtype=object
    )
    if len(about) < 2:
        example = next((x for x in header if re.match("(?i)time|hour|day|min|zt|age", x)), "NAME")
        raise grid.error(
            f"no times were found in the header ({listing((repr(x[:30]) for x in header), 4)}). "
            f"With genes in columns, name the column of times: {options.flag('time', example)}. "
            f"With genes in rows, head the columns 0, 4h or ZT8, or {ASK_FOR_SHEET}",
            0,
        )
    about = about.loc[:, (about != "").any()]
    if set(about) == {"time", "sample"}:
        _check_plain(grid, about["time"][~about["time"].isin(told)])
    return about.index.to_numpy(), about.reset_index(drop=True)


def _read(label: str, told: set[str], decimal: str | None) -> dict[str, str] | None:
    if label in told or to_time(label, decimal):
        return {"sample": label, "series": "", "time": label, "replicate": ""}
    parts = re.split(r"[_ ]+|(?<=\w)-|(?<=[^\W\d])\.(?=\w)|\.(?=[^\W\d])", label)
    # A bare number may count anything.
    times = [k for k, x in enumerate(parts) if x in told or any((to_time(x, decimal) or "0")[1:])]
    if len(times) != 1:
        return None
    is_replicate = times[0] < len(parts) - 1 and _REPLICATE.fullmatch(parts[-1])
    replicate, time = parts.pop() if is_replicate else "", parts.pop(times[0])
    return {"sample": label, "series": "_".join(parts), "time": time, "replicate": replicate}


def _check_plain(grid: Grid, labels: pd.Series) -> None:
    """Refuse headers that might be replicates, or times of day that come round again."""
    times: list[Time] = [x for label in labels if (x := to_time(label, grid.decimal))]
    numbers = pd.Series([x.number * (x.seconds or 1) for x in times], labels.index)
    gaps, faults = numbers.diff()[1:], {}
    for at in numbers.index[numbers.duplicated()]:
        faults[at] = "this time occurs twice: a replicate, or the next day?"
    if len(gaps) and not np.allclose(gaps, gaps.iloc[0]):
        for at in _numbered_repeats(labels):
            faults[at] = "this may be a numbered replicate, and no fraction"
    if (
        (gaps < 0).sum() == 1
        and numbers.iloc[-1] < numbers.iloc[0]
        and all(x.of_day for x in times)
    ):
        faults[gaps.idxmin()] = "this may be earlier, or on the next day"
    for at, cause in faults.items():
        raise grid.error(f"{cause}; {ASK_FOR_SHEET}", 0, at)


def _numbered_repeats(labels: pd.Series) -> list[int]:
    """Find headers such as 4.1, if every fraction could count repeats: (4,) 4.1, 4.2."""
    present, numbered = set(labels), []
    for at, label in labels.items():
        if match := re.fullmatch(r"(.*)\.([1-9]\d*)", label):
            base, count = match[1], int(match[2])
            if count == 1 or f"{base}.{count - 1}" in present:
                numbered.append(at)
            elif count != 5:  # Half hours say nothing about the other labels.
                return []
    return numbered
