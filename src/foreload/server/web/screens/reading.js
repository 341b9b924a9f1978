// How the server read a file.

import { bullets, el, svg, table, tiles } from "../shell/elements.js";
import { counted, day, inPageWords, moment } from "../shell/wording.js";

export const firstRows = ({ columns, first_rows }) =>
  first_rows.length > 0 && table(columns, first_rows, { label: "The first rows" });

export function understood(found) {
  const { series, notes, repairs } = found;
  const [remarks, rows] = [bullets(notes.map(inPageWords)), firstRows(found)];
  if (series.length === 0) return [rows, remarks];
  const [first] = series;
  const total = (key) => series.reduce((sum, one) => sum + one[key], 0);
  const facts = tiles([
    ["Load", series.length > 1 ? `${series.length} series` : first.name, first.unit ? `in ${first.unit}` : "no unit given"],
    ["From", day(first.first_start).replace(/^\w+ /, ""), `to ${moment(first.last_start)}`],
    ["A reading every", duration(first.step_minutes), first.timezone ?? "no time zone"],
    [
      "Readings",
      (total("intervals") - total("missing")).toLocaleString("en"),
      `${total("missing").toLocaleString("en")} missing, ${counted(repairs, "fault")} found`,
    ],
  ]);
  facts.classList.add("facts");
  return [
    facts,
    outline(found.outline),
    first.drivers.length > 0 && el("p", `Also learns from ${first.drivers.join(", ")}.`),
    remarks,
    rows && el("details", el("summary", "The first rows"), rows),
  ];
}

function duration(minutes) {
  if (minutes >= 28 * 1440) return counted(Math.round(minutes / (30.4 * 1440)), "month");
  if (minutes % 1440 === 0) return counted(minutes / 1440, "day");
  return minutes % 60 === 0 ? counted(minutes / 60, "hour") : counted(minutes, "minute");
}

/** A line through the values, broken where they are null. */
function outline(values) {
  const present = values.filter((value) => value !== null);
  const low = Math.min(...present);
  const span = Math.max(...present) - low || 1;
  const strokes = values.map((value, at) => {
    const pen = (values[at - 1] ?? null) === null ? "M" : "L";
    return value === null ? "" : `${pen}${at} ${97 - (94 * (value - low)) / span}`;
  });
  const box = { viewBox: `0 0 ${Math.max(values.length - 1, 1)} 100`, preserveAspectRatio: "none" };
  const named = { role: "img", "aria-label": "The readings from first to last" };
  return svg("svg.outline", { ...box, ...named }, svg("path", { d: strokes.join("") }));
}
