// One series: its alarms, its chart, its accuracy and the reasons for its peak.

import { download, get, withQuery } from "../shell/api.js";
import { bullets, el, fill, refill, section, tiles, waiting, warning } from "../shell/elements.js";
import { button } from "../shell/forms.js";
import { from } from "../shell/loading.js";
import { counted, fromNow, inPageWords, number, percent } from "../shell/wording.js";
import { accuracyPanel, comparison } from "./accuracy.js";
import { alarmList } from "./alarms.js";
import { peakPanel } from "./peak.js";
import { seriesChart } from "./series_chart.js";

const CHECKING_MILLISECONDS = 2000;

const markPeriod = from("knowledge", "markPeriod");

export async function seriesView(view, place) {
  const { model, path, series } = place;
  const [alarms, figures, errors, reasons] = [el("div"), el("div"), el("div", waiting()), el("div", waiting())];
  const data = await get(`${path}/chart`, { series });
  const { figure, controls, when, showReplayed } = seriesChart(data, place, (period) => markPeriod(place, period));
  const csv = withQuery(`${path}/forecast`, { series, format: "csv" });
  const save =
    data.forecast && button("Download CSV", () => download(csv, `${model}-forecast.csv`), { style: "small" });
  const doubts = data.notes.filter(({ severity, code }) => severity !== "note" || code === "adjusted");
  const notes = data.notes.filter((note) => !doubts.includes(note)).map(({ message }) => inPageWords(message));
  const hint = el("p.remark", "Drag across the chart to zoom in, to mark a period or to adjust the forecast.");
  fill(figures, summary(data, when));
  fill(
    view,
    alarms,
    figures,
    section(
      ["Readings and forecast", save],
      doubts.map(({ message }) => warning(message)),
      figure,
      hint,
      controls,
      bullets(notes),
    ),
    el("div.columns", section("Accuracy", errors), section("Why this peak", reasons)),
  );

  async function loadAlarms() {
    const [{ rows }, state] = await Promise.all(
      ["api/alarms", "api/series"].map((route) => get(route, { model, series })),
    );
    refill(
      alarms,
      rows.length > 0 && el("section", { ariaLabel: "Alarms" }, alarmList(rows, loadAlarms, { named: false })),
    );
    if (state.rows[0]?.waiting)
      setTimeout(() => view.isConnected && shownIn(alarms, loadAlarms()), CHECKING_MILLISECONDS);
  }

  async function loadAccuracy() {
    const accuracy = await get(`${path}/accuracy`, { series });
    fill(errors, accuracyPanel(accuracy, data));
    fill(figures, summary(data, when, accuracy));
    showReplayed(accuracy.replayed);
  }

  await Promise.all([
    shownIn(alarms, loadAlarms()),
    shownIn(errors, loadAccuracy()),
    shownIn(
      reasons,
      get(`${path}/peak-reasons`, { series }).then((found) => fill(reasons, peakPanel(found, data.unit, when))),
    ),
  ]);
}

/** A part that fails says why in its own place, and leaves the others alone. */
const shownIn = (part, work) =>
  work.catch(({ message }) => fill(part, el("p.remark", inPageWords(message[0].toUpperCase() + message.slice(1)))));

function summary({ forecast, readings, unit, timezone }, when, accuracy) {
  const last = readings.columns.load.findLastIndex((value) => value !== null);
  const { mean = [], "q0.1": low, "q0.9": high } = forecast?.columns ?? {};
  const top = mean.reduce((best, value, at) => (value > mean[best] ? at : best), 0);
  const { foreload = null, naive, coverage80, days } = accuracy?.overall ?? {};
  return tiles([
    forecast
      ? [
          "Highest mean",
          number(mean[top], unit),
          [when(forecast.times[top]), el("br"), `80% range then: ${number(low[top])} to ${number(high[top])}`],
        ]
      : ["Highest mean", "–", "None has been issued"],
    ["Latest reading", number(readings.columns.load[last], unit), last >= 0 && when(readings.times[last])],
    forecast && [
      "Forecast issued",
      fromNow(timezone ? forecast.issued : new Date(forecast.issued).toISOString().slice(0, 16)),
      when(forecast.issued),
    ],
    [
      days ? `Mean error, ${counted(days, "day")}` : "Mean error",
      number(foreload, unit),
      foreload !== null && [
        comparison(foreload, naive, "naive"),
        el("br"),
        `${percent(coverage80)} inside the 80% range`,
      ],
    ],
  ]);
}
