// The server's options in a reader's words, and the controls for them.

import { el } from "../shell/elements.js";
import { button, field } from "../shell/forms.js";
import { labelOptions } from "../shell/wording.js";

export const FORMAT = ["date_order", "decimal", "sheet", "encoding"];
export const ROUTINE = ["horizon", "issue_at", "latency", "every"];
export const PLACE = ["location", "weather_from"];

const FOUND = ["", "Find it for me"];
const columnChoices = (columns) => [FOUND, ...columns.map((name) => [name, name])];
const plain = (values) => values.map((value) => [value, value]);

function countries() {
  const names = new Intl.DisplayNames("en", { type: "region", fallback: "none" });
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  const codes = letters.flatMap((first) => letters.map((second) => first + second));
  const isCurrent = (code) => names.of(code) && new Intl.Locale(`en-${code}`).region === code;
  return codes.filter(isCurrent).map((code) => [code, names.of(code)]);
}

// `choices` are the only values; `hints` are offered, and others may be typed.
const OPTIONS = {
  name: { label: "Name of the model" },
  table: {
    label: "What do you need?",
    choices: () => [["", "A forecast over time"], ["true", "To predict a table's column"]],
  },
  target: {
    label: "Column to predict",
    choices: (columns) => [...columnChoices(columns), ["*", "Each column is a meter"]],
  },
  horizon: {
    label: "How far ahead",
    choices: () => [
      ["", "Usual for this data"], ["24h", "24 hours"], ["48h", "48 hours"],
      ["next-day", "The next calendar day"], ["7d", "7 days"], ["next-week", "The next week"],
      ["next-month", "The next month"], ["1y", "A year"],
    ],
  },
  country: { label: "Country", remark: "For public holidays: ES, or AU-VIC.", hints: countries },
  unit: {
    label: "Unit",
    remark: "If the column's name does not say.",
    hints: () => plain(["kW", "MW", "kWh", "MWh", "L/s", "m3/h", "m3"]),
  },
  timezone: {
    label: "Time zone",
    remark: "Such as Europe/Madrid.",
    hints: () => plain(Intl.supportedValuesOf("timeZone")),
  },
  utc_offset: {
    label: "Fixed offset of the times",
    remark: "If they do not follow the local clock: 0 for UTC, or +01:00.",
    hints: () => plain(["0", "local"]),
  },
  effort: {
    label: "Effort",
    choices: () => [["", "Standard"], ["fast", "Fast"], ["thorough", "Thorough (slow)"]],
  },
  issue_at: { label: "Issue time", remark: "On the series' own clock, such as 10:00.", hints: () => plain(["06:00", "10:00", "12:00"]) },
  latency: {
    label: "Latency",
    remark: "How old the newest reading is by then.",
    hints: () => plain(["0h", "1h", "10h", "34h"]),
  },
  every: { label: "Time between forecasts", hints: () => plain(["1h", "6h", "1d", "1w"]) },
  location: { label: "Location", remark: "Latitude and longitude, such as 52.09,5.12." },
  weather_from: {
    label: "Fetch the weather",
    remark: "This sends the location to that service.",
    choices: () => [["", "No"], ["open-meteo", "From Open-Meteo"]],
  },
  time: { label: "Time column", remark: "Two are written Date,Hour.", hints: plain },
  series: { label: "Column that names the meter", hints: plain },
  ignore: { label: "Columns to leave out", choices: plain, several: true },
  compare: { label: "Column with your own forecast", hints: plain },
  known: { label: "Columns known ahead", remark: "With commas between.", hints: plain },
  stamps: {
    label: "A time marks",
    choices: () => [FOUND, ["start", "The start of its interval"], ["end", "The end of its interval"]],
  },
  cumulative: {
    label: "The values are",
    choices: () => [FOUND, ["false", "The load or use itself"], ["true", "A meter's running total"]],
  },
  date_order: {
    label: "Order of dates",
    choices: () => [
      FOUND, ["dmy", "Day, month, year"], ["mdy", "Month, day, year"], ["ymd", "Year, month, day"],
    ],
  },
  decimal: { label: "Decimal mark", choices: () => [FOUND, [".", "Point: 1.5"], [",", "Comma: 1,5"]] },
  step: { label: "Length of an interval", hints: () => plain(["15min", "30min", "1h", "1d"]) },
  resample: { label: "Convert to intervals of", hints: () => plain(["15min", "1h", "1d", "1w", "1mo"]) },
  estimated: { label: "Mark of estimated readings", remark: "Such as Quality=E." },
  sum: { label: "Columns to add up", remark: "With commas between. A minus takes one off.", hints: plain },
  where: { label: "Only the rows with", remark: "Such as Resolution=hour." },
  hold: { label: "A logged value holds for up to", hints: () => plain(["1h", "12h", "1d"]) },
  weather_options: { label: "How to read the weather file", remark: "Such as utc_offset=0." },
  sheet: { label: "Sheet of the workbook" },
  encoding: { label: "Text encoding", hints: () => plain(["utf-8", "cp1252", "cp1250", "utf-16"]) },
};

export const isOption = (name) => Object.hasOwn(OPTIONS, name);

function specOf(name, columns) {
  const { choices, hints, ...spec } = OPTIONS[name];
  return { ...spec, choices: choices?.(columns), hints: hints?.(columns) };
}

labelOptions(Object.fromEntries(Object.entries(OPTIONS).map(([name, { label, choices }]) => [name, { label, choices: choices?.([]) }])));

/** The control for an option, given the file's columns. */
export const optionField = (name, values, columns = [], onChange = undefined, properties = {}) =>
  field(name, { ...specOf(name, columns), ...properties }, values, onChange);

/** The routine that the server suggests, if any, with a button that hands its values to `use`. */
export function suggestion({ values, reason }, use) {
  const text = `${reason} Suggested: issue at ${values.issue_at}, with a latency of ${values.latency}.`;
  return reason && el("div.suggestion", el("span", text), button("Use the suggestion", () => use(values), { style: "small", writes: true }));
}
