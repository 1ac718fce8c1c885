"""Regulators' activities, and which of them drive a response."""
