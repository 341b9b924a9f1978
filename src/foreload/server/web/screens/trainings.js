// The trainings that are under way, and those that failed and have not been tried again.

import { get, pause } from "../shell/api.js";
import { ago, badge, el, fill, section, table } from "../shell/elements.js";
import { inPageWords } from "../shell/wording.js";

const POLL_MILLISECONDS = 2000;

export const isOpen = ({ state }) => state === "queued" || state === "running";
export const taskOf = ({ state, task }) => (state === "queued" ? "Waiting for another training" : task || "Starting");

/** An element that follows them until `signal` aborts, and is empty if there are none. */
export function trainings(signal, onEnded = () => {}) {
  const whole = el("div");
  async function follow() {
    let [shown, running] = ["", 0];
    do {
      const jobs = await get("api/jobs");
      const state = JSON.stringify(jobs.map((job) => [job.id, job.state, job.task]));
      if (state !== shown) fill(whole, trainingList(jobs));
      if (jobs.filter(isOpen).length < running) onEnded();
      [shown, running] = [state, jobs.filter(isOpen).length];
      if (running > 0) await pause(POLL_MILLISECONDS);
    } while (running > 0 && !signal.aborted);
  }
  follow().catch(() => fill(whole));
  return whole;
}

export function trainingList(all) {
  const latest = new Map(all.map((job) => [job.model, job]));
  const jobs = [...latest.values()].filter((job) => isOpen(job) || job.state === "failed").reverse();
  const row = (job) => [
    el("a", { href: `#/job/${job.id}` }, job.model),
    isOpen(job) ? badge("running", "Training") : badge("alarm", "Failed"),
    ago(job.submitted),
    isOpen(job) ? taskOf(job) : inPageWords(job.error),
  ];
  const columns = ["Model", "State", "Started", { title: "", wraps: true }];
  return jobs.length > 0 && section("Trainings", table(columns, jobs.map(row), { label: "Trainings", stacked: true }));
}
