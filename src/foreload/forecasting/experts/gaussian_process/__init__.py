"""A Gaussian process over days: a second opinion that does not rest on the structural model."""
