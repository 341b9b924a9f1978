"""Targets that move between a few levels, such as a reserve requirement or a pump's stages."""
