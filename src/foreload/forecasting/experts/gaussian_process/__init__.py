"""A Gaussian process over days: an expert that learns its own response to calendar and weather."""
