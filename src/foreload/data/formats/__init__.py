"""Formats with a structure of their own, each read into a `Table`."""
