// The lasting steps that Foreload has judged, and overruling one.

import { get } from "../shell/api.js";
import { dialog, el, fill, section, table } from "../shell/elements.js";
import { button, field, fields, form } from "../shell/forms.js";
import { moment, number } from "../shell/wording.js";
import { TIME, addEvent } from "./events.js";

const VERDICTS = {
  ordinary: ["It is ordinary load", "Earlier readings stay at their own level, and the model learns from both."],
  passing: ["It will pass", "The forecast keeps the new level until the time that you give, and then goes back."],
  faulty: ["The readings are wrong", "They are ignored, and the forecast goes back to the earlier level."],
};

function size({ factor, offset, unit }) {
  const added = offset !== 0 && `${number(Math.abs(offset), unit)} ${offset > 0 ? "higher" : "lower"}`;
  return [factor !== 1 && `${number(factor)} times what it was`, added].filter(Boolean).join(", and ");
}

function overrule(place, step) {
  const [values, rest] = [{ verdict: "ordinary" }, el("div")];
  function showRest() {
    const end = values.verdict !== "ordinary" && { end: { label: "Until", ...TIME, required: true } };
    fill(
      rest,
      el("p.remark", VERDICTS[values.verdict][1]),
      fields({ ...end, note: { label: "Note", wide: true, maxLength: 500 } }, values),
    );
  }
  function save() {
    const { verdict, end, note = "" } = values;
    const undone = step.factor === 1 ? { action: "add", value: step.offset } : { action: "scale", value: step.factor };
    const event = { ordinary: { action: "no-step" }, passing: { ...undone, end }, faulty: { action: "ignore", end } }[
      verdict
    ];
    return addEvent(place, { ...event, start: step.start, series: step.series, note });
  }
  showRest();
  const choices = Object.entries(VERDICTS).map(([verdict, [text]]) => [verdict, text]);
  const choice = el(
    "div.fields",
    field("verdict", { label: "What it really is", choices, wide: true }, values, showRest),
  );
  const judged = el("p", `Since ${moment(step.start)} the load is taken to be ${size(step)}.`);
  dialog("Overrule the step", judged, form({ submit: "Overrule it", action: save, writes: true }, choice, rest));
}

export async function stepsSection(place) {
  const { rows } = await get(`${place.path}/steps`, { series: place.series });
  const row = (step) => [
    moment(step.start),
    `${step.kind === "return" ? "A return to an earlier level" : "A lasting step"}: ${size(step)}`,
    el(
      "div.actions",
      button("Overrule", () => overrule(place, step), { style: "small", writes: true }),
    ),
  ];
  return section(
    "Judged steps",
    el(
      "p.remark",
      rows.length > 0
        ? "Earlier readings are moved to the level after each, before the model learns from them."
        : "No lasting step has been found in the readings.",
    ),
    rows.length > 0 &&
      table(["Since", { title: "Verdict", wraps: true }, ""], rows.toReversed().map(row), {
        label: "Steps",
        stacked: true,
      }),
  );
}
