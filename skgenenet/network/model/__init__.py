"""The default method's model."""
