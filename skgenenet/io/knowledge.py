"""The readers of priors and lists, as `skgenenet.io` offers them."""

from skgenenet.knowledge.reading import read_prior, read_regulators

__all__ = ["read_prior", "read_regulators"]
