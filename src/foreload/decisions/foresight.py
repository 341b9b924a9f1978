"""The cheapest way to run a store when the load is known: a linear program."""

import numpy as np

from foreload.arrays import Floats
from foreload.decisions.stores import Battery, Bill, Run, Store
from foreload.errors import InputError

# Water that the pump could not have supplied is bought in at so many times the highest price.
SHORTAGE_PENALTY = 1000.0


def perfect_run(store: Store, level: float, load: Floats, bill: Bill, peak_so_far: float) -> Run:
    """The first month starts from `peak_so_far`."""
    from scipy import sparse
    from scipy.optimize import linprog

    count, full, months = len(load), store.rate * store.hours, bill.months
    one, periods = sparse.identity(count), int(months[-1]) + 1
    change = one - sparse.eye(count, k=-1)
    opening, zeros = np.r_[level, np.zeros(count - 1)], np.zeros(count)
    dearest = np.abs(bill.prices).max() + bill.peak_charge / store.hours.min()
    # Variables by interval: in, out (for a tank, shortage), level, drawn, fed in; then the peaks.
    if isinstance(store, Battery):
        gain, out_cost, most_out = store.efficiency, 0.0, full
        balance = [[-gain * one, one / gain, change, None, None], [-one, one, None, one, -one]]
        totals, lowest = np.r_[opening, load], store.lowest[1:]
        most_drawn, most_fed = np.maximum(load + full, 0), np.maximum(full - load, 0)
    else:
        out_cost, most_out = SHORTAGE_PENALTY * (store.energy * dearest or 1), zeros + np.inf
        balance = [[-one, -one, change, None, None], [-store.energy * one, None, None, one, -one]]
        totals = np.r_[opening - np.maximum(load, 0), zeros]
        lowest = np.r_[np.full(count - 1, store.min_level), store.end_level]
        most_drawn, most_fed = store.energy * full, zeros
    billed = sparse.coo_array((store.hours, (np.arange(count), months)), (count, periods))
    nothing = sparse.coo_array((count, count))
    low = np.r_[zeros, zeros, lowest, zeros, zeros, bill.openings(peak_so_far)]
    high = np.r_[full, most_out, zeros + store.capacity, most_drawn, most_fed, [np.inf] * periods]
    costs = [zeros, zeros + out_cost, zeros, bill.prices, -bill.export_prices]
    solution = linprog(
        np.concatenate([*costs, np.full(periods, bill.peak_charge)]),
        sparse.hstack([nothing, nothing, nothing, one, nothing, -billed]),
        zeros,
        sparse.hstack([sparse.bmat(balance), sparse.coo_array((2 * count, periods))]),
        totals,
        np.column_stack([low, high]),
    )
    if not solution.success:
        raise InputError(
            "No plan can keep these limits. Check `level`, `min_level` and `end_level`."
        )
    put, out, levels, drawn, fed = solution.x[: 5 * count].reshape(5, count)
    if isinstance(store, Battery):
        return Run(levels, put - out, drawn - fed, zeros)
    return Run(levels, put, drawn - fed, out)
