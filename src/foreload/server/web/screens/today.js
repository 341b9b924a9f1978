// Where the day starts: what needs attention, across all models and series.

import { get, pause } from "../shell/api.js";
import { ago, badge, el, empty, fill, heading, section, tiles } from "../shell/elements.js";
import { modelLink } from "../shell/links.js";
import { counted, inPageWords } from "../shell/wording.js";
import { attentionList } from "./attention.js";

const [CHECKING_MILLISECONDS, IDLE_MILLISECONDS] = [2000, 30_000];
const FEEDS_SHOWN = 8;
const RUNS = {
  failed: ["alarm", "Failed"],
  interrupted: ["caution", "Interrupted"],
  partial: ["caution", "Partly issued"],
  running: ["running", "Running"],
  issued: ["ok", "Issued"],
};

export async function todayView(view, { query, signal }) {
  const [figures, trainings, feeds] = [el("div.counts"), el("div"), el("div")];
  const list = attentionList(query, load);
  const body = el("div", figures, trainings, el("div.today", list.element, feeds));
  let waiting;

  async function load({ quietly = false } = {}) {
    const [today, jobs] = await Promise.all([get("api/today"), get("api/jobs"), list.load(quietly)]);
    waiting = today.waiting;
    list.count(today);
    fill(figures, summary(today));
    if (!trainings.contains(document.activeElement)) fill(trainings, failedTrainings(jobs));
    return today;
  }

  async function loadFeeds() {
    const found = await get("api/feeds");
    if (!feeds.contains(document.activeElement)) fill(feeds, feedList(found, feeds.querySelector("details")?.open));
  }

  const { models } = await load();
  const title = heading("Today", new Date().toLocaleDateString("en-GB", { dateStyle: "full" }));
  const begin = empty("No forecasts yet", "Train a model on a file of readings.", el("a.button.primary", { href: "#/models" }, "Go to the models"));
  fill(view, title, models.length > 0 ? body : [trainings, el("section", begin)]);
  for (;;) {
    await loadFeeds();
    await pause(waiting > 0 ? CHECKING_MILLISECONDS : IDLE_MILLISECONDS);
    if (signal.aborted) return;
    if ((await load({ quietly: true })).models.length > 0 && !body.isConnected) {
      figures.after(trainings);
      fill(view, title, body);
    }
  }
}

function summary({ alarms, acknowledged, series, waiting }) {
  const all = Object.values(series).reduce((sum, count) => sum + count, 0);
  const count = (value) => value.toLocaleString("en");
  return tiles([
    ["Open alarms", el(alarms > 0 ? "span.raised" : "span", count(alarms)), `in ${counted(series.alarm, "series", "series")}`],
    ["Acknowledged", count(acknowledged), "known, and not yet ended"],
    ["Healthy series", count(series.ok), `of ${count(all)}`],
    ["Checks", waiting > 0 ? `${count(waiting)} to go` : "Up to date", waiting > 0 ? "results appear as they come" : "repeated after every change"],
  ]);
}

/** Those that no later training of the same name has followed. */
function failedTrainings(jobs) {
  const failed = [...new Map(jobs.map((job) => [job.model, job])).values()].filter(({ state }) => state === "failed");
  const line = ({ id, model, error }) =>
    el("li", el("div.head", badge("alarm", "Training failed"), el("span.subject", el("a", { href: `#/job/${id}` }, model))), el("p", inPageWords(error)));
  return failed.length > 0 && section("Failed trainings", el("ul.alarms", failed.map(line)));
}

function feedList(feeds, open) {
  const rank = ({ state }) => [...Object.keys(RUNS), null].indexOf(state);
  const lines = feeds.toSorted((a, b) => rank(a) - rank(b)).map(feedLine);
  const rest = lines.slice(FEEDS_SHOWN);
  const more = rest.length > 0 && el("details", { open }, el("summary", counted(rest.length, "more feed")), el("ul.feeds", rest));
  return section("Feeds", el("ul.feeds", lines.slice(0, FEEDS_SHOWN)), more);
}

function feedLine({ model, last_run, state, issued, readings_end, next_run, scheduled }) {
  const fact = (name, value) => [el("dt", name), el("dd", value)];
  const isRun = scheduled || last_run;
  const next = next_run ? ago(next_run) : "not known";
  return el(
    "li",
    el("div.head", el("span.subject", el("a", { href: modelLink(model) }, model)), badge(...(RUNS[state] ?? ["plain", scheduled ? "Waiting" : "Not scheduled"]))),
    el(
      "dl",
      isRun ? fact("Last run", last_run ? ago(last_run) : "none yet") : fact("Last forecast", issued ? ago(issued) : "–"),
      fact(isRun ? "Next run" : "Next one due", next),
      fact("Readings end", readings_end ? ago(readings_end) : "–"),
    ),
  );
}
