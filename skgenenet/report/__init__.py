"""One page, which opens offline, to explore a fitted network. It needs the `plot` extra."""
