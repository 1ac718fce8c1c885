"""The genes that the experimenter set in each sample: the `perturbed` column."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Ints
from skgenenet.study.names import GeneNames

FREE, AT_MEASURED_LEVEL, INACTIVE = range(3)
# What people write for an unperturbed sample, unless a gene has that name.
NONE = ("", "-", "na", "n/a", "none", "wt", "wildtype", "wild type", "wild-type", "control")


@dataclass(frozen=True)
class Perturbations:
    """Which genes were set, and how.

    Attributes
    ----------
    genes : pandas.Index
        Those that are set anywhere. One that is `INACTIVE` need not be measured.
    state : ndarray of shape (n_samples, n_genes)
        `FREE`, `AT_MEASURED_LEVEL` or `INACTIVE`.
    """

    genes: pd.Index
    state: Ints

    @classmethod
    def none(cls, n_samples: int) -> Perturbations:
        """Return those of a study without any."""
        return cls(pd.Index([], dtype=object), np.zeros((n_samples, 0), np.int8))

    @classmethod
    def read(cls, labels: pd.Index, names: GeneNames) -> Perturbations:
        """Read each sample's text, such as "A,B=0", given the names of the measured genes."""
        codes, texts = labels.factorize()
        parsed = [_parse(text, names) for text in texts]
        genes = pd.Index(sorted({gene for one in parsed for gene in one}, key=str), dtype=object)
        # The last row serves the missing labels, whose code is -1.
        state = np.zeros((len(texts) + 1, len(genes)), np.int8)
        for row, one in zip(state, parsed, strict=False):
            row[genes.get_indexer(pd.Index(list(one), dtype=object))] = list(one.values())
        return cls(genes, state[codes])

    def of_samples(self, chosen: Ints | Bools | slice) -> Perturbations:
        """Return those of some samples."""
        return Perturbations(self.genes, self.state[chosen])

    def states_of(self, genes: pd.Index) -> Ints:
        """Return the (sample, gene) states of any genes."""
        padded = np.pad(self.state, ((0, 0), (0, 1)))
        return padded[:, self.genes.get_indexer(genes.astype(object))]

    @property
    def strains(self) -> Ints:
        """A number that samples share if the same was done to them; 0 if nothing was."""
        padded = np.pad(self.state, ((1, 0), (0, 1)))
        return pd.factorize(np.array([row.tobytes() for row in padded], object))[0][1:]

    def describe(self, sample: int) -> str:
        """Return a sample's text."""
        pairs = zip(self.genes, self.state[sample], strict=True)
        return ",".join(f"{gene}{'=0' * int(x == INACTIVE)}" for gene, x in pairs if x != FREE)


def _parse(label: object, names: GeneNames) -> dict[Hashable, int]:
    # A column of gene numbers with empty cells holds floats.
    text = (f"{label:.0f}" if isinstance(label, float) else str(label)).strip()
    states: dict[Hashable, int] = {}
    for part in names.split(text, "[,;]"):
        name, level = part, None
        if "=" in part and not names.count([part]):
            name, level = map(str.strip, part.rsplit("=", 1))
        is_none = name.lower() in NONE and name not in names.genes
        gene = names.require([name])[0] if names.count([name]) and not is_none else None
        if level is not None and pd.to_numeric(level, errors="coerce") != 0:
            raise ValueError(
                f"perturbed holds {part!r}. Write {name!r} for a gene at its measured level, or "
                f"'{name}=0' for one that is inactive."
            )
        if level is not None:
            states[names.translate([name])[0]] = INACTIVE
        elif gene is not None:
            states.setdefault(gene, AT_MEASURED_LEVEL)
        elif not is_none:
            raise ValueError(
                f"perturbed names {name!r}, which is not among the genes."
                f"{names.hint(name)} If it was deleted and not measured, write "
                f"'{name}=0'."
            )
    return states
