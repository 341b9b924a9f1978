// The first view: a place to drop a file, and every model with its health.

import { get, status } from "./api.js";
import { badge, el, filePicker, fill, heading } from "./elements.js";
import { described, healthOf } from "./model.js";
import { beginWith } from "./upload.js";

export async function homeView(view) {
  const [models, jobs] = await Promise.all([get("api/models"), get("api/jobs")]);
  const open = jobs.filter(({ state }) => state === "queued" || state === "running");
  const rows = new Map(models.map((model) => [el("li", modelLine(model, {})), model]));
  const training = open.map((job) =>
    el("li", line(`#/job/${job.id}`, job.model, "In progress", job.task, "running")),
  );
  const all = [...training, ...rows.keys()];
  fill(
    view,
    heading("Forecast your load", "Bring the file that your meter system exported, just as it is."),
    filePicker(
      ".drop",
      beginWith,
      el("strong", "Drop a file of readings here"),
      el("span.remark", `CSV, Excel or Parquet, up to ${status.max_upload} MB`),
      el("span.button.primary", "Choose a file"),
    ),
    el(
      "section",
      el("h2", "Models"),
      all.length > 0 ? el("ul.models", all) : el("p.remark", "None yet. Each file that you train on becomes one."),
    ),
  );

  // A check takes the server some work, so only the rows in sight are checked, one at a time.
  let checks = Promise.resolve();
  const inSight = new IntersectionObserver((entries) => {
    for (const { target: row } of entries.filter((entry) => entry.isIntersecting)) {
      inSight.unobserve(row);
      checks = checks.then(async () => {
        const model = rows.get(row);
        if (row.isConnected) fill(row, modelLine(model, await healthOf(model.name)));
      });
    }
  });
  for (const row of rows.keys()) inSight.observe(row);
}

function modelLine(model, { state = "checking", summary = "" }) {
  const href = `#/model/${encodeURIComponent(model.name)}`;
  return line(href, model.name, described(model), summary, state);
}

function line(href, name, remark, summary, state) {
  const title = el("span", el("strong", name), el("span.remark", remark));
  return el("a", { href }, title, el("span.remark", summary), badge(state));
}
