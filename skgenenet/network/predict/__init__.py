"""Predictions, forecasts and knockouts from a fitted model."""
