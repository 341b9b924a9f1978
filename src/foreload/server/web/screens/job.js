// Step 2: watch the training.

import { get, pause, send } from "../shell/api.js";
import { el, fill, heading, notify, warning } from "../shell/elements.js";
import { button } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { counted } from "../shell/wording.js";
import { isOpen, taskOf } from "./trainings.js";
import { newModel, steps } from "./upload.js";

const POLL_MILLISECONDS = 400;
const FORGOTTEN = "The server has been restarted, which stops a training. If the model is not listed, train it again.";

export async function jobView(view, { subject: id, signal }) {
  const path = `api/jobs/${encodeURIComponent(id)}`;
  const draft = await newModel();
  const isOwn = draft.values.job === id;
  const asked = () => get(path).catch((error) => (error.status === 404 ? { error: FORGOTTEN } : Promise.reject(error)));
  let job = await asked();
  if (isOpen(job)) {
    const [task, bar] = [el("p", { role: "status" }), el("progress", { ariaLabel: "Progress" })];
    const stop = button("Stop", () => send("DELETE", path), { writes: true });
    const title = heading(`Training ${job.model}`, "You may leave this page; the training goes on.");
    fill(view, steps(2), title, el("section", task, bar, stop));
    while (isOpen(job)) {
      task.textContent = taskOf(job);
      if (job.share_done > 0 && job.share_done < 1) bar.value = job.share_done;
      else bar.removeAttribute("value");
      await pause(POLL_MILLISECONDS);
      signal.throwIfAborted();
      job = await asked();
    }
  }
  if (job.state !== "done") {
    const back = isOwn && el("a.button.primary", { href: "#/new" }, "Change the choices");
    return fill(
      view,
      steps(2),
      heading(job.model ? `${job.model} was not trained` : "This training is no longer known"),
      warning(job.error ?? "The training was stopped."),
      el("div.actions", back, el("a.button", { href: "#/models" }, "All models")),
    );
  }
  const failed = Object.keys(job.failures).length;
  if (failed > 0) notify(`${counted(failed, "series", "series")} got no forecast. The report says why.`, { failed: true });
  if (isOwn && draft.values.replacing) notify(`The earlier “${job.model}” can be restored under Settings.`);
  if (isOwn) await draft.clear();
  return location.replace(modelLink(job.model));
}
