// Decisions and their replays, what-if cases, and the backtest.

import * as charts from "../analysis/charts.js";
import { analysisScreen } from "../analysis/screen.js";
import { el, fill } from "../shell/elements.js";
import { remembered, switcher } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";

const DECISIONS = { reserve: "Reserve", bid: "Bid", peak: "Peak", storage: "Storage" };
const MODES = [
  ["", "Coming period"],
  ["1", "Replay past days"],
];

export async function decisionsView(view, place) {
  const last = remembered(`${place.model}/decision`, { kind: "reserve" });
  const kind = (last.kind = Object.hasOwn(DECISIONS, place.query.kind) ? place.query.kind : last.kind);
  const replay = place.query.replay ? "1" : "";
  const go = (other) =>
    location.assign(modelLink(place.model, "decisions", { series: place.series, kind, replay, ...other }));
  const body = el("div");
  fill(
    view,
    el(
      "div.actions",
      switcher("Decision", Object.entries(DECISIONS), kind, (kind) => go({ kind })),
    ),
    body,
  );
  await analysisScreen(body, place, {
    kind,
    title: DECISIONS[kind],
    controls: [switcher("Period", MODES, replay, (replay) => go({ replay }))],
    submit: replay ? "Run the replay" : "Decide",
    charts: charts[kind],
    overPastDays: Boolean(replay),
    fixed: { replay: Boolean(replay) },
  });
}

export const whatIfView = (view, place) =>
  analysisScreen(view, place, { kind: "whatif", title: "What if", submit: "Compare", charts: charts.whatIf });

export const backtestView = (view, place) =>
  analysisScreen(view, place, {
    kind: "backtest",
    title: "Backtest",
    submit: "Run the backtest",
    charts: charts.backtest,
    overPastDays: true,
  });
