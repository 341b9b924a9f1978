// Every model, a place to drop a file for a new one, and the deleted ones.

import { get, serverStatus } from "../shell/api.js";
import { ago, badge, el, empty, fill, heading, notify, section, table } from "../shell/elements.js";
import { button, filePicker } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { writing } from "../shell/session.js";
import { deletedTable, deleteModel } from "./deleted.js";
import { trainings } from "./trainings.js";
import { beginWith } from "./upload.js";

const KINDS = { forecaster: "Forecast", table: "Table model" };

export async function modelsView(view, { signal }) {
  const [lists, { max_upload }] = [el("div"), await serverStatus()];
  async function drawLists() {
    const [models, deleted] = await Promise.all([get("api/models"), get("api/deleted")]);
    const listed = models.length > 0
      ? table(["Model", "Kind", "Changed", ""], models.map(row), { label: "Models", stacked: true })
      : empty("No models yet", "Each file that you train on becomes one.");
    fill(lists, el("section", listed), deleted.length > 0 && section("Deleted", deletedTable(deleted)));
  }
  const drop = filePicker(
    ".drop",
    beginWith,
    el("strong", "Drop a file of readings here for a new model"),
    el("span.remark", `CSV, Excel or Parquet, up to ${max_upload} MB`),
    el("span.button.primary", "Choose a file"),
  );
  await drawLists();
  const title = heading("Models", "Bring the file that your meter system exported, just as it is.");
  fill(view, title, writing(drop), trainings(signal, drawLists), lists);
}

function row({ name, kind, changed }) {
  if (!kind) {
    const remove = button("Delete", () => deleteModel(name), { style: "small.danger", writes: true });
    return [name, badge("alarm", "Unreadable file"), ago(changed), el("div.actions", remove)];
  }
  const link = (tab, text) => el("a.button.small", { href: modelLink(name, tab), ariaLabel: `${text}: ${name}` }, text);
  const links = el("div.actions", kind === "forecaster" && link("data", "Add data"), link("settings", "Settings"));
  return [el("a", { href: modelLink(name) }, name), KINDS[kind], ago(changed), links];
}

// A file dropped beside the mark would otherwise replace the page.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.target.type === "file") return;
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    const [file] = event.dataTransfer.files;
    if (kind === "drop" && file && document.querySelector(".drop :enabled")) {
      beginWith(file).catch(({ message }) => notify(message, { failed: true }));
    }
  });
}
