"""Measurements, prepared once for any estimator: scale, offsets, quality and pools of cells."""
