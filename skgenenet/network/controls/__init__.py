"""How far to trust the dynamics, judged by regulators that cannot be real."""
