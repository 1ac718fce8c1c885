"""From the sampler's inclusion probabilities to those that users receive."""
