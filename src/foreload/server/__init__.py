"""The HTTP interface and the console over a folder of models."""
