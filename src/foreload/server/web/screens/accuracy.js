// A series' errors over time, beside the naive forecast's and the user's own.

import { chart } from "../shell/chart.js";
import { el, empty } from "../shell/elements.js";
import { counted, number, percent } from "../shell/wording.js";

export function comparison(error, other, name) {
  if (!(other > 0)) return `${name} was exact`;
  return `${percent(Math.abs(1 - error / other))} ${error > other ? "worse" : "better"} than ${name}`;
}

export function accuracyPanel({ days, overall, compared }, { unit, timezone }) {
  if (overall.days === 0) return empty("Nothing to score yet", "Errors appear once readings have followed a forecast.");
  const sentence = (errors, rival, name, opening) =>
    `${opening} the mean error was ${number(errors.foreload, unit)} against ${number(errors[rival], unit)}: ${comparison(errors.foreload, errors[rival], name)}.`;
  const line = (name, column, style) => ({ name, times: days.times, values: days.columns[column], ...style });
  const lines = [
    line("Foreload", "foreload"),
    compared && line("Your own", "own", { colour: "purple", dashed: true }),
    line("Naive", "naive", { colour: "grey" }),
  ];
  const replayed = overall.days - overall.issued_days;
  return [
    compared &&
      el(
        "p",
        sentence(
          compared,
          "own",
          "your own forecast",
          `Where you had a forecast, on ${counted(compared.days, "day")},`,
        ),
      ),
    el("p", sentence(overall, "naive", "naive", `On ${counted(overall.days, "day")}`)),
    chart({ label: "Mean error of each day", unit, timezone, lines, height: 190 }),
    el(
      "p.remark",
      "Naive repeats the last known week; for data coarser than days, the last reading.",
      replayed > 0 &&
        ` The forecasts of ${counted(replayed, "day")} were not issued, but replayed from what was known then.`,
    ),
  ];
}
