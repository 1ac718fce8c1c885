"""A study: its values, its samples and its genes."""
