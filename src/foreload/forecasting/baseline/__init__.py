"""The baseline: the load that calendar and weather alone lead one to expect."""
