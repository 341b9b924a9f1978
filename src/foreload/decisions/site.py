"""A store and its bill in a series' own units, from the settings."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.units import Unit, parse_unit
from foreload.decisions import phrases
from foreload.decisions.price_units import check_money, price_basis
from foreload.decisions.profiles import Profiles
from foreload.decisions.settings import StorageSettings
from foreload.decisions.stores import Battery, Bill, Run, Store, Tank
from foreload.decisions.telemetry import logged_level
from foreload.decisions.window import Window, hours_between
from foreload.errors import InputError
from foreload.notes import Note

PUMP_UNIT = parse_unit("kW")


@dataclass(frozen=True, eq=False)
class Site:
    """For a run of intervals. `rate` is the load's unit as a rate, `meter` that of the draw."""

    store: Store
    bill: Bill
    level: float
    rate: Unit
    meter: Unit
    notes: tuple[Note, ...]

    @classmethod
    def over(
        cls, window: Window, edges: pd.DatetimeIndex, settings: StorageSettings, profiles: Profiles
    ) -> "Site":
        rate = parse_unit(window.known_unit("Storage").rate_name)
        hours = hours_between(edges)
        level = settings.level
        if level is None:
            level = logged_level(window, edges[0], settings, profiles)
        store = _store(settings, level, rate, hours)
        meter = rate if isinstance(store, Battery) else PUMP_UNIT
        prices, notes = [], [_description(settings, store, level, rate)]
        given = [profiles.get(n, window.name, window.grid) for n in ("prices", "export_prices")]
        check_money(given)
        for profile in given:
            if profile:
                factor, basis = price_basis(profile, settings.price_per, meter.amount_name)
                prices.append(factor * profile.over(edges, window.grid))
                text = f"Prices are taken to be for each {basis}; see `price_per`."
                notes.append(Note("price-basis", text, per=basis))
            else:
                prices.append(prices[0] if prices else np.zeros(len(hours)))
        if isinstance(store, Battery) and settings.export_prices is None and prices[0].any():
            text = "Feeding in earns the same as drawing costs; see `export_prices`."
            notes.append(Note("no-export-price", text))
        if settings.pump_rate is not None and settings.pump_energy is None:
            text = f"The pump is taken to use 1 kWh a {rate.amount_name}; see `pump_energy`."
            notes.append(Note("no-pump-energy", text))
        months = pd.factorize(window.grid.shown(edges[:-1]).tz_localize(None).to_period("M"))[0]
        bill = Bill(prices[0], prices[1], months, settings.peak_charge)
        return cls(store, bill, level, rate, meter, tuple(dict.fromkeys(notes)))

    def part(self, intervals: slice) -> "Site":
        store = replace(self.store, hours=self.store.hours[intervals])
        return replace(self, store=store, bill=self.bill.part(intervals))

    def rates(self, amounts: Floats) -> Floats:
        """Amounts of the load for each interval, as rates."""
        return amounts / (self.store.hours * self.rate.factor)

    def idle_draw(self, load: Floats) -> Floats:
        """The draw with no storage: the load itself, or a pump that follows it."""
        return load if isinstance(self.store, Battery) else self.store.energy * np.maximum(load, 0)

    def refill_cost(self, run: Run, load: Floats) -> Floats:
        """On each path, what it costs at the mean price to bring the opening level back.

        It is negative for a store that ends fuller. Without it, emptying one would seem to save.
        """
        if isinstance(self.store, Tank):  # Demand that an empty tank left unmet is owed too.
            owed = (np.maximum(load, 0) - run.flow).sum(axis=-1)
        else:
            owed = self.level - run.level[..., -1]
        return owed * self.store.energy * np.average(self.bill.prices, weights=self.store.hours)


def _store(settings: StorageSettings, level: float, rate: Unit, hours: Floats) -> Store:
    assert settings.capacity is not None
    default_end = max(level, settings.min_level)
    end = default_end if settings.end_level is None else settings.end_level
    electric = rate.amount_name.endswith(("Wh", "VAh"))
    if settings.power is not None:
        if not electric:
            raise InputError(
                f"`power` is for a battery, but the load is in {rate.name}. For a tank, give "
                "`pump_rate`.",
                {"power": None, "pump_rate": settings.power},
            )
        power, gain = settings.power * rate.factor, settings.efficiency**0.5
        if level + gain * power * hours.sum() < end * (1 - 1e-12):
            raise InputError(
                f"At `power` {settings.power:g}, the battery cannot go from `level` "
                f"{level:g} to an end level of {end:g} in {hours.sum():g} hours. "
                "Lower `end_level` or `min_level`."
            )
        return Battery(settings.capacity, settings.min_level, end, power, gain, hours)
    if pumps := settings.station:
        if electric:
            raise InputError(f"`pumps` fill a tank, but the load is in {rate.name}.")
        inflow = sum(pump.flow for pump in pumps) * rate.factor
        energy = sum(pump.power for pump in pumps) / inflow
        return Tank(settings.capacity, settings.min_level, end, inflow, energy, hours)
    assert settings.pump_rate is not None
    if electric:
        raise InputError(
            f"`pump_rate` is for a tank, but the load is in {rate.name}. For a battery, give "
            "`power`.",
            {"pump_rate": None, "power": settings.pump_rate},
        )
    inflow, energy = settings.pump_rate * rate.factor, settings.pump_energy or 1.0
    return Tank(settings.capacity, settings.min_level, end, inflow, energy, hours)


def _description(settings: StorageSettings, store: Store, opening: float, rate: Unit) -> Note:
    capacity, level, least, end = (
        phrases.setting(value, rate.amount_name)
        for value in (store.capacity, opening, store.min_level, store.end_level)
    )
    most = phrases.setting(store.rate / rate.factor, rate.name)
    device = (
        f"battery of {capacity} and {most}, {phrases.level(settings.efficiency)} efficient,"
        if isinstance(store, Battery)
        else f"tank of {capacity} with {'pumps' if len(settings.pumps) > 1 else 'a pump'} of {most}"
    )
    text = f"A {device} starts at {level}, keeps at least {least} and is to end at {end} or more."
    return Note("storage-limits", text, end_level=store.end_level, unit=rate.amount_name)
