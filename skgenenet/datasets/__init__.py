"""Simulated expression time series whose true network is known."""

from skgenenet.datasets.circuits import make_circadian_clock, make_gene_network
from skgenenet.datasets.genome import GenomeStudy, make_genome_study
from skgenenet.datasets.hidden import make_hidden_regulator
from skgenenet.datasets.response import ResponseStudy, make_response_study
from skgenenet.datasets.simulation import Simulation
from skgenenet.datasets.three_variables import make_three_variables, three_variable_map

__all__ = [
    "GenomeStudy",
    "ResponseStudy",
    "Simulation",
    "make_circadian_clock",
    "make_gene_network",
    "make_genome_study",
    "make_hidden_regulator",
    "make_response_study",
    "make_three_variables",
    "three_variable_map",
]
