// Step 3: a model's health, report and downloads.

import { get, modelPath, post, request, save } from "./api.js";
import { badge, bullets, counted, el, filePicker, fill, heading, warning } from "./elements.js";
import { inPageWords } from "./options.js";

const MOST_LINES = 8;
const KINDS = { forecaster: "Forecast", table: "Table model" };

/** A model's state, a line on it, and the alarms and notes behind that. */
export async function healthOf(name) {
  try {
    const { alarms, notes, rows } = await get(`${modelPath(name)}/health`);
    const named = rows.length > 1;
    const lines = [...alarms, ...notes].map(
      ({ subject, message }) => (named ? `${subject}: ` : "") + inPageWords(message),
    );
    const scored = rows.some(({ mae }) => mae !== null);
    if (rows.length > 0 && alarms.length === 0) {
      const summary = scored ? "Readings are on time, and errors are as expected." : "Readings are on time.";
      return { state: "ok", summary, lines };
    }
    return { state: alarms.length > 0 ? "alarm" : "unchecked", summary: lines[0], lines: lines.slice(1) };
  } catch (error) {
    return { state: "unchecked", summary: error.message };
  }
}

export async function modelView(view, name, news = "") {
  const model = (await get("api/models")).find((listed) => listed.name === name);
  if (!model) throw new Error(`There is no model named “${name}”.`);
  const path = modelPath(name);
  const [health, report] = [el("section"), el("div", el("progress"))];
  const message = el("div", news);

  // Runs an action with the buttons held, and shows why it failed.
  const guarded = (action) => async (argument) => {
    actions.ariaBusy = "true";
    fill(message, el("progress"));
    try {
      fill(message, await action(argument));
    } catch (error) {
      fill(message, warning(inPageWords(error.message)));
    }
    actions.ariaBusy = "false";
  };
  const download = (route, fileName) =>
    guarded(async () => save(await (await request(`${path}/${route}`)).blob(), fileName));

  async function addReadings(file) {
    const receipt = await (await post(`${path}/readings/upload`, { file })).json();
    const count = Object.values(receipt.stored).reduce((sum, part) => sum + part, 0);
    const outcome = receipt.issued ? "A new forecast is below." : `No new forecast: ${receipt.problem}`;
    const failures = [
      ...Object.entries(receipt.refused).map(([series, why]) => `Not stored for ${series}: ${why}`),
      ...Object.entries(receipt.failures).map(([series, why]) => `No forecast for ${series}: ${why}`),
    ];
    const tone = receipt.issued && failures.length === 0 ? "p.done" : "p.warning";
    const lines = [`Stored ${counted(count, "reading")}. ${outcome}`, ...receipt.notes, ...failures];
    const text = inPageWords(lines.join("\n"));
    await modelView(view, name, el(tone, { role: "status" }, text));
  }

  async function predict(file) {
    const response = await post(`${path}/predictions/upload?format=csv`, { file });
    save(await response.blob(), `${name}-predictions.csv`);
    const notes = JSON.parse(response.headers.get("Foreload-Notes"));
    return el("p.done", { role: "status" }, ["The predictions are in your downloads.", ...notes].join("\n"));
  }

  const csv = download("forecast?format=csv", `${name}-forecast.csv`);
  const actions = el(
    "div.actions",
    model.kind === "table"
      ? filePicker(".button.primary", guarded(predict), "Predict for a file")
      : [
          el("button.primary", { onclick: csv }, "Download CSV"),
          filePicker(".button", guarded(addReadings), "Add new readings"),
        ],
    el("button", { onclick: download("report", `${name}-report.html`) }, "Save the report"),
  );
  fill(view, heading(name, described(model)), actions, message, health, report);

  const showHealth = ({ state, summary, lines = [] }) => {
    const more = lines.length > MOST_LINES ? [`And ${lines.length - MOST_LINES} more.`] : [];
    const title = el("div.titled", el("h2", "Health"), badge(state));
    fill(health, title, summary && el("p", summary), bullets([...lines.slice(0, MOST_LINES), ...more]));
  };
  showHealth({ state: "checking" });
  healthOf(name).then(showHealth);
  try {
    fill(report, framed(await (await request(`${path}/report`)).text()));
  } catch (error) {
    fill(report, warning(error.message));
  }
}

export function described({ kind, changed }) {
  const time = new Date(changed).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return `${KINDS[kind] ?? "Unreadable file"} · changed ${time}`;
}

/** The report in a sandbox that grows to its height. */
function framed(html) {
  const frame = el("iframe", { title: "Report", src: "static/frame.html" });
  frame.addEventListener("load", () => frame.contentWindow.postMessage(html, "*"), { once: true });
  window.onmessage = ({ source, data }) => {
    if (source === frame.contentWindow) frame.style.height = `${Number(data) + 1}px`;
  };
  return frame;
}
