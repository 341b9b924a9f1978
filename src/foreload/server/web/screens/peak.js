// The highest value of a forecast, as parts that add up to it.

import { el } from "../shell/elements.js";

const PARTS = {
  calendar: ["Calendar", "weekday, season and holidays"],
  weather: ["Weather", "against that of the last four weeks"],
  recent: ["Recent readings", "how the load has run lately"],
  events: ["Events", "entered, adjusted or under way"],
};

export function peakPanel({ time, mean, parts }, unit, when) {
  const decimals = Math.min(
    Math.max(3 - Math.floor(Math.log10(Math.max(Math.abs(mean), Math.abs(parts.usual)) || 1)), 0),
    8,
  );
  const shown = (value, signDisplay = "negative") =>
    value
      .toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay })
      .replace("-", "−");
  // Each part is the step between two rounded sums, so that they add up as they are shown.
  const rounded = (value) => Number(value.toFixed(decimals));
  let sum = parts.usual;
  const added = Object.entries(PARTS).map(([name, words]) => {
    const before = rounded(sum);
    return [...words, rounded((sum += parts[name])) - before];
  });
  const largest = Math.max(...added.map(([, , value]) => Math.abs(value))) || 1;
  function bar(value) {
    const filled = el(value < 0 ? "i.down" : "i.up");
    filled.style.width = `${(50 * Math.abs(value)) / largest}%`;
    return el("div.push", filled);
  }
  const row = (name, remark, figure, picture) =>
    el("tr", el("th", { scope: "row" }, name, el("small", remark)), el("td", picture), el("td.number", figure));
  const total = `${shown(rounded(sum))} ${unit ?? ""}`;
  return el(
    "table.parts",
    el(
      "tbody",
      row("Usual load", "at that time, over four weeks", shown(rounded(parts.usual))),
      added.map(([name, remark, value]) => row(name, remark, shown(value, "exceptZero"), bar(value))),
    ),
    el("tfoot", row("Highest mean", when(time), total)),
  );
}
