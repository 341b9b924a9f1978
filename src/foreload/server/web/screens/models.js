// Every model, and a place to drop a file for a new one.

import { get, serverStatus } from "../shell/api.js";
import { ago, badge, el, empty, fill, heading, table } from "../shell/elements.js";
import { filePicker } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { writing } from "../shell/session.js";
import { beginWith } from "./upload.js";

const KINDS = { forecaster: "Forecast", table: "Table model" };

export async function modelsView(view) {
  const [models, jobs, { max_upload }] = await Promise.all([get("api/models"), get("api/jobs"), serverStatus()]);
  const open = jobs.filter(({ state }) => state === "queued" || state === "running");
  const rows = [
    ...open.map(({ id, model }) => [el("a", { href: `#/job/${id}` }, model), badge("running", "Training"), ""]),
    ...models.map(({ name, kind, changed }) => [
      el("a", { href: modelLink(name) }, name),
      KINDS[kind] ?? "Unreadable file",
      ago(changed),
    ]),
  ];
  const drop = filePicker(
    ".drop",
    beginWith,
    el("strong", "Drop a file of readings here"),
    el("span.remark", `CSV, Excel or Parquet, up to ${max_upload} MB`),
    el("span.button.primary", "Choose a file"),
  );
  const list = rows.length > 0
    ? table(["Model", "Kind", "Changed"], rows, { label: "Models", stacked: true })
    : empty("No models yet", "Each file that you train on becomes one.");
  fill(view, heading("Models", "Bring the file that your meter system exported, just as it is."), writing(drop), el("section", list));
}

// A file dropped beside the mark would otherwise replace the page.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.target.type === "file") return;
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    const [file] = event.dataTransfer.files;
    if (kind === "drop" && file && document.querySelector(".drop :enabled")) beginWith(file);
  });
}
