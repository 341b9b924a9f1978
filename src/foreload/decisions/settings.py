"""What each decision needs to know: declared once for the library, the command line and the server.

A *rate* is in the load's unit as a rate (kW for a load in kWh), and an *amount* in the unit that
it adds up to (MWh for MW, m³ for L/s).
"""

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from numbers import Real
from typing import Any, ClassVar, TypeAlias

from foreload.decisions.pumps.pump import EXAMPLE, Pump, parse_pump
from foreload.decisions.tariff import is_tariff
from foreload.errors import InputError
from foreload.forecasting.config.durations import Duration
from foreload.notes import keyword
from foreload.options import duration_text, option

Varying: TypeAlias = str | float | os.PathLike[str] | Mapping[Any, float]
"""A number, a time-of-use tariff, a file, or values by time (a pandas Series or a mapping)."""

DEFAULT_RELIABILITY = 0.99
MOST_RELIABILITY = 0.999999
# With one cost at zero, a bid that stops at the default has 95% of the gain of an endless one, if
# errors are normal. Sample paths reach no further than the most.
DEFAULT_MAX_QUANTILE, MOST_QUANTILE = 0.95, 0.999
PUMP_PERIOD, MOST_PUMPS = "30min", 6

_VARYING = "A number, a tariff such as '40,mon-fri 07:00-23:00=90', or FILE or FILE#COLUMN."
_RANGES = {
    "any": (lambda value: True, "a number"),
    "positive": (lambda value: value > 0, "above zero"),
    "not negative": (lambda value: value >= 0, "zero or more"),
    "share": (lambda value: 0 <= value <= 1, "from 0 to 1"),
    "positive share": (lambda value: 0 < value <= 1, "above 0 and at most 1, such as 0.9"),
    "count": (lambda value: value >= 1 and value % 1 == 0, "a whole number from 1"),
    "quantile": (lambda value: 0.5 <= value <= MOST_QUANTILE, f"from 0.5 to {MOST_QUANTILE}"),
    "reliability": (
        lambda value: 0.5 <= value <= MOST_RELIABILITY,
        f"from 0.5 to {MOST_RELIABILITY}, such as 0.99 for 99%",
    ),
}


def _number(help: str, allowed: str, default: float | None = None, **metadata: Any) -> Any:
    return option(help, default, range=allowed, **metadata)


def _varying(help: str, **metadata: Any) -> Any:
    return option(f"{help} {_VARYING}", metavar="VALUES", **metadata)


def _published(help: str, **metadata: Any) -> Any:
    return option(f"{help} FILE or FILE#COLUMN.", metavar="VALUES", **metadata)


def _period(subject: str, **metadata: Any) -> Any:
    return option(
        f"Length of {subject}: 15min, 1h, 4h, 1d, 1w or 1mo. Default: the step.",
        metavar="LENGTH",
        **metadata,
    )


def _price_per() -> Any:
    return option(
        "The amount that prices refer to, such as MWh. Default: that of a price file's header, "
        "else the load's own (kWh for a pump).",
        metavar="UNIT",
    )


def _price_utc_offset() -> Any:
    return option(
        "For prices and costs whose times keep one offset and do not say so: 0 for UTC, +01:00. "
        "'local' insists that they follow the load's clock.",
        metavar="OFFSET",
        label="UTC offset of prices",
    )


@dataclass(frozen=True, kw_only=True)
class DecisionSettings:
    """The options that all decisions share."""

    kind: ClassVar[str]

    series: tuple[str, ...] = option(
        "Decide only for this series. May be repeated.", (), metavar="NAME"
    )
    unit: str | None = option("Unit of the load, if the model has none.", metavar="UNIT")
    now: str | datetime | None = option(
        "When the decision is taken; what has passed by then is left out. "
        "Default: the clock (in Python, the issue time).",
        metavar="TIME",
        label="Decided at",
    )
    start: str | datetime | None = option(
        "Decide only from this time on.", metavar="TIME", label="From"
    )
    end: str | datetime | None = option(
        "Decide only up to this time.", metavar="TIME", label="Until"
    )
    seed: int = option("Seed of the sample paths.", 0, metavar="NUMBER")

    def __post_init__(self) -> None:
        names = (self.series,) if isinstance(self.series, str | int) else self.series
        object.__setattr__(self, "series", tuple(dict.fromkeys(map(str, names))))
        problems = []
        for declared in fields(self):
            value, allowed = getattr(self, declared.name), declared.metadata.get("range")
            if declared.metadata.get("metavar") == "LENGTH" and isinstance(value, timedelta):
                object.__setattr__(self, declared.name, duration_text(value, declared.name))
            if allowed is None or value is declared.default:
                continue
            holds, wanted = _RANGES[allowed]
            if not (isinstance(value, Real) and math.isfinite(value) and holds(value)):
                problems.append(f"{keyword(declared.name)} must be {wanted}, not {value!r}.")
        if problems := problems or list(self._conflicts()):
            raise InputError(" ".join(problems))

    @property
    def files(self) -> list[str]:
        """The options that would be read from a file, which a server must refuse."""
        named = []
        for declared in fields(self):
            value, kind = getattr(self, declared.name), declared.metadata.get("metavar")
            typed = kind == "VALUES" and isinstance(value, str) and is_tariff(value)
            if kind in ("VALUES", "FILE") and isinstance(value, str | os.PathLike) and not typed:
                named.append(declared.name)
        return named

    def _conflicts(self) -> Iterator[str]:
        yield from ()

    def _given(self, *names: str) -> list[str]:
        return [keyword(name) for name in names if getattr(self, name) is not None]

    def _paired(self, first: str, second: str) -> Iterator[str]:
        if len(self._given(first, second)) == 1:
            yield f"{keyword(first)} and {keyword(second)} go together; give both."


@dataclass(frozen=True, kw_only=True)
class ReserveSettings(DecisionSettings):
    """Reserve around the mean forecast, for a reliability or for the costs on either side."""

    kind = "reserve"

    reliability: float | None = _number(
        "Share of the time that the reserve must suffice, in each direction. "
        f"Default: {DEFAULT_RELIABILITY}.",
        "reliability",
        main=True,
    )
    holding_cost: float | None = _number("Cost of holding one MW (or kW…) for an hour.", "positive")
    shortfall_cost: float | None = _number("Cost of each MWh (or kWh…) not covered.", "positive")
    down_holding_cost: float | None = _number(
        "`holding_cost` downward, if it differs.", "positive", label="Holding cost, downward"
    )
    down_shortfall_cost: float | None = _number(
        "`shortfall_cost` downward, if it differs.", "positive", label="Shortfall cost, downward"
    )
    period: str | None = _period(
        "the blocks in which reserve is bought", label="Block length", main=True
    )
    margin: float | None = _number(
        "For `replay`: your fixed margin, as a rate. Default: the best one in hindsight.",
        "not negative",
        label="Your fixed margin",
    )

    @property
    def costs(self) -> dict[str, tuple[float, float]]:
        """Holding and shortfall cost by direction; empty when a reliability is asked for."""
        if self.holding_cost is None or self.shortfall_cost is None:
            return {}
        return {
            "up": (self.holding_cost, self.shortfall_cost),
            "down": (
                self.down_holding_cost or self.holding_cost,
                self.down_shortfall_cost or self.shortfall_cost,
            ),
        }

    def level(self, direction: str) -> float:
        """The share of the time that the reserve "up" or "down" is to suffice."""
        if not self.costs:
            return self.reliability or DEFAULT_RELIABILITY
        # One more MW pays as long as it is needed more often than holding / shortfall.
        holding, shortfall = self.costs[direction]
        return min(1 - holding / shortfall, MOST_RELIABILITY)

    def _conflicts(self) -> Iterator[str]:
        yield from self._paired("holding_cost", "shortfall_cost")
        if self.costs and self.reliability is not None:
            yield "Give `reliability` or the costs, not both: the costs imply one."
        if not self.costs and (down := self._given("down_holding_cost", "down_shortfall_cost")):
            yield f"{down[0]} needs `holding_cost` and `shortfall_cost`."
        if dear := [pair for pair in self.costs.values() if pair[0] >= pair[1]]:
            yield (
                f"A holding cost of {dear[0][0]:g} is not below the shortfall cost of "
                f"{dear[0][1]:g}, so no reserve would pay. Check `holding_cost` and "
                "`shortfall_cost`."
            )


@dataclass(frozen=True, kw_only=True)
class BidSettings(DecisionSettings):
    """What to buy ahead when a shortfall and a surplus cost different amounts."""

    kind = "bid"

    ratio: float | None = _number(
        "How many times dearer a shortfall is than a surplus. Default: estimated from the "
        "market's prices, or 1 without them.",
        "positive",
        main=True,
        label="Cost ratio",
    )
    shortfall_cost: Varying | None = _varying("Expected extra cost of each MWh (or kWh…) short.")
    surplus_cost: Varying | None = _varying("Expected loss on each MWh (or kWh…) left over.")
    spot_prices: Varying | None = _published(
        "Past prices of energy bought ahead. With imbalance prices, they give the expected costs "
        "and settle a replay.",
        main=True,
    )
    imbalance_prices: Varying | None = _published(
        "Past imbalance prices, where one price settles a shortfall and a surplus alike.",
        label="Single imbalance price",
        main=True,
    )
    shortfall_prices: Varying | None = _published(
        "Past imbalance prices paid for a shortfall, where a surplus has a price of its own.",
        label="Imbalance price when short",
        main=True,
    )
    surplus_prices: Varying | None = _published(
        "Past imbalance prices received for a surplus.",
        label="Imbalance price when long",
        main=True,
    )
    price_latency: str = option(
        "How long after a period ends its imbalance prices are published. No bid uses them sooner.",
        "2d",
        metavar="LENGTH",
    )
    price_per: str | None = _price_per()
    price_utc_offset: str | None = _price_utc_offset()
    bought: Varying | None = _varying(
        "What is already bought, as a rate unless a file's header names an amount.",
        label="Already bought",
    )
    period: str | None = _period("the market's periods", label="Market period", main=True)
    max_quantile: float | None = _number(
        "The position stays between this quantile of the load and its opposite, however small a "
        f"cost is. Default: {DEFAULT_MAX_QUANTILE}, or {MOST_QUANTILE} with `ratio`.",
        "quantile",
        label="Furthest quantile",
    )
    risk_aversion: float = _number(
        "From 0 (least expected cost) to 1 (least CVaR of the whole bid).", "share", 0.0
    )
    cvar_level: float = _number(
        "CVaR is the mean cost beyond this quantile of the cost.",
        "reliability",
        0.95,
        label="CVaR level",
    )

    @property
    def furthest_quantile(self) -> float:
        """`max_quantile` or its default. A `ratio` names its quantile, and is taken at its word."""
        return self.max_quantile or (MOST_QUANTILE if self.ratio else DEFAULT_MAX_QUANTILE)

    @property
    def estimates_costs(self) -> bool:
        """Whether the expected costs come from past prices."""
        return self.spot_prices is not None and not self._given("ratio", "shortfall_cost")

    def _conflicts(self) -> Iterator[str]:
        Duration.parse(self.price_latency, "price_latency")
        dual = self._given("shortfall_prices", "surplus_prices")
        if dual and self.imbalance_prices is not None:
            yield f"Give `imbalance_prices` for a single price or {dual[0]} for dual, not both."
        elif len(dual) == 1:
            yield from self._paired("shortfall_prices", "surplus_prices")
        elif bool(dual or self._given("imbalance_prices")) != (self.spot_prices is not None):
            yield (
                "An imbalance costs what its price loses against the spot price. Give "
                "`spot_prices`, with `imbalance_prices` or `shortfall_prices` and `surplus_prices`."
            )
        if self.ratio is not None and self._given("shortfall_cost", "surplus_cost"):
            yield "Give `ratio` or `shortfall_cost` with `surplus_cost`, not both."
        else:
            yield from self._paired("shortfall_cost", "surplus_cost")
        if self.cvar_level > 0.99:
            yield "`cvar_level` is at most 0.99: too few sample paths lie beyond that."


@dataclass(frozen=True, kw_only=True)
class PeakSettings(DecisionSettings):
    """The chance of passing a limit, and that a day holds the month's peak."""

    kind = "peak"

    upper: float | None = _number(
        "Upper limit, as a rate (kW for kWh); for daily or coarser data, in the load's unit.",
        "any",
        label="Upper limit",
        main=True,
    )
    lower: float | None = _number(
        "Lower limit; negative for backfeed.", "any", label="Lower limit", main=True
    )
    limits: str | os.PathLike[str] | Mapping[str, Mapping[str, float]] | None = option(
        "A table with the columns series, upper and lower. `upper` and `lower` fill its gaps.",
        metavar="FILE",
        label="Limits by series",
    )
    warn_at: float = _number(
        "Warn from this chance on.", "positive share", 0.2, label="Warn from", main=True
    )
    margin: float = _number(
        "For `replay`: the usual rule warns when the median comes this near a limit.",
        "not negative",
        0.0,
        label="Margin of the usual rule",
    )

    def _conflicts(self) -> Iterator[str]:
        if self.upper is not None and self.lower is not None and self.lower >= self.upper:
            yield f"`lower` {self.lower:g} must lie below `upper` {self.upper:g}."


@dataclass(frozen=True, kw_only=True)
class StorageSettings(DecisionSettings):
    """A battery behind the load's meter (`power`), or a tank that supplies it.

    A tank is filled by fixed-speed `pumps`, or at any rate up to `pump_rate`.
    """

    kind = "storage"

    capacity: float | None = _number(
        "What it holds when full: MWh for a load in MW, kWh for kW, m³ for L/s.",
        "positive",
        main=True,
    )
    level: float | None = _number(
        "What it holds when the plan starts.", "not negative", label="Level at the start", main=True
    )
    telemetry: str | os.PathLike[str] | None = option(
        "The site's log, in place of `level`: a table by time with the column level and, for each "
        "of the `pumps`, a column of its name that is 0 when it is off.",
        metavar="FILE",
    )
    end_level: float | None = _number(
        "The least it must hold at the end. Default: `level`.",
        "not negative",
        label="Level at the end",
    )
    min_level: float = _number(
        "The least it must hold at any time.", "not negative", 0.0, label="Minimum level"
    )
    power: float | None = _number(
        "A battery's maximum power in or out, as a rate.",
        "positive",
        label="Battery power",
        main=True,
    )
    efficiency: float = _number("A battery's round-trip efficiency.", "positive share", 0.9)
    pumps: tuple[str, ...] = option(
        f"A tank's fixed-speed pump, such as '{EXAMPLE}', with its flow as a rate and its power in "
        "kW. Add its own min_run=2h or max_starts=4, on_for=40min if it is running, and starts=1 "
        "for those it has made today. Repeat it, or put ; between pumps.",
        (),
        metavar="PUMP",
        main=True,
    )
    min_run: str = option(
        "The least time that each of the `pumps` runs once it has started.",
        "1h",
        metavar="LENGTH",
        label="Least run time",
    )
    max_starts: int = _number(
        "The most starts of each of the `pumps` in a calendar day.",
        "count",
        6,
        label="Starts a day",
    )
    period: str | None = option(
        f"The `pumps` switch at multiples of this, such as 15min or 1h. Default: {PUMP_PERIOD}.",
        metavar="LENGTH",
        label="Switching step",
    )
    pump_rate: float | None = _number(
        "A tank's maximum inflow, as a rate, if its pump can run at any speed.",
        "positive",
        main=True,
    )
    pump_energy: float | None = _number("kWh that the pump uses for each m³ (or gal…).", "positive")
    reliability: float = _number(
        "Chance that a tank stays above `min_level` throughout.", "reliability", DEFAULT_RELIABILITY
    )
    prices: Varying | None = _varying("The price of electricity.", main=True)
    export_prices: Varying | None = _varying("What feeding in earns. Default: `prices`.")
    price_per: str | None = _price_per()
    price_utc_offset: str | None = _price_utc_offset()
    peak_charge: float = _number(
        "Charge on the month's highest draw, for each MW (or kW…; kW for a pump).",
        "not negative",
        0.0,
        main=True,
    )
    peak_so_far: float | None = _number(
        "The month's highest draw so far. Default: the highest reading; 0 for a pump.",
        "not negative",
    )
    timer: Varying | None = _varying(
        "For `replay`: your timer, from -1 (discharge) to 1 (charge or pump at full rate). "
        "Default: set to the cheapest and dearest times of day."
    )

    def __post_init__(self) -> None:
        texts = [self.pumps] if isinstance(self.pumps, str) else self.pumps
        pumps = (part.strip() for text in texts for part in re.split("[;\n]", str(text)))
        object.__setattr__(self, "pumps", tuple(filter(None, pumps)))
        super().__post_init__()

    @property
    def station(self) -> tuple[Pump, ...]:
        """The `pumps`, each with its limits."""
        limits = self.min_run, int(self.max_starts)
        return tuple(parse_pump(text, at, *limits) for at, text in enumerate(self.pumps, 1))

    def _pump_conflicts(self) -> Iterator[str]:
        Duration.parse(self.min_run, "min_run")
        if not self.pumps:
            usual = type(self).min_run, type(self).max_starts, None
            if (self.min_run, self.max_starts, self.period) != usual:
                yield "`min_run`, `max_starts` and `period` are for fixed-speed `pumps`."
        elif len(self.pumps) > MOST_PUMPS:
            yield f"`pumps` takes at most {MOST_PUMPS}, not {len(self.pumps)}."
        elif len({pump.name.casefold() for pump in self.station}) < len(self.pumps):
            yield "Two of the `pumps` have the same name."
        elif Duration.parse(self.period or PUMP_PERIOD, "period").minutes > 60:
            yield "`period` is at most 1h: the level is checked only when the pumps may switch."
        elif others := self._given("pump_energy", "timer"):
            yield f"{others[0]} goes with `pump_rate`, not with `pumps`."

    def _conflicts(self) -> Iterator[str]:
        yield from self._pump_conflicts()
        if self.capacity is None:
            yield "Give `capacity`: what the store holds when full."
        if len(self._given("level", "telemetry")) != 1:
            yield "Give `level`, what it holds when the plan starts, or else `telemetry`."
        if len(self._given("power", "pump_rate")) + bool(self.pumps) != 1:
            yield "Give either `power` for a battery, or `pumps` or `pump_rate` for a tank."
        if self.prices is None and not self.peak_charge:
            yield "Give `prices` or `peak_charge`: without them nothing can be saved."
        if self.power is not None and self.pump_energy is not None:
            yield "`pump_energy` is for a tank, not for a battery (`power`)."
        if self.pump_rate is not None and self.peak_charge and self.pump_energy is None:
            yield "`peak_charge` needs `pump_energy`, which gives the pump's power."
        for name in ("level", "end_level", "min_level"):
            level = getattr(self, name)
            if level is not None and self.capacity is not None and level > self.capacity:
                yield f"{keyword(name)} {level:g} is more than `capacity` {self.capacity:g}."
        if self.min_level == self.capacity:
            yield "`min_level` equals `capacity`, which leaves nothing to use."
        if self.end_level is not None and self.end_level < self.min_level:
            yield f"`end_level` {self.end_level:g} is below `min_level` {self.min_level:g}."
