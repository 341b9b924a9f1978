"""Keeping within a service's limits on calls, across runs."""

from collections.abc import Mapping

from foreload.weather import clock
from foreload.weather.cache import Cache
from foreload.weather.provider import WeatherError

LONGEST_WAIT_SECONDS = 60


class Quota:
    """`limits` has the most calls that may be made within so many seconds."""

    def __init__(self, limits: Mapping[int, int], cache: Cache) -> None:
        self._limits, self._cache = limits, cache
        self._spent: list[tuple[float, float]] = []  # Times and calls.

    def spend(self, calls: float, spare: float = 0.0) -> None:
        """Wait until so many calls are allowed, and count them. A long wait is an error.

        They must leave the share `spare` of each limit for others.
        """
        now = clock.now().timestamp()
        saved = self._cache.read(list[tuple[float, float]], "quota") or []
        spent = sorted({*saved, *self._spent}, reverse=True)
        spent = [entry for entry in spent if abs(now - entry[0]) < max(self._limits)]
        wait = 0.0
        for seconds, most in self._limits.items():
            total = calls + spare * most
            for time, earlier in spent:
                if (total := total + earlier) > most:
                    wait = max(wait, min(time, now) + seconds - now)
                    break
        if wait > LONGEST_WAIT_SECONDS:
            raise WeatherError(f"its limit on calls is reached for {wait / 60:.0f} minutes")
        if wait:
            clock.sleep(wait)
        # Entries differ in time, so that two like calls count twice.
        latest = max(now + wait, spent[0][0] + 1e-3 if spent else 0)
        self._spent = [(latest, calls), *spent]
        self._cache.write(self._spent, "quota")
