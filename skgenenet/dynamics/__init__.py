"""The model of a gene in time, and its sampler."""
