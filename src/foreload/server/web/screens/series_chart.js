// The chart of a series, with the choice of an earlier forecast, a driver and limits.

import { get } from "../shell/api.js";
import { clockOf } from "../shell/axes.js";
import { chart } from "../shell/chart.js";
import { el } from "../shell/elements.js";
import { fields, remembered, reporting, switcher } from "../shell/forms.js";
import { day, moment } from "../shell/wording.js";

const [DAY, ALL_DAYS, PAST_DAYS, LEAST_PAST_INTERVALS] = [86_400_000, 100_000, 7, 36];
const PERIODS = {
  fault: ["Fault", "red"],
  step: ["Step", "purple"],
  event: ["Event", "orange"],
  entered: ["Entered by you", "teal"],
};
const FAULTS = {
  sentinel: "a code in place of a reading",
  stuck: "a stuck meter",
  dead: "a dead meter",
  spike: "a spike",
};

export function seriesChart(data, { model, path, series }, onMark) {
  const { unit, timezone, step_minutes, forecast, limit_unit, per_limit_unit } = data;
  const clock = clockOf(timezone);
  const when = (time) => (step_minutes < 1440 ? moment : day)(clock.iso(time));
  const driverNames = Object.keys(data.drivers.columns);
  const kept = remembered(`series:${model}:${series}`);
  const chosen = { issue: "" };
  let replayed, issue, everything;

  const levels = () =>
    [
      ["upper", "Upper limit"],
      ["lower", "Lower limit"],
    ]
      .map(([side, name]) => ({ name, value: data.limits[side] ?? parseFloat(kept[side]) * per_limit_unit }))
      .filter(({ value }) => Number.isFinite(value));

  const driver = () => (driverNames.includes(kept.driver) ? kept.driver : driverNames[0]);
  const redraw = () => figure.update({ ...traces(data, driver(), issue, replayed), levels: levels() });

  async function loadEverything() {
    if (data.has_earlier) data = await (everything ??= get(`${path}/chart`, { series, days: ALL_DAYS }));
    redraw();
  }

  const present = forecast?.times[0] ?? data.readings.times.at(-1);
  const end = Math.max(forecast?.times.at(-1) ?? present, data.readings.times.at(-1));
  const past =
    Math.max(PAST_DAYS * DAY, LEAST_PAST_INTERVALS * step_minutes * 60_000, end - present) / (innerWidth < 700 ? 2 : 1);
  const spans = [
    [2, "2 days"],
    [7, "Week"],
    [31, "Month"],
    [366, "Year"],
    [ALL_DAYS, "All"],
  ].filter(([days]) => days * 1440 > 6 * step_minutes);
  const figure = chart({
    ...{ label: `Readings and forecast of ${series}`, unit, timezone, onMark, height: 380 },
    ...traces(data, driver()),
    levels: levels(),
    controls: switcher("Readings to show", spans, null, reporting(showDays)),
    view: [Math.max(present - past, data.readings.times[0]), end],
    moments: forecast ? [{ name: "Issued", time: forecast.issued }] : [],
    onEarlier: () => data.has_earlier && !everything && reporting(loadEverything)(),
  });

  async function showDays(days) {
    if (present - days * DAY < data.readings.times[0]) await loadEverything();
    figure.show(Math.max(present - days * DAY, data.readings.times[0]), end);
  }

  async function showIssue() {
    issue = chosen.issue ? await get(`${path}/issued/${chosen.issue}`, { series }) : undefined;
    if (issue?.times[0] < data.readings.times[0]) await loadEverything();
    redraw();
    if (issue) figure.show(2 * issue.times[0] - issue.times.at(-1), 1.5 * issue.times.at(-1) - 0.5 * issue.times[0]);
  }

  const earlier = data.issues
    .filter((time) => time !== forecast?.issued)
    .map((time) => [String(time), `Issued ${moment(clock.iso(time))}`]);
  const limit = (side, label) =>
    !(side in data.limits) && {
      [side]: {
        label: limit_unit ? `${label} (${limit_unit})` : label,
        type: "number",
        remark: "Drawn in this browser only.",
      },
    };
  const options = [
    earlier.length > 0 &&
      fields(
        { issue: { label: "Earlier forecast", choices: [["", "The last for each time"], ...earlier] } },
        chosen,
        reporting(showIssue),
      ),
    fields(
      {
        ...(driverNames.length > 1 && {
          driver: { label: "Weather or driver", choices: driverNames.map((name) => [name, name]) },
        }),
        ...limit("upper", "Upper limit"),
        ...limit("lower", "Lower limit"),
      },
      kept,
      redraw,
    ),
  ];
  const controls = el(
    "details",
    el("summary", "Earlier forecasts, weather and limits"),
    el(
      "div.fields",
      options.flatMap((grid) => (grid ? [...grid.children] : [])),
    ),
  );
  function showReplayed(curve) {
    replayed = curve;
    redraw();
  }
  return { figure, controls, when, showReplayed };
}

function traces({ readings, drivers, forecast, earlier, periods }, driver, issue, replayed) {
  const line = (name, curve, column, style) =>
    curve?.columns[column] && { name, times: curve.times, values: curve.columns[column], ...style };
  const band = (name, curve, low, high, style) =>
    curve && { name, times: curve.times, low: curve.columns[low], high: curve.columns[high], ...style };
  const { load, sound } = readings.columns;
  const unused = load.map((value, at) => (sound[at] === null ? value : null));
  const from = replayed?.times.findIndex((time) => time >= readings.times[0]);
  const replays = from >= 0 && {
    times: replayed.times.slice(from),
    columns: { mean: replayed.columns.mean.slice(from) },
  };
  return {
    lowerUnit: driver,
    bands: [
      band("80% range", forecast, "q0.1", "q0.9"),
      band("98% range", forecast, "q0.01", "q0.99", { faint: true }),
      band("Its 80% range", issue, "q0.1", "q0.9", { colour: "orange" }),
    ],
    lines: [
      line("Forecast", forecast, "mean"),
      line("Before adjustment", forecast, "unadjusted", { colour: "grey", dashed: true }),
      line("Readings", readings, "sound", { colour: "ink" }),
      unused.some((value) => value !== null) && {
        name: "Faulty or estimated",
        times: readings.times,
        values: unused,
        colour: "red",
        unscaled: true,
      },
      line(issue ? "Earlier forecast" : "Earlier forecasts", issue ?? earlier, "mean", { colour: "orange" }),
      replays && !issue && line("Replayed forecasts", replays, "mean", { colour: "orange", dashed: true }),
      line("Your own forecast", readings, "own", { colour: "purple", dashed: true }),
      line(driver, drivers, driver, { colour: "teal", lower: true }),
    ],
    periods: periods.map(({ group, kind, start, end, text }) => {
      const [name, colour] = PERIODS[group];
      return { name, colour, start, end, text: `${name}: ${FAULTS[kind] ?? (text || kind)}` };
    }),
  };
}
