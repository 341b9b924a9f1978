"""What an imbalance costs at a market's published prices, and what to expect from past ones.

Each MWh short is bought at the shortfall price, and each one over is sold at the surplus price; a
single-price market has one price for both. The cost is what that loses against the spot price.

The expected costs are weighted means of the past losses at the same hour of the day. A gain counts
as no loss. Their difference is then still the expected spread under a single price, so the bid
leans the way that pays, but it never takes an open position in the hope of a gain.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.data.grid import Grid, Step
from foreload.decisions.newsvendor import Imbalance
from foreload.decisions.profiles import Profile
from foreload.errors import InputError
from foreload.notes import Note

# A shorter memory follows the market sooner, and is noisier. Prices beyond the longest are unused.
HALF_LIFE_DAYS, LONGEST_DAYS = 90, 365
# Equal costs count as so many days of prices, so that a short history leans little.
EVEN_DAYS = 7
# A warning is given with fewer days of prices, or if the latest is so many days overdue.
FEW_DAYS, OVERDUE_DAYS = 14, 7
# Dual prices that are the wrong way round in over this share of the periods are refused.
EXCHANGED_SHARE = 0.1
# So are spot and imbalance prices whose usual sizes differ by more than this factor.
MOST_SIZE_RATIO = 30
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class MarketPrices:
    """Prices for one amount of the load, for decisions taken from `first` to `last` (UTC)."""

    spot: Profile
    shortfall: Profile
    surplus: Profile
    latency: pd.Timedelta  # From the end of a period until its prices are published.
    clock: Grid
    first: pd.Timestamp
    last: pd.Timestamp

    @property
    def minutes(self) -> int:
        """The longest step, up to an hour, within which no table's price changes."""
        grids = (profile.grid for profile in (self.spot, self.shortfall, self.surplus))
        return math.gcd(60, *(grid.step.minutes for grid in grids if grid))

    @property
    def settlement_period(self) -> pd.Timedelta:
        grid = self.shortfall.grid
        return pd.Timedelta(minutes=grid.step.minutes) if grid else pd.Timedelta.max

    def check(self) -> None:
        """Refuse columns that are plainly mixed up."""
        prices = self._past.filter(like="_price")
        if len(prices) and (prices.max(axis=1) == prices.min(axis=1)).all():
            raise InputError(
                "The imbalance prices are the same as `spot_prices` throughout. Name each column "
                "as FILE#COLUMN."
            )
        low, high = sorted(prices[["spot_price", "shortfall_price"]].abs().median())
        if high > MOST_SIZE_RATIO * low > 0:
            raise InputError(
                f"{self.spot.option} and {self.shortfall.option} differ by a factor of about "
                f"{high / low:,.0f}. State each one's unit in its header, as in 'price [EUR/MWh]'.",
                code="prices-differ-in-unit",
            )
        gap = self._past["shortfall_price"] - self._past["surplus_price"]
        if (gap < -1e-6).sum() > max(EXCHANGED_SHARE * len(gap), (gap > 1e-6).sum()):
            raise InputError(
                "`shortfall_prices` are mostly below `surplus_prices`, which would pay for any "
                "imbalance. Exchange them: the first is paid for energy that was lacking.",
                code="prices-exchanged",
            )

    def over(self, edges: pd.DatetimeIndex) -> dict[str, Floats]:
        """The mean prices between UTC `edges`; NaN where any part has none."""
        profiles = {"spot": self.spot, "shortfall": self.shortfall, "surplus": self.surplus}
        return {f"{n}_price": p.known_over(edges, self.clock) for n, p in profiles.items()}

    def expected(self, edges: pd.DatetimeIndex, now: pd.Timestamp) -> Imbalance:
        """The costs to expect between `edges`, from the prices published by `now`.

        Without any, both are 1, which buys the median.
        """
        known = self._published(now)
        if known.empty:
            return Imbalance(*np.ones((2, len(edges) - 1)))
        age = ((known.index[-1] - known.index) / DAY).to_numpy()
        weights = 0.5 ** (age / HALF_LIFE_DAYS) * self.minutes / 60
        losses, hours = known[["shortfall", "surplus"]].to_numpy(), known["hour"].to_numpy()
        even = np.average(losses.mean(axis=1), weights=weights)
        days, costs = np.bincount(hours, weights, 24), []
        for loss in losses.T:
            by_hour = (np.bincount(hours, weights * loss, 24) + EVEN_DAYS * even) / (
                days + EVEN_DAYS
            )
            costs.append(Profile("", np.tile(by_hour.repeat(60), 7)).over(edges, self.clock))
        return Imbalance(*costs)

    def published_until(self, now: pd.Timestamp) -> pd.Timestamp | None:
        """The end of the latest period with prices at `now`, on the load's clock."""
        known = self._published(now).index
        return self.clock.shown(pd.DatetimeIndex(known[-1:]))[0] if len(known) else None

    def warnings(self, times: list[pd.Timestamp]) -> list[Note]:
        """Whether the decisions at these rising `times` had too few prices, or only old ones."""
        found = []
        enough = FEW_DAYS * DAY / pd.Timedelta(minutes=self.minutes)
        if few := [now for now in times if len(self._published(now)) < enough]:
            text = (
                f"Under {FEW_DAYS} days of prices had been published in the year before "
                f"{self._shown(few[-1])}, so the bid stays near the median, and its expected "
                "cost says little. Give earlier prices too."
            )
            found.append(Note("few-prices", text, "warning", bids=len(few)))
        for now in times:
            known = self._published(now).index
            if len(known) and now - self.latency - known[-1] > OVERDUE_DAYS * DAY:
                text = (
                    f"The latest prices at {self._shown(now)} were those up to "
                    f"{self._shown(known[-1])}. Give newer ones, or a longer `price_latency`."
                )
                return [*found, Note("old-prices", text, "warning", until=known[-1].isoformat())]
        return found

    def _shown(self, time: pd.Timestamp) -> str:
        return wording.moment(self.clock.shown(pd.DatetimeIndex([time]))[0])

    def _published(self, now: pd.Timestamp) -> pd.DataFrame:
        until = now - self.latency
        return self._past.loc[until - LONGEST_DAYS * DAY : until]

    @cached_property
    def _past(self) -> pd.DataFrame:
        """The prices, the loss on either side and the local hour, by the end of each step."""
        begin = self.first - self.latency - (LONGEST_DAYS + 1) * DAY
        # Counted from an edge of the tables, whose hours need not be those of UTC.
        edge = (self.shortfall.grid or self.clock).times([0])[0]
        begin = edge + (begin - edge).floor("h")
        grid = Grid(begin.as_unit("us"), Step(self.minutes), self.clock.zone)
        positions = np.arange(grid.locate_next(pd.DatetimeIndex([self.last]))[0] + 1)
        edges = grid.times(positions)
        prices = self.over(edges)
        costs, table = incurred(prices), pd.DataFrame(prices, edges[1:])
        return table.assign(
            shortfall=np.maximum(costs.shortfall, 0),
            surplus=np.maximum(costs.surplus, 0),
            hour=grid.wall(positions[:-1]).hour,
        ).dropna()


def incurred(prices: dict[str, Floats]) -> Imbalance:
    """What each unit short or over lost against the spot price. A gain is negative."""
    spot = prices["spot_price"]
    return Imbalance(prices["shortfall_price"] - spot, spot - prices["surplus_price"])
