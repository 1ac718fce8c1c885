"""Pictures of drivers, networks, profiles and factors. They need the `plot` extra."""

from skgenenet.plotting.activities import plot_activity, plot_drivers
from skgenenet.plotting.dependency import plot_dependency
from skgenenet.plotting.factors import plot_dna_walk, plot_loadings, plot_scree
from skgenenet.plotting.network import plot_network
from skgenenet.plotting.probabilities import plot_probabilities
from skgenenet.plotting.profiles import plot_profiles
from skgenenet.plotting.samples import plot_samples

__all__ = [
    "plot_activity",
    "plot_dependency",
    "plot_dna_walk",
    "plot_drivers",
    "plot_loadings",
    "plot_network",
    "plot_probabilities",
    "plot_profiles",
    "plot_samples",
    "plot_scree",
]
