"""Wernisch's method: one Gaussian process per gene."""
