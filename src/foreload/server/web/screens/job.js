// Step 2: watch the training.

import { get, request } from "../shell/api.js";
import { el, fill, heading, warning } from "../shell/elements.js";
import { hasDraft, steps } from "./upload.js";

const POLL_MILLISECONDS = 400;

export async function jobView(view, { subject: id }) {
  const path = `api/jobs/${encodeURIComponent(id)}`;
  let job = await get(path);
  const [task, bar] = [el("h2", { role: "status" }), el("progress")];
  const stop = el("button", { onclick: () => request(path, { method: "DELETE" }) }, "Stop");
  const title = heading(`Training ${job.model}`, "You may leave this page; the training goes on.");
  fill(view, steps(2), title, el("section", task, bar, stop));
  while (job.state === "queued" || job.state === "running") {
    task.textContent = job.state === "queued" ? "Waiting for another training" : job.task || "Starting";
    if (job.share_done > 0 && job.share_done < 1) bar.value = job.share_done;
    else bar.removeAttribute("value");
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    job = await get(path);
    if (!view.isConnected) return;
  }
  if (job.state === "done") return location.replace(`#/model/${encodeURIComponent(job.model)}`);
  const back = hasDraft() && el("a.button.primary", { href: "#/new" }, "Change the choices");
  fill(
    view,
    steps(2),
    heading(`${job.model} was not trained`),
    warning(job.error ?? "The training was stopped."),
    el("div.actions", back, el("a.button", { href: "#/models" }, "All models")),
  );
}
