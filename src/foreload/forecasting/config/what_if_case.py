"""The conditions that a what-if case can change."""

from dataclasses import dataclass

from foreload.errors import InputError
from foreload.notes import Note, keyword
from foreload.options import option

MOST_DEGREES, MOST_GROWTH, MOST_YEARS = 50, 1000, 1000
MOST_CAPACITY = 10**12


@dataclass(frozen=True)
class Case:
    """What differs from the base case. The changes combine."""

    warmer: float | None = option(
        "Degrees warmer, in the temperature's own unit; negative for colder.",
        metavar="DEGREES",
        label="Degrees warmer",
        main=True,
    )
    growth: float | None = option(
        "Percent more load throughout; negative for less.",
        metavar="PERCENT",
        label="Growth (%)",
        main=True,
    )
    cold_winter: float | None = option(
        "A winter whose mean temperature is as low as one year in so many. For the peak of one "
        "year in so many, make a plan.",
        metavar="YEARS",
        label="Cold winter, 1 year in",
    )
    hot_summer: float | None = option(
        "The same for a summer's mean temperature.", metavar="YEARS", label="Hot summer, 1 year in"
    )
    solar: float | None = option(
        "More solar capacity behind the meter, in the load's unit (kW for readings in kWh).",
        metavar="CAPACITY",
        label="More solar capacity",
    )

    def __post_init__(self) -> None:
        limits = {
            "warmer": (-MOST_DEGREES, MOST_DEGREES),
            "growth": (-100, MOST_GROWTH),
            "cold_winter": (2, MOST_YEARS),
            "hot_summer": (2, MOST_YEARS),
            "solar": (0, MOST_CAPACITY),
        }
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{keyword(name)} {value:g} must lie between {low} and {high}.")

    @property
    def changes_weather(self) -> bool:
        return bool(self.warmer or self.cold_winter or self.hot_summer)

    def phrases(self, solar_unit: str | None) -> list[str]:
        phrases = []
        if self.warmer is not None:
            phrases.append(f"{abs(self.warmer):g}° {'warmer' if self.warmer >= 0 else 'colder'}")
        if self.growth is not None:
            phrases.append(f"{abs(self.growth):g}% {'more' if self.growth >= 0 else 'less'} load")
        if self.solar is not None:
            phrases.append(f"{self.solar:g} {solar_unit or ''}".rstrip() + " more solar capacity")
        for years, season in ((self.cold_winter, "winter"), (self.hot_summer, "summer")):
            if years is not None:
                phrases.append(f"a {season} with the mean temperature of one year in {years:g}")
        return phrases

    @property
    def notes(self) -> tuple[Note, ...]:
        """What a reader must not take the case for."""
        years = self.cold_winter or self.hot_summer
        if years is None:
            return ()
        text = (
            f"This is not the 1-in-{years:g} peak: only the season's mean is rare here, and a "
            "rare peak comes from a few extreme days. For that, make a plan."
        )
        return (Note("season-mean", text, years=years),)
