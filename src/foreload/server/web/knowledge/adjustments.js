// Adjusting the forecast by hand, and whether that has helped.

import { get, send } from "../shell/api.js";
import { chart } from "../shell/chart.js";
import { badge, dialog, el, empty, notify, section, table, tiles } from "../shell/elements.js";
import { button, fields, forget, form, remembered } from "../shell/forms.js";
import { refresh } from "../shell/router.js";
import { counted, moment, number, percent } from "../shell/wording.js";
import { TIME, onTheClock, timeOf } from "./events.js";

// With fewer scored adjustments than this, a gain or a loss may well be luck.
const ENOUGH = 5;

/** The dialog for a new adjustment, over a `period` from the chart if there is one. */
export function adjustForecast(place, period) {
  const key = `${place.model}/${place.series ?? ""}/adjustment`;
  const values = remembered(key, { kind: "percent" });
  if (period) Object.assign(values, { start: onTheClock(period.start), end: onTheClock(period.end) });
  const specs = {
    amount: { label: "Change", type: "number", required: true, remark: "Negative for less load." },
    kind: {
      label: "As",
      choices: [
        ["percent", "Percent"],
        ["add", "An amount in the load's unit"],
      ],
    },
    start: { label: "From", ...TIME, remark: "Default: the forecast's start." },
    end: { label: "Until", ...TIME, remark: "Default: its end." },
    reason: {
      label: "Reason",
      required: true,
      wide: true,
      maxLength: 500,
      remark: "It is shown with the forecast and its decisions.",
    },
  };
  async function save() {
    const { kind, amount, reason } = values;
    const [start, end] = [timeOf(values.start, period?.start), timeOf(values.end, period?.end)];
    await send("POST", `${place.path}/adjustments`, {
      [kind]: Number(amount),
      start,
      end,
      reason,
      series: place.series,
    });
    forget(key);
    notify("The forecast is adjusted. Decisions now rest on it.");
    refresh();
  }
  dialog("Adjust the forecast", form({ submit: "Adjust it", action: save, writes: true }, fields(specs, values)));
}

function worth({ intervals, gain }) {
  if (intervals === 0 || gain === null) return badge("plain", "Not scored");
  return badge(gain > 0 ? "ok" : "caution", `${percent(Math.abs(gain))} ${gain > 0 ? "less" : "more"} error`);
}

function verdict(score, listing) {
  if (score.intervals === 0)
    return el(
      "p",
      "It is not yet known whether they help. An interval is scored if it began after the adjustment was made, once its reading has come.",
    );
  const scored = listing.filter(({ intervals }) => intervals > 0);
  const helped = scored.filter(({ gain }) => gain > 0).length;
  const said = `So far, adjusting has ${score.adjusted_mae < score.own_mae ? "helped" : "not helped"}.`;
  return [
    el("p.summary", said + (scored.length < ENOUGH ? " With so few, that may be luck." : "")),
    tiles([
      [
        "The model's own error",
        number(score.own_mae, score.unit),
        `on average, over ${counted(score.intervals, "interval")}`,
      ],
      ["With adjustments", number(score.adjusted_mae, score.unit), "over the same intervals"],
      ["Adjustments that helped", `${helped} of ${scored.length}`, "of those that are scored"],
    ]),
  ];
}

function showVersions(one, rows) {
  const line = (column, name, colour, dashed) => ({
    name,
    colour,
    dashed,
    times: rows.map(({ time }) => time),
    values: rows.map((row) => row[column]),
  });
  const lines = [
    line("own", "The model's own", "grey", true),
    line("adjusted", "Adjusted", "blue"),
    line("actual", "Readings", "ink"),
  ];
  dialog(
    `Adjustment ${one.number}: ${one.change}`,
    el("p", one.reason),
    chart({ label: "Both versions", unit: one.unit, lines, height: 240 }),
  );
}

export async function adjustmentsSection(place) {
  const { listing, scores, rows } = await get(`${place.path}/adjustments`, { series: place.series });
  async function withdraw(one) {
    await send("DELETE", `${place.path}/adjustments/${one.number}`);
    notify("The adjustment is withdrawn.");
    refresh();
  }
  const row = (one) => [
    one.change,
    `${moment(one.start)} to ${moment(one.end)}`,
    one.reason,
    `${one.by || "Unnamed"}, ${moment(one.made)}${one.withdrawn ? `. Withdrawn by ${one.withdrawn_by || "unnamed"}, ${moment(one.withdrawn)}` : ""}`,
    worth(one),
    el(
      "div.actions",
      button(
        "Both versions",
        () =>
          showVersions(
            one,
            rows.filter((each) => each.number === one.number),
          ),
        { style: "small" },
      ),
      !one.withdrawn && button("Withdraw", () => withdraw(one), { style: "small", writes: true }),
    ),
  ];
  const columns = ["Change", ...["Period", "Reason", "Made"].map((title) => ({ title, wraps: true })), "Effect", ""];
  return section(
    ["Adjustments by hand", button("Adjust the forecast", () => adjustForecast(place), { writes: true })],
    listing.length > 0
      ? [
          verdict(scores[0], listing),
          table(columns, listing.toReversed().map(row), { label: "Adjustments", stacked: true }),
        ]
      : empty("No adjustments", "The model's own forecast is kept beside an adjusted one, so both can be scored."),
  );
}
