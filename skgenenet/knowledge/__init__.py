"""What is known beforehand: priors, and lists of regulators and targets."""
