"""The HTTP interface and the web page over a folder of models."""
