"""Events, lasting steps and returns: the load leaves its usual course abruptly, and stays away.

Each is first an event under way. Later readings decide among the explanations: the load comes back,
it holds through a daily cycle, or it is at a level that it had before. A change that builds slowly
is none of these, and is left to the forecasting models.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.cleaning.onsets import ABRUPT_HOURS, LEAST_SHARE, find_onsets
from foreload.data.cleaning.readings import Readings
from foreload.data.cleaning.sizes import fitted_change, last_stage
from foreload.data.cleaning.usual import Context, UsualLoad
from foreload.data.repairs import Change, Repair

# Sizes are in tolerances: the error that the usual load passes about one day in ten.
BACK = 4.0  # The evidence that ends an event. Lower breaks long events up; higher is slow.
NEAR = 2.5  # A load farther from the usual one is not back, however much farther it has been.
FAR = 5.0  # A change of this size is an incident even if it took hours to build up.
# An event is weighed at these ages in hours: as a return, as a step in the usual shape, and then as
# a step in any shape. One that nothing explains after the last age is taken as ordinary load.
RETURN_HOURS, STEP_HOURS, RESHAPED_HOURS, LAST_HOURS = 6, 24, 48, 168
USUAL_SHAPE = 1.0  # The mean misfit up to which a step keeps the usual shape.
CLEAR, LASTING = 2.0, 1.3  # The mean size of a step after one daily cycle, and after two.
SHARP_LASTING = 0.6  # The latter, if it began with a jump that no weather could cause.
# A share of the error in the hours before an event is expected to go on, and to fade.
CARRY_FROM_HOURS, CARRY_SHARE, CARRY_HOURS, CARRY_MOST = 2, 0.7, 24, 1.5
DAY_ERROR = 0.5  # Of a step's size, if that is taken from its first day.
SAME_LEVEL = 0.3  # After a spell in another shape, a level within this share is the earlier one.
GRADUAL = 0.25  # It is no step if its first or its last hours fall short of its size by this share.
RETURN_DAYS = 28  # For so long after a step, a return is expected.
RETURN_MISFIT = 0.7  # A return fits this much better than no change, and the best no more than it.
RETURNS_TO, REMEMBERED_DAYS = 3, 300  # So many earlier levels are remembered, for so long.
# The usual load rests on three spans of four weeks, and is worked out for so many days at once.
MEMORY_DAYS, WINDOW_DAYS = 92, 400


@dataclass(frozen=True)
class _Level:
    """One that the load left at reading `until`, by the `change` that leads to the present one."""

    until: int
    change: Change
    mean: float  # Over its last week.
    same_shape: bool


@dataclass(frozen=True, eq=False)
class _Verdict:
    """On an event, at its reading number `at`. Its readings end before number `stop`."""

    kind: str  # "open", "event", "ordinary", "step" or "return".
    at: int
    stop: int
    change: Change = Change()
    same_shape: bool = True
    level: _Level | None = None  # The one returned to.
    cut_off: bool = False  # By a gap. The reading after it may begin another event.
    stage: int = 0  # The reading number from which a step has had its present size.


def find_incidents(
    readings: Readings, context: Context, explained: Callable[[int, int, float], bool]
) -> Iterator[Repair]:
    """The verdicts, in the order that they become known.

    `explained` says whether a change that begins at one position, and shows at another as a ratio
    to the usual load, has a known cause.
    """
    values, levels, at = readings.values.copy(), list[_Level](), 0
    while at < len(readings):
        day = max(int(readings.day[at]) - MEMORY_DAYS, 0)
        ends = readings.day[at] + WINDOW_DAYS + np.array([0, LAST_HOURS // 24 + 1])
        first, last, stop = np.searchsorted(readings.day, [day, *ends]).tolist()
        rows = slice(first, stop)
        window = replace(readings, values=values).part(rows, day)
        usual, since, at = UsualLoad(window, context.window(rows, day)), at - first, last
        back = _way_back(levels, readings)[rows]
        for onset, seen, jump_error in find_onsets(usual, since, last - first, back):
            if onset < since:
                continue
            event = _Event(usual, onset, jump_error)
            start, shown = window.positions[[onset, seen]].tolist()
            if shown - start > window.count(LAST_HOURS):  # A long gap came between.
                continue
            if explained(start, shown, event.ratio(seen - onset + 1)):
                continue
            oldest = first + onset - readings.count(24 * REMEMBERED_DAYS)
            verdict = event.verdict(seen - onset, [one for one in levels if one.until >= oldest])
            yield from event.repairs(verdict, seen - onset)
            since, begins = onset + verdict.at + 1 - verdict.cut_off, first + onset
            at = max(at, first + since)
            if verdict.kind == "event" and (
                verdict.cut_off or verdict.stop > readings.count(STEP_HOURS / 2)
            ):
                values[begins : begins + verdict.stop] = np.nan
            elif verdict.kind in ("step", "return"):
                values[begins : begins + verdict.stage] = np.nan
                begins += verdict.stage
                if (level := verdict.level) and not level.same_shape:
                    values[level.until : begins] = np.nan
                    start, end = readings.positions[[level.until, begins]].tolist()
                    known_at = int(readings.positions[first + since - 1]) + 1
                    yield Repair("event", start, end, known_at, detail="a spell in another pattern")
                levels = _after_step(levels, verdict, begins, values[:begins], readings)
                values[:begins] = verdict.change(values[:begins])
            else:
                continue
            at = first + since  # The past has changed, and so has what is usual.
            break


def _way_back(levels: list[_Level], readings: Readings) -> Floats:
    """For each reading, the sign of the change that would undo a recent step; else 0."""
    back = np.zeros(len(readings))
    for level in levels[-1:]:
        recent = slice(level.until, level.until + readings.count(24 * RETURN_DAYS))
        back[recent] = -np.sign(level.change.factor - 1 or level.change.offset)
    return back


def _after_step(
    levels: list[_Level], step: _Verdict, begins: int, past: Floats, readings: Readings
) -> list[_Level]:
    if step.level is None:
        week = past[~np.isnan(past)][-readings.count(7 * 24) :]
        levels = [*levels, _Level(begins, Change(), float(week.mean()), True)][-RETURNS_TO:]
    else:
        levels = [level for level in levels if level.until < step.level.until]
    return [
        replace(
            level,
            change=level.change.then(step.change),
            same_shape=level.same_shape and step.same_shape,
        )
        for level in levels
    ]


class _Event:
    """The week from an onset on, beside what was expected when it began."""

    def __init__(self, usual: UsualLoad, onset: int, jump_error: float | None) -> None:
        readings = self.readings = usual.readings
        end = readings.positions[onset] + readings.count(LAST_HOURS)
        rows = slice(onset, int(np.searchsorted(readings.positions, end)) + 1)
        self.load, self.positions = readings.values[rows], readings.positions[rows]
        before = slice(max(onset - readings.count(CARRY_FROM_HOURS), 0), onset)
        errors = np.nan_to_num(readings.values[before] - usual.expected[before])
        recent = readings.positions[before] >= self.positions[0] - readings.count(CARRY_HOURS)
        error, most = (errors * recent).mean(), CARRY_MOST * np.nan_to_num(usual.tolerance[onset])
        if error * (self.load[0] - usual.expected[onset] - error) > 0:
            error = np.clip(error, -most, most)  # More, in the event's direction, is its own start.
        hours = (self.positions - self.positions[0]) * readings.step.minutes / 60
        expected = usual.foreseen(rows) + CARRY_SHARE * error * np.exp(-hours / CARRY_HOURS)
        self.with_the_day = readings.step.per_day > 1 and readings.slot[onset] < readings.count(1)
        self.lasting = LASTING if jump_error is None else SHARP_LASTING
        self.judged = ~np.isnan(expected + self.load)
        self.expected, self.holiday = expected, usual.holiday[rows]
        self.level = float(np.nan_to_num(usual.level[onset]))
        # The event must not widen its own yardstick, so the day before it sets that.
        day = slice(max(onset - readings.step.per_day, 0), onset + 1)
        by_slot = np.full(readings.step.per_day + 1, np.nan)
        by_slot[readings.slot[day]] = usual.tolerance[day]
        typical = np.nanmax([1e-300, *usual.tolerance[day]])
        by_slot = np.nan_to_num(by_slot, nan=typical)
        self.tolerance = by_slot[readings.slot[rows]]
        # A jump gives the size too, against the first hours with all of the last error carried on.
        first = slice(readings.count(ABRUPT_HOURS))
        self.at_jump = expected[first] + (1 - CARRY_SHARE) * error
        day_error = DAY_ERROR * by_slot[:-1].mean()
        self.jump_weight = 0.0 if jump_error is None else 1 / (1 + (jump_error / day_error) ** 2)

    def verdict(self, seen: int, levels: list[_Level]) -> _Verdict:
        """What becomes of the event, which was evident at its reading number `seen`."""
        ages = self.positions - self.positions[0] + 1
        hours = (RETURN_HOURS, STEP_HOURS + RETURN_HOURS, *range(STEP_HOURS, LAST_HOURS, 24))
        due = np.searchsorted(ages, [self.readings.count(each, at_least=2) for each in hours])
        last = len(ages) - 1
        overdue = ages[last] > self.readings.count(LAST_HOURS)
        for at in sorted({*due.clip(seen, last + 1).tolist(), last + 1}):
            if ended := self._end(seen, min(at, last - overdue)):
                return ended
            if at <= last - overdue and (verdict := self._weighed(at, levels)):
                return verdict
            seen = min(at, last - overdue)
        if overdue and ages[last - 1] < self.readings.count(RESHAPED_HOURS):
            return _Verdict("event", last, last, cut_off=True)
        return _Verdict("ordinary" if overdue else "open", last, last + 1 - overdue)

    def repairs(self, verdict: _Verdict, seen: int) -> Iterator[Repair]:
        start, known_at = int(self.positions[0]), int(self.positions[seen]) + 1
        settled = int(self.positions[verdict.at]) + 1
        usual = np.full(settled - start, np.nan)
        usual[self.positions[: verdict.at + 1] - start] = self.expected[: verdict.at + 1]
        change = self.change(verdict.stop)
        detail = f"the load is {change}"
        if verdict.kind == "open" or known_at < settled:
            until = None if verdict.kind == "open" else settled
            yield Repair(
                "under way",
                start,
                settled,
                known_at,
                None,
                until,
                True,
                detail,
                self.change(seen + 1),
                usual,
            )
        if verdict.kind == "event":
            stop = int(self.positions[verdict.stop - 1]) + 1
            ended = None if verdict.cut_off else usual[: stop - start]
            yield Repair("event", start, stop, settled, detail=detail, change=change, usual=ended)
        elif verdict.kind in ("step", "return"):
            detail, change = f"the load is {verdict.change} from here on", verdict.change
            begins = int(self.positions[verdict.stage])
            if verdict.stage:
                stage = self.change(verdict.stage)
                yield Repair(
                    "event", start, begins, settled, detail=f"at first {stage}", change=stage
                )
            yield Repair(
                verdict.kind, begins, begins + 1, settled, None, None, False, detail, change
            )

    def change(self, stop: int, first: int = 0) -> Change:
        """What the readings from number `first` up to `stop` show."""
        judged = first + np.flatnonzero(self.judged[first:stop])
        if not len(judged):
            return Change()
        change = fitted_change(self.load[judged], self.expected[judged])
        early = judged[judged < len(self.at_jump)]
        if first or not (self.jump_weight and change.factor and len(early)):
            return change
        load, expected = self.load[early], change(self.at_jump[early])
        if change.offset:
            return Change(1, change.offset + self.jump_weight * float(np.median(load - expected)))
        if (load * expected <= 0).any():
            return change
        return Change(change.factor * float(np.median(load / expected)) ** self.jump_weight)

    def ratio(self, stop: int) -> float:
        """The change up to number `stop` as a factor, even if it is an amount."""
        load, usual = (each[:stop][self.judged[:stop]] for each in (self.load, self.expected))
        size = max(np.abs(usual).sum(), self.level * len(usual) * bool((usual < 0).any()))
        return 1 + float((load - usual).sum() / size) if size else np.inf

    def _end(self, seen: int, last: int) -> _Verdict | None:
        """Page's cumulative sum for a load that is back, over the readings after `seen`."""
        judged, rows = np.flatnonzero(self.judged[: seen + 1]), slice(seen + 1, last + 1)
        load, usual = self.load[rows], self.expected[rows]
        stage = self._last_stage(judged)
        shifted = usual + np.median((self.load - self.expected)[judged[judged >= stage]])
        changed = self.change(seen + 1, stage)(usual)
        apart = np.minimum(np.abs(load - shifted), np.abs(load - changed))
        apart, away = apart / self.tolerance[rows], np.abs(load - usual) / self.tolerance[rows]
        evidence = np.nan_to_num(np.minimum(apart - away, 2 * (NEAR - away)))
        weight = min(1.0, self.readings.step.minutes / 60) ** 0.5
        sums = np.cumsum(np.r_[0, np.clip(weight * evidence, -BACK, BACK)])
        passed = np.flatnonzero(sums - np.minimum.accumulate(sums) >= BACK - 1e-9)
        if not len(passed):
            return None
        return _Verdict("event", seen + passed[0], seen + 1 + int(sums[: passed[0]].argmin()))

    def _weighed(self, at: int, levels: list[_Level], stage: int = 0) -> _Verdict | None:
        """A step or a return, if the readings from number `stage` up to `at` show one."""
        rows = stage + np.flatnonzero(self.judged[stage : at + 1])
        hour = 60 / self.readings.step.minutes
        age, evidence = (self.positions[at] - self.positions[stage] + 1) / hour, len(rows) / hour
        load, usual, tolerance = self.load[rows], self.expected[rows], self.tolerance[rows]
        change = self.change(at + 1, stage)
        if not change.factor:  # No past can be moved to a level of nothing.
            return None

        def misfit(change: Change, first: int = 0) -> float:
            errors = np.abs(load - change(usual)) / (tolerance * change.factor)
            return float(np.minimum(errors[rows >= first], 5 * USUAL_SHAPE).mean())

        for level in reversed(levels):
            back = level.change.inverse
            if level.same_shape:
                returned = misfit(back) <= max(USUAL_SHAPE, misfit(change) / RETURN_MISFIT)
                returned &= misfit(back) < RETURN_MISFIT * misfit(Change())
            else:
                near = abs(load.mean() - level.mean) <= SAME_LEVEL * abs(level.mean)
                returned = near and age >= STEP_HOURS
            if returned:
                return _Verdict("return", at, at + 1, back, level=level, stage=stage)
        moved = np.abs(change(usual) - usual)
        if moved.mean() < LEAST_SHARE * min(self.level, np.abs(usual).mean()):
            return _Verdict("ordinary", at, at + 1)
        # What began with a day may end with it, as a day off does.
        if age < STEP_HOURS + RETURN_HOURS * self.with_the_day or evidence < STEP_HOURS / 2:
            return None
        size = float((moved / tolerance).mean())
        built_up, wearing_off = self._gradual_ends(rows)
        if size >= CLEAR and (later := self._last_stage(rows)):
            latest = self.change(at + 1, later)
            fits = latest.factor and misfit(latest, later) <= USUAL_SHAPE < misfit(change)
            if fits or built_up or wearing_off:
                return self._weighed(at, levels, later)
        if built_up or wearing_off:
            if size < FAR or wearing_off:
                return _Verdict("ordinary", at, at + 1)
            # It is too large for the models to follow, and is a step once it has stopped growing.
            held = (
                self.positions[at] + 1 - self.readings.count(STEP_HOURS + RETURN_HOURS, at_least=2)
            )
            last = int(np.searchsorted(self.positions, held))
            return self._weighed(at, levels, last) if last > stage else None
        if age >= RESHAPED_HOURS and size < self.lasting:
            return _Verdict("ordinary", at, at + 1)
        if np.count_nonzero(~self.holiday[rows]) < len(rows) / 2:  # They may explain it.
            return None
        same_shape = misfit(change) <= USUAL_SHAPE
        if age >= RESHAPED_HOURS or (same_shape and size >= CLEAR):
            return _Verdict(
                "step", at, at + 1, change, misfit(change) <= 2 * USUAL_SHAPE, stage=stage
            )
        return None

    def _last_stage(self, rows: Ints) -> int:
        """The number of the reading among `rows` at which the size last changed abruptly, or 0."""
        stage = last_stage(self.load[rows], self.expected[rows], self.readings.count(ABRUPT_HOURS))
        return int(rows[stage]) if stage else 0

    def _gradual_ends(self, rows: Ints) -> list[bool]:
        """Whether it took hours to build up, and whether it is wearing off, as a storm does."""
        usual, tolerance = self.expected[rows], self.tolerance[rows].mean()
        change = fitted_change(self.load[rows], usual)
        moved = change(usual) - usual
        short = (change(usual) - self.load[rows]) * np.sign(moved)
        hours = self.readings.count(ABRUPT_HOURS + 1)
        return [
            short[part].mean()
            > max(GRADUAL * np.abs(moved[part]).mean(), tolerance * max(change.factor, 1))
            for part in (slice(hours), slice(-2 * hours, None))
        ]
