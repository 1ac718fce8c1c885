"""A few factors behind many variables: probabilistic PCA and the autoencoder."""
