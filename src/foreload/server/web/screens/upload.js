// Step 1: show how the dropped file was read, ask what is unresolved, and start the training.

import { get, modelPath, post } from "../shell/api.js";
import { bullets, el, fill, heading, svg, table, warning } from "../shell/elements.js";
import { counted, inPageWords } from "../shell/wording.js";
import { isOption, optionField } from "./options.js";

const FORMAT = ["ignore", "date_order", "decimal", "sheet", "encoding"];
const FORECAST = {
  shown: ["table", "name", "target", "horizon", "country", "unit", "timezone", "effort"],
  folded: [
    ...["weather", "known", "time", "series", "compare", "stamps", "cumulative", "step", "utc_offset"],
    ...["resample", "estimated", "sum", "where", "hold", "weather_options", ...FORMAT],
  ],
};
const TABLE = { shown: ["table", "name", "target", "effort"], folded: FORMAT };
const NOT_READING = ["name", "horizon", "effort", "known"];

let draft = null; // The file and the answers so far, kept in case the training fails.
export const hasDraft = () => draft !== null;

export function beginWith(file) {
  const stem = file.name.replace(/(\.\w{1,7})+$/, "").normalize();
  const words = stem.match(/[\p{L}\p{N}]+/gu) ?? ["model"];
  draft = { file, values: { name: words.join("-").slice(0, 50).replace(/-$/, "") } };
  location.hash = "#/new";
}

export async function uploadView(view) {
  if (!draft) return location.replace("#/models");
  const { file, values } = draft;
  const reading = el("div", el("section", el("h2", "Reading the file…"), el("progress")));
  const [shown, folded, trouble] = [el("div.fields"), el("div.fields"), el("div")];
  const more = el("details", el("summary", "More about the file"), folded);
  const start = el("button.primary", { disabled: true, onclick: train }, "Looks right: train");
  let [columns, latest] = [[], 0];
  fill(
    view,
    steps(1),
    heading(file.name, "Check that the file was understood, then train a model on it."),
    reading,
    el("section", el("h2", "Your choices"), shown, more),
    trouble,
    el("div.actions", start, el("a.button", { href: "#/models" }, "Cancel")),
  );

  function fields(leftOut) {
    const kind = values.table ? TABLE : FORECAST;
    const names = [...kind.shown, ...kind.folded].filter((name) => !leftOut.includes(name));
    return { file, ...Object.fromEntries(names.map((name) => [name, values[name]])) };
  }

  function drawFields() {
    const kind = values.table ? TABLE : FORECAST;
    const drawn = (names) => names.map((name) => optionField(name, values, columns, changed));
    fill(shown, drawn(kind.shown));
    fill(folded, drawn(kind.folded));
  }

  function changed(name) {
    if (name === "table") drawFields();
    if (!NOT_READING.includes(name)) inspect();
  }

  function settle(answers) {
    Object.assign(values, answers);
    drawFields();
    inspect();
  }

  async function inspect() {
    const turn = ++latest;
    [start.disabled, reading.ariaBusy] = [true, "true"];
    const found = await post("api/inspect", fields(NOT_READING)).then(
      (response) => response.json(),
      (error) => ({ unresolved: error.message, suggested: {}, columns: [], first_rows: [] }),
    );
    if (turn !== latest) return;
    if (found.columns.some((name) => !columns.includes(name))) {
      columns = found.columns;
      drawFields();
    }
    if (values.table && !found.unresolved && !columns.includes(values.target)) {
      found.unresolved = "Which column should the model learn to predict?";
      found.suggested = { target: columns.at(-1) };
    }
    const firstRows = found.first_rows.length > 0 && table(found.columns, found.first_rows);
    if (found.unresolved) {
      const beginning = firstRows && el("section", el("h2", "The file begins"), firstRows);
      fill(reading, question(found, columns, settle), beginning);
      more.open ||= Object.keys(found.suggested).length === 0;
    } else {
      fill(reading, el("section", el("h2", "How it was read"), understood(found, firstRows)));
    }
    [start.disabled, reading.ariaBusy] = [Boolean(found.unresolved), "false"];
  }

  async function train({ overwrite }) {
    start.disabled = true;
    try {
      if (!/^[^./][^/]*$/.test(values.name)) throw new Error("Give the model a name of letters and digits.");
      if (!overwrite && (await get("api/models")).some(({ name }) => name === values.name)) {
        const replace = el("button", { onclick: () => train({ overwrite: true }) }, "Replace it");
        const taken = `There is already a model named “${values.name}”. Choose another name, or replace it and lose the readings that it holds.`;
        return fill(trouble, warning(taken), el("div.actions", replace));
      }
      const path = `${modelPath(values.name)}/${values.table ? "learn" : "train"}`;
      const job = await (await post(path, { ...fields(["name", "table"]), overwrite })).json();
      location.hash = `#/job/${job.id}`;
    } catch (error) {
      fill(trouble, warning(error.message));
    } finally {
      start.disabled = false;
    }
  }

  drawFields();
  await inspect();
}

/** What is unresolved, with the reader's best guesses filled in but not yet taken. */
function question({ unresolved, suggested }, columns, settle) {
  const guesses = Object.entries(suggested).filter(([name]) => isOption(name));
  const answers = Object.fromEntries(guesses.map(([name, guess]) => [name, guess ?? ""]));
  const asked = guesses.length > 0 && [
    el("div.fields", Object.keys(answers).map((name) => optionField(name, answers, columns))),
    el("button.primary", { onclick: () => settle(answers) }, "Use these answers"),
  ];
  const title = asked ? "Your answer is needed" : "The file cannot be read like this";
  return el("section.question", el("h2", title), el("p", inPageWords(unresolved)), asked);
}

function understood({ series, notes, repairs, outline: points }, firstRows) {
  const remarks = bullets(notes.map(inPageWords));
  if (series.length === 0) return [firstRows, remarks];
  const [first] = series;
  const total = (key) => series.reduce((sum, one) => sum + one[key], 0);
  const moment = (time) => time?.slice(0, 16).replace("T", " ");
  const meters = series.length > 1 ? `${series.length} series` : first.name;
  const facts = [
    ["Load", meters, first.unit ? `in ${first.unit}` : "no unit given"],
    ["From", first.first_start?.slice(0, 10), `to ${moment(first.last_start)}`],
    ["A reading every", duration(first.step_minutes), first.timezone ?? "no time zone"],
    [
      "Readings",
      (total("intervals") - total("missing")).toLocaleString("en"),
      `${total("missing").toLocaleString("en")} missing, ${counted(repairs, "fault")} found`,
    ],
  ];
  const tile = ([label, value, remark]) => el("div", el("dt", label), el("dd.value", value), el("dd", remark));
  return [
    el("dl.tiles.facts", facts.map(tile)),
    outline(points),
    first.drivers.length > 0 && el("p", `Also learns from ${first.drivers.join(", ")}.`),
    remarks,
    firstRows && el("details", el("summary", "The first rows"), firstRows),
  ];
}

function duration(minutes) {
  if (minutes >= 28 * 1440) return counted(Math.round(minutes / (30.4 * 1440)), "month");
  if (minutes % 1440 === 0) return counted(minutes / 1440, "day");
  return minutes % 60 === 0 ? counted(minutes / 60, "hour") : counted(minutes, "minute");
}

export function steps(reached) {
  const names = ["1. Check", "2. Train", "3. Result"];
  return el("ol.steps", names.map((name, at) => el(at < reached ? "li.reached" : "li", name)));
}

/** A line through the values, broken where they are null. */
function outline(values) {
  const present = values.filter((value) => value !== null);
  const low = Math.min(...present);
  const span = Math.max(...present) - low || 1;
  const strokes = values.map((value, at) => {
    const pen = (values[at - 1] ?? null) === null ? "M" : "L";
    return value === null ? "" : `${pen}${at} ${97 - (94 * (value - low)) / span}`;
  });
  const box = { viewBox: `0 0 ${Math.max(values.length - 1, 1)} 100`, preserveAspectRatio: "none" };
  const named = { role: "img", "aria-label": "The readings from first to last" };
  return svg("svg.outline", { ...box, ...named }, svg("path", { d: strokes.join("") }));
}
