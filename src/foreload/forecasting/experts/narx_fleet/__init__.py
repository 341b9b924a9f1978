"""One NARX network for all the series of a model."""
