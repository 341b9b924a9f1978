// Where the day starts: what needs attention, across all models and series.

import { get, pause } from "../shell/api.js";
import { ago, badge, el, empty, fill, heading, refill, section, tiles, warning } from "../shell/elements.js";
import { reporting } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { counted } from "../shell/wording.js";
import { attentionList } from "./attention.js";
import { isOpen, trainingList } from "./trainings.js";

const [BUSY_MILLISECONDS, IDLE_MILLISECONDS] = [2000, 30_000];
const FEEDS_SHOWN = 8;
const RUNS = {
  failed: ["alarm", "Failed"],
  interrupted: ["caution", "Interrupted"],
  partial: ["caution", "Partly issued"],
  running: ["running", "Running"],
  issued: ["ok", "Issued"],
};

export async function todayView(view, { query, signal }) {
  const [date, trouble, figures, trainings, feeds] = [el("span"), el("div"), el("div.counts"), el("div"), el("div")];
  const title = heading("Today", date);
  const list = attentionList(query, load);
  const body = el("div.today", { hidden: true }, list.element, feeds);
  const toModels = el("a.button.primary", { href: "#/models" }, "Go to the models");
  const begin = el("section", { hidden: true });
  const untrained = empty("No forecasts yet", "Train a model on a file of readings.", toModels);
  const unfitted = empty(
    "The first forecast is on its way",
    "A model is fitted once the files of its feed have stopped changing. That can take a few minutes.",
  );
  let isBusy = true;

  async function load() {
    const [today, jobs] = await Promise.all([get("api/today"), get("api/jobs"), list.load()]);
    const isStarting = today.models.length === 0 && (await get("api/feeds")).some((feed) => feed.scheduled);
    const shown = isStarting ? unfitted : untrained;
    if (begin.firstChild !== shown) fill(begin, shown);
    isBusy = isStarting || today.waiting > 0 || jobs.some(isOpen);
    list.count(today);
    [body.hidden, begin.hidden] = [today.models.length === 0, today.models.length > 0];
    fill(date, new Date().toLocaleDateString("en-GB", { dateStyle: "full" }));
    fill(figures, !body.hidden && summary(today));
    refill(trainings, trainingList(jobs));
  }

  async function loadFeeds() {
    const found = await get("api/feeds");
    refill(feeds, feedList(found, feeds.querySelector("details")?.open));
  }

  // A screen on a wall must outlast a store that is down for a while, and say so meanwhile.
  const reload = reporting(
    async () => {
      await load();
      fill(trouble);
      await loadFeeds();
    },
    (message) => fill(trouble, warning(`This page is out of date. ${message}`)),
  );

  fill(view, title, trouble, figures, trainings, begin, body);
  while (!signal.aborted) {
    await reload();
    await pause(isBusy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  }
}

function summary({ alarms, acknowledged, series, waiting }) {
  const all = Object.values(series).reduce((sum, count) => sum + count, 0);
  const count = (value) => value.toLocaleString("en");
  return tiles([
    [
      "Open alarms",
      el(alarms > 0 ? "span.raised" : "span", count(alarms)),
      `in ${counted(series.alarm, "series", "series")}`,
    ],
    ["Acknowledged", count(acknowledged), "known, and not yet ended"],
    ["Healthy series", count(series.ok), `of ${count(all)}`],
    [
      "Checks",
      waiting > 0 ? `${count(waiting)} to go` : "Up to date",
      waiting > 0 ? "results appear as they come" : "repeated after every change",
    ],
  ]);
}

function feedList(feeds, open) {
  const rank = ({ state }) => [...Object.keys(RUNS), null].indexOf(state);
  const lines = feeds.toSorted((a, b) => rank(a) - rank(b)).map(feedLine);
  const rest = lines.slice(FEEDS_SHOWN);
  const more =
    rest.length > 0 && el("details", { open }, el("summary", counted(rest.length, "more feed")), el("ul.feeds", rest));
  return section("Feeds", el("ul.feeds", lines.slice(0, FEEDS_SHOWN)), more);
}

function feedLine({ model, last_run, state, issued, readings_end, next_run, scheduled }) {
  const fact = (name, value) => [el("dt", name), el("dd", value)];
  const isRun = scheduled || last_run;
  const next = next_run ? ago(next_run) : "not known";
  return el(
    "li",
    el(
      "div.head",
      el("span.subject", el("a", { href: modelLink(model) }, model)),
      badge(...(RUNS[state] ?? ["plain", scheduled ? "Waiting" : "Not scheduled"])),
    ),
    el(
      "dl",
      isRun
        ? fact("Last run", last_run ? ago(last_run) : "none yet")
        : fact("Last forecast", issued ? ago(issued) : "–"),
      fact(isRun ? "Next run" : "Next one due", next),
      fact("Readings end", readings_end ? ago(readings_end) : "–"),
    ),
  );
}
