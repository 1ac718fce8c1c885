"""Circuits in which each gene's mRNA makes a protein that switches other genes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints, Seed
from skgenenet.datasets.simulation import Simulation, label_simulation
from skgenenet.study.names import GeneNames
from skgenenet.study.perturbations import FREE, Perturbations

SUBSTEPS = 20
LEAK = 0.03


@dataclass(frozen=True)
class Circuit:
    """Hill kinetics. The first six arrays have an entry per edge, the others per gene."""

    regulator: Ints
    target: Ints
    sign: Floats
    threshold: Floats
    steepness: Floats
    weight: Floats
    multiplies: Floats  # 1 where a gene needs all its regulators, 0 where their effects add
    decay: Floats
    turnover: Floats  # of the protein

    def transcription(self, protein: Floats) -> Floats:
        """Return each gene's activity, from 0 to 1, for (gene, series) protein levels."""
        ratio = (protein[self.regulator].T / self.threshold + 1e-9) ** (self.steepness * self.sign)
        share = (1 - self.weight + self.weight * ratio / (1 + ratio)).T
        product, total = np.ones_like(protein), np.zeros_like(protein)
        np.multiply.at(product, self.target, share)
        np.add.at(total, self.target, share)
        count = np.bincount(self.target, minlength=len(protein))[:, None]
        together = np.where(self.multiplies[:, None], product, total / np.maximum(count, 1))
        return np.where(count, LEAK + (1 - LEAK) * together, 0.5)

    def run(
        self,
        mrna: Floats,
        times: Floats,
        gain: Callable[[int], Floats | float],
        noise: float,
        rng: np.random.Generator,
    ) -> Floats:
        """Return (series, time, gene) mRNA; `gain(k)` scales transcription after time k."""
        protein, levels = mrna, [mrna]
        for k, gap in enumerate(np.diff(times)):
            lost, made = (
                -np.expm1(-rate[:, None] * gap / SUBSTEPS) for rate in (self.decay, self.turnover)
            )
            for _ in range(SUBSTEPS):
                goal = self.transcription(protein) * gain(k)
                jolt = noise * np.sqrt(lost * (goal + mrna)) * rng.normal(size=mrna.shape)
                mrna = np.abs(mrna + lost * (goal - mrna) + jolt)
                protein = protein + made * (mrna - protein)
            levels.append(mrna)
        return np.transpose(levels, (2, 0, 1))

    def effects(self) -> Floats:
        """Return the (regulator, target) signs."""
        table = np.zeros((self.regulator.max() + 1, len(self.decay)), np.float32)
        table[self.regulator, self.target] = self.sign
        return table


def make_circadian_clock(random_state: Seed = 0) -> Simulation:
    """Simulate a plant clock of seven genes, sampled every 2 hours for 2 days in four day lengths.

    A ring of three repressors oscillates, four more genes follow it, and light boosts two.
    The names are those of Arabidopsis, but the model is a toy.

    Parameters
    ----------
    random_state : int, Generator or None, default=0
        Seeds the starting levels and the noise.

    Returns
    -------
    Simulation
        With the input `light`.
    """
    rng = np.random.default_rng(random_state)
    genes = ["LHY", "PRR9", "ELF4", "PRR7", "TOC1", "GI", "LUX"]
    wiring = [
        ("LHY", "ELF4", -1),
        ("ELF4", "PRR9", -1),
        ("PRR9", "LHY", -1),
        ("PRR9", "PRR7", 1),
        ("LHY", "TOC1", -1),
        ("TOC1", "GI", -1),
        ("GI", "LUX", 1),
        ("ELF4", "LUX", -1),
    ]
    regulator, target, sign = np.array(
        [(genes.index(source), genes.index(sink), sign) for source, sink, sign in wiring]
    ).T
    edge, gene = np.ones(len(wiring)), np.ones(len(genes))
    decay = np.array([0.45, 0.55, 0.4, 0.3, 0.3, 0.5, 0.35])
    circuit = Circuit(regulator, target, sign, 0.35 * edge, 3 * edge, edge, gene, decay, 0.6 * gene)
    times = np.arange(0.0, 49.0, 2.0)
    light = (times % 24 < np.array([[8], [12], [16], [24]])).astype(float)
    boosted = 0.5 * np.isin(genes, ["PRR9", "GI"])[:, None]
    start = rng.uniform(0.05, 1, (len(genes), len(light)))
    levels = circuit.run(start, times, lambda k: 1 + boosted * light[:, k], 0.06, rng)
    levels *= rng.lognormal(0, 0.05, levels.shape)
    return label_simulation(levels, times, genes, circuit.effects(), light=light)


def make_gene_network(
    n_genes: int = 20,
    *,
    n_regulators: int | None = None,
    n_series: int = 8,
    n_points: int = 15,
    design: Literal["treatment", "relaxation"] = "treatment",
    protein_lag: float = 1.0,
    intrinsic_noise: float = 0.05,
    measurement_noise: float = 0.08,
    mutant_series: Sequence[str] = (),
    steady_states: Sequence[str] = (),
    random_state: Seed = None,
) -> Simulation:
    """Simulate a random network with hubs, Hill kinetics and one to three regulators per gene.

    Parameters
    ----------
    n_genes : int, default=20
        The number of genes, named G1, G2 and so on.
    n_regulators : int, optional
        Only the first so many genes can regulate. By default all can.
    n_series, n_points : int
        The number of series and the length of each. The time step is 1.
    design : {"treatment", "relaxation"}, default="treatment"
        Whether the input `treatment` changes a random third of the genes in the first half of
        each series, or each series relaxes from random levels.
    protein_lag : float, default=1.0
        The typical time by which a protein trails its mRNA.
    intrinsic_noise, measurement_noise : float
        The relative size of the fluctuations in the cell, and of the errors in measuring.
    mutant_series, steady_states : list of str
        Each entry adds a series, or a steady state, in which the genes that it names are deleted,
        as in "G1" or "G1,G2"; "" is the wild type. The column `perturbed` then holds the entries.
        The network and the other series stay the same.
    random_state : int, Generator or None
        Seeds the network and the noise.

    Returns
    -------
    Simulation
    """
    if design not in ("treatment", "relaxation"):
        raise ValueError(f"design must be 'treatment' or 'relaxation'; got {design!r}.")
    rng = np.random.default_rng(random_state)
    circuit = _random_circuit(n_genes, n_regulators or n_genes, protein_lag, rng)
    genes = pd.Index([f"G{k + 1}" for k in range(n_genes)])

    def measured(levels: Floats) -> Floats:
        levels = levels * rng.lognormal(0, measurement_noise, levels.shape)
        return np.abs(levels + rng.normal(0, measurement_noise / 8, levels.shape))

    def at_rest(intact: Floats, noise: float) -> Floats:
        return circuit.run(intact / 2, 2 * np.arange(12.0), lambda k: intact, noise, rng)[:, -1:]

    def run_series(intact: Floats, n_series: int) -> Simulation:
        times, shape = np.arange(float(n_points)), (n_genes, n_series)
        if design == "relaxation":
            start, change, inputs = intact * rng.uniform(0.05, 1, shape), np.ones(shape), {}
        else:
            start = at_rest(intact, 0)[:, 0].T * rng.lognormal(0, intrinsic_noise, shape)
            change = np.where(rng.random(shape) < 1 / 3, rng.uniform(0, 2, shape), 1.0)
            inputs = {"treatment": np.tile(times < n_points // 2, (n_series, 1)).astype(float)}
        levels = circuit.run(
            start, times, lambda k: intact * change ** (k < n_points // 2), intrinsic_noise, rng
        )
        return label_simulation(measured(levels), times, list(genes), circuit.effects(), **inputs)

    study = run_series(np.ones((n_genes, 1)), n_series)
    if not (len(mutant_series) or len(steady_states)):
        return study
    parts = [study.expression.reset_index().assign(perturbed="")]
    if len(mutant_series):
        part = run_series(_intact(mutant_series, genes), len(mutant_series)).expression
        part = part.reset_index().assign(perturbed=np.repeat(mutant_series, n_points))
        parts.append(part.assign(series=part["series"] + n_series))
    if len(steady_states):
        levels = measured(at_rest(_intact(steady_states, genes), intrinsic_noise))[:, 0]
        series = n_series + len(mutant_series) + 1
        labels = {"series": series, "time": np.nan, "perturbed": list(steady_states)}
        parts.append(pd.DataFrame(levels, columns=genes).assign(**labels))
    table = pd.concat(parts).fillna(dict.fromkeys(study.inputs, 0.0))
    return study._replace(expression=table.set_index(["series", "time"]))


def _intact(labels: Sequence[str], genes: pd.Index) -> Floats:
    """Return 0 for each (gene, mutant) that is deleted, and else 1."""
    states = Perturbations.read(pd.Index(labels), GeneNames(genes)).states_of(genes)
    return (states.T == FREE).astype(float)


def _random_circuit(
    n_genes: int, n_regulators: int, protein_lag: float, rng: np.random.Generator
) -> Circuit:
    pull = rng.lognormal(0, 1.2, n_regulators)
    target = np.repeat(np.arange(n_genes), rng.choice([1, 2, 3], n_genes, p=[0.45, 0.35, 0.2]))
    regulator = rng.choice(n_regulators, len(target), p=pull / pull.sum())
    regulator, target = np.unique(np.c_[regulator, target][regulator != target], axis=0).T
    n_edges = len(target)
    return Circuit(
        regulator,
        target,
        sign=rng.choice(np.array([-1.0, 1.0]), n_edges),
        threshold=rng.uniform(0.2, 0.6, n_edges),
        steepness=rng.uniform(1.5, 4, n_edges),
        weight=rng.uniform(0.7, 1, n_edges),
        multiplies=rng.integers(2, size=n_genes).astype(float),
        decay=rng.lognormal(np.log(0.7), 0.5, n_genes),
        turnover=rng.lognormal(0, 0.4, n_genes) / max(protein_lag, 1e-6),
    )
