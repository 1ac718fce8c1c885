"""Inference of gene networks from time series."""
