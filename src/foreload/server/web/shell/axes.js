// Ticks for a chart's values and times. A time is milliseconds since 1970.

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const OFFSET = /([+-])(\d\d):(\d\d)$|Z$/;

/** An ISO time without an offset is taken as UTC, so that it is shown as it is written. */
export const instant = (time) =>
  typeof time === "number"
    ? time
    : Date.parse(OFFSET.test(time) || time.length <= 10 ? time : `${time.replace(" ", "T")}Z`);

function offsetIn(text) {
  const [, sign = "+", hours = 0, minutes = 0] = text.match(OFFSET) ?? [];
  return Number(`${sign}1`) * (hours * HOUR + minutes * MINUTE);
}

/** A series' clock: that of `timezone`, or else the one that its ISO `times` are written on. */
export function clockOf(timezone, times = []) {
  const written = times.filter((time) => typeof time === "string" && OFFSET.test(time));
  const changes = written.filter((time, at) => time.slice(-6) !== written[at - 1]?.slice(-6));
  const zone = timezone && new Intl.DateTimeFormat("en", { timeZone: timezone, timeZoneName: "longOffset" });
  const offset = (time) =>
    offsetIn(zone ? zone.format(time) : (changes.findLast((change) => instant(change) <= time) ?? changes[0] ?? ""));
  const wall = (time) => time + offset(time);
  const plain = (time) => new Date(time).toISOString();
  const suffix = (shift) => (shift < 0 ? "-" : "+") + plain(Math.abs(shift)).slice(11, 16);
  return {
    wall,
    fromWall: (shown) => shown - offset(shown - offset(shown)),
    iso: (time) => plain(wall(time)).slice(0, 16) + (zone || changes.length > 0 ? suffix(offset(time)) : ""),
  };
}

/** About `count` round values that enclose `low` and `high`. */
export function valueTicks(low, high, count) {
  if (high - low <= 1e-9 * Math.abs(high))
    [low, high] = [low - (Math.abs(low) / 10 || 1), high + (Math.abs(high) / 10 || 1)];
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => power * factor * count >= high - low);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

const STEPS = [
  5 * MINUTE,
  15 * MINUTE,
  30 * MINUTE,
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 3, 4, 7, 14].map((n) => n * DAY),
];
const MONTHS = [1, 2, 3, 6, 12, 24, 60, 120];
const MONDAY = 4 * DAY; // The first of 1970.
const format = (parts) => new Intl.DateTimeFormat("en-GB", { ...parts, timeZone: "UTC" }).format;
const [asClock, asDay] = [
  format({ hour: "2-digit", minute: "2-digit" }),
  format({ weekday: "short", day: "numeric", month: "short" }),
];
const [asDate, asMonth] = [format({ day: "numeric", month: "short" }), format({ month: "short", year: "numeric" })];

/** At most about `count` pairs of a time and its label, round on the series' clock. */
export function timeTicks([start, end], count, clock) {
  const [least, first, last] = [(end - start) / count, clock.wall(start), clock.wall(end)];
  const step = STEPS.find((length) => length >= least);
  const ticks = [];
  if (step) {
    for (let wall = Math.ceil((first - MONDAY) / step) * step + MONDAY; wall <= last; wall += step) {
      ticks.push([wall, (wall % DAY ? asClock : step < 7 * DAY ? asDay : asDate)(wall).replace(",", "")]);
    }
  } else {
    const months = MONTHS.find((length) => length * 30.4 * DAY >= least) ?? MONTHS.at(-1);
    const year = new Date(first).getUTCFullYear();
    for (let month = 0, wall; (wall = Date.UTC(year, month)) <= last; month += months) {
      if (wall >= first) ticks.push([wall, asMonth(wall)]);
    }
  }
  // An hour that the clock skips has no tick.
  return ticks
    .filter(([wall]) => clock.wall(clock.fromWall(wall)) === wall)
    .map(([wall, label]) => [clock.fromWall(wall), label]);
}

/** The index of the first of the rising `times` that is not before `time`. */
export function indexFrom(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
