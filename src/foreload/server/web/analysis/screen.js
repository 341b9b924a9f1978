// A screen that runs one analysis: its form, the job's progress, and the result.
//
// The job is kept in the address, so a reload goes on where it was.

import { get, pause, post, send } from "../shell/api.js";
import { el, fill, section, warning } from "../shell/elements.js";
import { button, field, form, remembered } from "../shell/forms.js";
import { keepInAddress } from "../shell/router.js";
import { inPageWords } from "../shell/wording.js";
import { optionFields, requestOf, schemaOf } from "./form.js";
import { showResult } from "./result.js";

const POLL_MILLISECONDS = 300;
const DAY = { value: { format: "date" }, main: true };
const DAYS = {
  start: { ...DAY, label: "First day", remark: "Default: the last 30% of the history, up to a year." },
  end: { ...DAY, label: "Last day", remark: "Default: that of the last reading." },
};

/**
 * Fill `view` with the analysis `kind` of the model in `place`. The spec has
 *
 * - `title` of the form, with any `controls` beside it, and `submit`, its button's text;
 * - `charts(result)`, the specs of a series' charts. Without it, the report is shown;
 * - `overPastDays`, if `start` and `end` are days; and `fixed`, fields that are always sent.
 */
export async function analysisScreen(view, place, { kind, title, controls = [], submit, charts, overPastDays, fixed }) {
  const schema = await schemaOf(kind);
  const values = remembered(`${place.model}/${place.series ?? ""}/${kind}`);
  const days = remembered(`${place.model}/days`);
  const { start, end, now, ...timeless } = schema.options;
  const options = overPastDays ? timeless : schema.options;
  const outcome = el("div.outcome");
  let shown;

  async function follow(id) {
    const path = (shown = `api/analyses/${encodeURIComponent(id)}`);
    const [task, bar] = [el("h2", { role: "status" }, "Starting"), el("progress", { ariaLabel: "Progress" })];
    fill(
      outcome,
      el(
        "section",
        task,
        bar,
        button("Stop", () => send("DELETE", path, undefined, { repeatable: true })),
      ),
    );
    let job = await get(path);
    while (job.state === "queued" || job.state === "running") {
      task.textContent = job.state === "queued" ? "Waiting for its turn" : "Working";
      if (job.share_done > 0 && job.share_done < 1) bar.value = job.share_done;
      else bar.removeAttribute("value");
      await pause(POLL_MILLISECONDS);
      if (!outcome.isConnected) return;
      job = await get(path);
    }
    if (shown !== path) return;
    if (job.state === "done") await showResult(outcome, path, place, charts);
    else
      fill(outcome, warning(job.error?.replace("as FILE#COLUMN", "in the field for its column") ?? "It was stopped."));
  }

  async function run() {
    const series = place.several && !values.all_series ? place.series : undefined;
    const request = { ...requestOf(options, values), ...(overPastDays && requestOf(DAYS, days)), ...fixed, series };
    fill(outcome); // An earlier answer must not stand under values that were refused.
    keepInAddress({ job: "" });
    const { id } = await (
      await post(`${place.path}/analyses/${kind}`, request, { repeatable: !hasFile(request) })
    ).json();
    keepInAddress({ job: id });
    const followed = follow(id);
    outcome.scrollIntoView({ block: "nearest" });
    await followed;
    outcome.firstChild?.scrollIntoView({ block: "nearest" });
  }

  const scope =
    place.several &&
    el(
      "div.fields",
      field("all_series", { label: "For every series of the model", type: "checkbox", wide: true }, values),
    );
  const whole = form(
    { submit, action: run },
    overPastDays && optionFields(DAYS, days),
    optionFields(options, values),
    scope,
  );
  fill(view, section([title, ...controls], el("p.remark", inPageWords(schema.description)), whole), outcome);
  if (place.query.job) {
    await follow(place.query.job).catch((error) => {
      keepInAddress({ job: "" });
      if (error.name !== "AbortError") fill(outcome, warning(error.message));
    });
  }
}

// A file that has changed on disk fails like a lost connection, and would be tried for ever.
const hasFile = (request) => Object.values(request).some((value) => value instanceof File);
