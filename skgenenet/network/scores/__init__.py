"""The kinds of evidence for an edge, a file for each. `network/combiner.py` joins them."""
