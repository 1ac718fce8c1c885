"""Gaussian process regression with the linear + squared-exponential covariance."""
