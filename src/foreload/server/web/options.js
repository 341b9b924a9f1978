// The server's options in a reader's words, and the controls for them.

import { el } from "./elements.js";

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
  weather: { label: "Weather file", remark: "If the weather is in a second file.", file: true },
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
  token: { label: "Token", type: "password" },
};

export const isOption = (name) => Object.hasOwn(OPTIONS, name);

// A message names an option as `name` or `name=value`. Users' own text is quoted, and passed over.
const NAMED = /(?<!\w)(['"]).*?\1(?!\w)|`([a-z][a-z0-9_]*)(?:=([^`]+))?`/g;

/** The message with this page's label for each option, or for the choice that it names. */
export function inPageWords(message) {
  return message.replace(NAMED, (whole, _quote, name, given) => {
    if (!name) return whole;
    const { label, choices } = isOption(name) ? OPTIONS[name] : { label: name.replaceAll("_", " ") };
    const value = given?.replace(/^(['"])(.*)\1$/, "$2");
    const choice = choices?.([]).find(([known]) => known === value?.toLowerCase());
    return value === undefined ? `“${label}”` : `“${label}: ${choice?.[1] ?? value}”`;
  });
}

let made = 0;

/** A labelled control that shows `values[name]` and writes changes back to it. */
export function field(name, values, columns = [], onChange = () => {}) {
  const { label, remark, choices, hints, several, file, type } = OPTIONS[name];
  const id = `field-${++made}`;
  const chosen = [values[name] ?? []].flat().map(String);
  const options = (pairs) => pairs.map(([value, text]) => new Option(text, value, false, chosen.includes(value)));
  let control, list;
  if (choices) {
    const offered = choices(columns);
    const others = chosen.filter((value) => !offered.some(([known]) => known === value));
    control = el("select", { id, multiple: several === true }, options([...offered, ...plain(others)]));
  } else if (file) {
    control = el("input", { id, type: "file" });
  } else {
    control = el("input", { id, type: type ?? "text", value: chosen.join(","), autocomplete: "off" });
    list = hints && el("datalist", { id: `${id}-hints` }, options(hints(columns)));
    if (list) control.setAttribute("list", list.id);
  }
  control.onchange = () => {
    const selected = several && [...control.selectedOptions].map((option) => option.value);
    values[name] = file ? control.files[0] : selected || control.value.trim();
    onChange(name);
  };
  return el("div.field", el("label", { htmlFor: id }, label), control, list, remark && el("small", remark));
}
