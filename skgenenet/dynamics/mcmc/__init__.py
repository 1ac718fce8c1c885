"""Markov chain Monte Carlo over each gene's terms and parameters."""
