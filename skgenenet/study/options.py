"""What the user says of a study's design, and how messages ask for more."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from skgenenet.io.cells import split_names
from skgenenet.study.columns import key_of


@dataclass(frozen=True)
class Options:
    """The arguments of `read_expression` that describe the design."""

    series: Sequence[str] = ()
    time: str | None = None
    replicate: str | None = None
    batch: str | None = None
    subject: str | None = None
    gene_column: str | None = None
    inputs: Sequence[str] = ()
    time_of: Mapping[str, str] = field(default_factory=dict)
    leave_out: Sequence[str] = ()
    perturbed: Mapping[str, str] = field(default_factory=dict)

    @property
    def named(self) -> dict[str, Sequence[str]]:
        """The columns that the user named for each part of the design."""
        single = {x: getattr(self, x) for x in ("time", "replicate", "batch", "subject")}
        return {"series": self.series} | {k: [] if x is None else [x] for k, x in single.items()}

    def role(self, name: str, column: Callable[[], pd.Series] | None = None) -> str | None:
        """Return the part of the design that a column gives: as the user said, or by its name."""
        for role, names in self._folded:
            if name.casefold() in names:
                return role
        found = key_of(name)
        return key_of(name, column()) if found and column else found

    def inputs_among(self, names: Sequence[str]) -> list[str]:
        """Return the inputs in the spelling of these columns."""
        return split_names(self.inputs, names)

    def ask_for_time(self, label: str) -> str:
        """Say how to deal with a label that is no time."""
        return (
            f"give it one with {self.flag('time_of', f'{label}=0')}, or drop its samples with "
            f"{self.flag('leave_out', label)}"
        )

    @staticmethod
    def flag(option: str, value: str) -> str:
        """Spell an option for the command, and for Python."""
        label, _, time = value.rpartition("=")
        time = time if time.isdigit() else repr(time)
        in_python = f"{{{label!r}: {time}}}" if option == "time_of" else repr(value)
        in_python = repr(value.split(",")) if option == "series" and "," in value else in_python
        return f"--{option.replace('_', '-')} {shlex.quote(value)} ({option}={in_python} in Python)"

    @cached_property
    def _folded(self) -> list[tuple[str, set[str]]]:
        return [(role, {x.casefold() for x in names}) for role, names in self.named.items()]
