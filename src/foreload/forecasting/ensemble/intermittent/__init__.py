"""Targets that lie near zero and rise in bursts, such as the reserve used."""
