// Alarms as a list, and acknowledging them.

import { modelPath, send } from "../shell/api.js";
import { ago, badge, dialog, el, notify } from "../shell/elements.js";
import { button, field, forget, form, remembered } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { counted, inPageWords } from "../shell/wording.js";

export const MOST_AT_ONCE = 1000; // As the server takes and gives them.

const CAUSES = {
  late: "Readings are late",
  stale: "No new forecast",
  faulty: "Faulty meter",
  event: "Event under way",
  step: "Step in the load",
  unusual: "Unusual load",
  leak: "Possible leak",
  bias: "Biased forecasts",
  error: "Errors have grown",
  naive: "Worse than naive",
  coverage: "Ranges too narrow",
  drift: "Driver has drifted",
  weather: "Weather is missing",
  "peak-warning": "Limit at risk",
  "tank-warning": "Tank at risk",
  "old-prices": "Prices overdue",
  "run-failed": "Run failed",
  "feed-failed": "Feed failed",
  "series-failed": "Forecast failed",
  "check-failed": "Check failed",
};

export const causeOf = (code) => CAUSES[code] ?? code[0].toUpperCase() + code.slice(1).replaceAll("-", " ");

// An alarm of a run names its series, for a mail. Here that name stands above it.
const textOf = ({ series, message }) =>
  inPageWords(message.startsWith(`${series}: `) ? message.slice(series.length + 2) : message);

const nameOf = ({ model, series }) => (series ? `${model} / ${series}` : model);

/** A link to a series, or to a model if `series` is null. */
export const subjectLink = ({ model, series }, tab = "") =>
  el(
    "span.subject",
    el("a", { href: modelLink(model, tab, { series }) }, model, series && [el("span", " / "), series]),
  );

/** `onChange` is called after one has been acknowledged or reopened. */
export function alarmList(alarms, onChange, { named = true } = {}) {
  return el(
    "ul.alarms",
    alarms.map((alarm) => alarmLine(alarm, onChange, named)),
  );
}

function alarmLine(alarm, onChange, named) {
  const { model, key, code, since, acknowledged, acknowledged_by, remark } = alarm;
  async function reopen() {
    await send("DELETE", `${modelPath(model)}/acknowledgements/${key}`);
    await onChange();
  }
  const [text, action] = acknowledged ? ["Reopen", reopen] : ["Acknowledge", () => acknowledge([alarm], onChange)];
  const ariaLabel = `${text}: ${causeOf(code)}, ${nameOf(alarm)}`;
  return el(
    "li",
    el(
      "div.head",
      badge(acknowledged ? "plain" : "alarm", causeOf(code)),
      named && subjectLink(alarm, "delivery" in alarm.fields ? "data" : ""),
      el("span.remark", "began ", ago(since)),
    ),
    el("p", textOf(alarm)),
    acknowledged &&
      el("p.seen", `Acknowledged by ${acknowledged_by} `, ago(acknowledged), remark && [": ", el("q", remark)]),
    button(text, action, { style: "small", writes: true, ariaLabel }),
  );
}

/** Ask for a remark, and acknowledge these alarms with it. */
export function acknowledge(alarms, onChange) {
  const [first] = alarms;
  const draft = `remark:${first.model}:${first.key}:${alarms.length}`;
  const values = remembered(draft);
  async function action() {
    let count = 0;
    for (const [model, own] of Map.groupBy(alarms, (alarm) => alarm.model)) {
      for (let at = 0; at < own.length; at += MOST_AT_ONCE) {
        const keys = own.slice(at, at + MOST_AT_ONCE).map(({ key }) => key);
        count += (await send("POST", `${modelPath(model)}/acknowledgements`, { keys, remark: values.remark ?? "" }))
          .count;
      }
    }
    forget(draft);
    box.close();
    notify(count > 0 ? `${counted(count, "alarm")} acknowledged.` : "It had ended, or was acknowledged already.");
    await onChange();
    document.querySelector("main").focus({ preventScroll: true });
  }
  const spec = {
    label: "Remark",
    remark: "What is known, or being done. It is kept with your name.",
    wide: true,
    maxLength: 1000,
  };
  const box = dialog(
    alarms.length > 1 ? `Acknowledge ${counted(alarms.length, "alarm")}` : `${causeOf(first.code)}: ${nameOf(first)}`,
    alarms.length === 1 && el("p", textOf(first)),
    form({ submit: "Acknowledge", action }, el("div.fields", field("remark", spec, values))),
  );
}
