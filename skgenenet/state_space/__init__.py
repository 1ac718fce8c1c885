"""A state-space model with hidden variables and Gaussian process dynamics."""
