"""Pictures of networks, profiles and factors. They need the `plot` extra."""
