"""Which copy of the time zone database is used: the system's, or the `tzdata` package's."""

import re
import zoneinfo
from pathlib import Path

import tzdata


def prefer_newer_rules() -> None:
    """Have `zoneinfo`, and so pandas, use the package's rules if the system's are older."""
    for folder in map(Path, zoneinfo.TZPATH):
        for file in (folder / "tzdata.zi", folder / "+VERSION"):
            if file.is_file():
                with file.open("rb") as stream:
                    version = re.search(rb"\d{4}[a-z]", stream.readline())
                if version and version[0].decode() < tzdata.IANA_VERSION:
                    zoneinfo.reset_tzpath(())
                    zoneinfo.ZoneInfo.clear_cache()
                return
