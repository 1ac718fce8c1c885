"""What the text of one cell means: a number, a time or a name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from datetime import date, time, timedelta
from typing import Any, NamedTuple

_MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>"}

# A number by its decimal mark; the other mark, a space or an apostrophe may group thousands.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}

_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "hpi", "hpf"], 3600),
    **dict.fromkeys(["d", "day", "days", "dpi", "dpf"], 86400),
    **dict.fromkeys(["wk", "week", "weeks"], 604800),
    **dict.fromkeys(["mo", "month", "months"], 2629800),
    **dict.fromkeys(["yr", "year", "years"], 31557600),
}
# R puts an X before a header that starts with a digit. Other words, as in GSM12, name samples.
_PREFIXES = {"": None, "t": None, "time": None, "x": None, "zt": 3600, "ct": 3600, "ll": 3600}
_PREFIXES |= {"dd": 3600} | {word: _SECONDS[word] for word in ("min", "hour", "d", "day", "week")}
_TIME = re.compile(r"([a-z]*)[ _=]*([+-]?[\d.,]*\d(?:e[+-]?\d+)?)[ _]*([a-z]*)")

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Time(NamedTuple):
    """A time as it was written: ``ZT8`` is the number 8, in units of 3600 s, after ``zt``."""

    number: float
    seconds: int | None
    prefix: str

    @property
    def of_day(self) -> bool:
        """Whether this is a time on a 24-hour clock, which does not say the day."""
        return self.prefix in ("zt", "ct") and self.number <= 24


def is_missing(text: str) -> bool:
    """Tell whether a cell stands for a value that was not measured."""
    return text.strip().lower() in _MISSING


def decimal_marks(text: str) -> str:
    """Return the decimal marks that make a cell a number: both for ``1,234``, none for text."""
    text = _plain(text)
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text))


def to_number(text: str, decimal: str | None = None) -> float:
    """Read a number. `decimal`, the file's mark, settles those that can be read in two ways."""
    marks = decimal_marks(text)
    if not marks:
        raise ValueError(f"{text.strip()!r} is not a number")
    if len(marks) == 2 and decimal is None and "," in text:
        raise ValueError(either_mark(text))
    mark = marks if len(marks) == 1 else decimal or "."
    digits = re.sub("[, ']" if mark == "." else "[. ']", "", _plain(text))
    number = float(digits.replace(",", "."))
    if not math.isfinite(number):
        raise ValueError(f"{text.strip()!r} is too large a number")
    return number


def either_mark(text: str) -> str:
    """Say that a number's mark has two readings, and how to choose."""
    return (
        f"{text.strip()!r} may have a decimal mark or a thousands mark; "
        "give the file's decimal mark (--decimal, or decimal= in Python)"
    )


def to_time(text: str, decimal: str | None = None) -> Time | None:
    """Read a label such as ``4``, ``30 min`` or ``ZT8``; None if it is no time."""
    if elapsed := re.fullmatch(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d))?", text):
        hours, minutes, seconds = (int(part or 0) for part in elapsed.groups())
        return Time(hours + minutes / 60 + seconds / 3600, 3600, "")
    match = _TIME.fullmatch(_plain(text).lower())
    prefix, digits, unit = match.groups() if match else ("", text, "")
    # R writes X.4 for -4, and for other things.
    if prefix not in _PREFIXES or (unit and unit not in _SECONDS) or text.startswith("X."):
        return None
    try:
        return Time(to_number(digits, decimal), _SECONDS.get(unit, _PREFIXES[prefix]), prefix)
    except ValueError:
        return None


def keyword(text: str) -> str:
    """Reduce a header to its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", text.lower())


def respell(names: Iterable[str], known: Iterable[Hashable]) -> list[str]:
    """Give a name the spelling of the only known name that differs from it in letter case alone."""
    exact = {name for name in known if isinstance(name, str)}
    counts = Counter(name.casefold() for name in exact)
    spelling = {name.casefold(): name for name in exact if counts[name.casefold()] == 1}
    return [name if name in exact else spelling.get(name.casefold(), name) for name in names]


def split_names(texts: Iterable[str], known: Sequence[Hashable]) -> list[str]:
    """Split texts at commas and `respell` the parts, unless a whole one is a name, as PIP1,2 is."""
    parts = ([text] if text in known else text.split(",") for text in respell(texts, known))
    return respell([name if name in known else name.strip() for x in parts for name in x], known)


def protect(name: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def to_name(text: str) -> str:
    """Read a name: trim it, spell its accents one way, and undo `protect`."""
    name = unicodedata.normalize("NFC", text.strip())
    return name[1:] if name.startswith("'") and _FORMULA.match(name) else name


def shown(cell: Any, decimal: str | None = None) -> str:
    """Return any cell as the trimmed text that a spreadsheet shows."""
    if isinstance(cell, str):
        return to_name(" ".join(cell.splitlines()))
    if isinstance(cell, time):
        return f"{cell:%H:%M:%S}"
    if isinstance(cell, timedelta):
        return f"{cell / timedelta(hours=1):.10g}h"
    if isinstance(cell, date):  # Excel makes a date of the gene MARCH1, and shows it as 1-Mar.
        return f"{cell.day}-{cell:%b}"
    return f"{cell:.15g}".replace(".", decimal or ".") if isinstance(cell, float) else str(cell)


def is_date(name: str) -> bool:
    """Tell whether a name is what Excel makes of genes such as MARCH1, SEPT2 and OCT4."""
    return bool(re.fullmatch(r"\d\d?-(Feb|Mar|Apr|Sep|Oct|Nov|Dec)", name))


def _plain(text: str) -> str:
    """Turn typographic digits, spaces and minus signs into their ASCII forms."""
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
