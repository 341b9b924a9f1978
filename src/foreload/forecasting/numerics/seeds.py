"""Seeds that depend on a series' name, and not on which other series are forecast with it."""

import zlib


def name_hash(name: str) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(name.encode(errors="replace"))


def series_seed(seed: int, name: str) -> tuple[int, int]:
    """What seeds the random choices for one series, given the user's `seed`."""
    return seed % 2**32, name_hash(name)
