"""Small parts that every estimator uses, and that know nothing of genes."""
