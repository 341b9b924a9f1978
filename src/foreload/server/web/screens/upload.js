// Step 1: show how the dropped file was read, ask what is unresolved, and start the training.

import { get, modelPath, post } from "../shell/api.js";
import { draftOf } from "../shell/drafts.js";
import { dialog, el, fill, heading, notify, section, waiting } from "../shell/elements.js";
import { button, form } from "../shell/forms.js";
import { inPageWords } from "../shell/wording.js";
import { fileSlot } from "./file-slot.js";
import { FORMAT, PLACE, ROUTINE, isOption, optionField, suggestion } from "./options.js";
import { firstRows, understood } from "./reading.js";

const FORECAST = {
  main: ["table", "name", "target", "country", "unit", "timezone", "effort"],
  routine: [...ROUTINE, ...PLACE],
  more: [
    ...["known", "time", "series", "compare", "stamps", "cumulative", "step", "utc_offset"],
    ...["resample", "estimated", "sum", "where", "hold", "weather_options", "ignore", ...FORMAT],
  ],
};
const TABLE = { main: ["table", "name", "target", "effort"], routine: [], more: ["ignore", ...FORMAT] };
const NOT_CHECKED = ["name", "effort", "known", "issue_at", "every", "latency", ...PLACE];
const WEATHER = { label: "Weather file", remark: "If the weather is in a second file." };

export const newModel = () => draftOf("new");

export async function beginWith(file) {
  await (await newModel()).clear();
  const draft = await newModel();
  await draft.keep("file", file);
  const words = file.name.replace(/(\.\w{1,7})+$/, "").normalize().match(/[\p{L}\p{N}]+/gu) ?? ["model"];
  draft.values.name = words.join("-").slice(0, 50).replace(/-$/, "");
  location.hash = "#/new";
}

export function steps(reached) {
  const names = ["1. Check", "2. Train", "3. Result"];
  return el("ol.steps", names.map((name, at) => el(at < reached ? "li.reached" : "li", name)));
}

export async function uploadView(view, { signal }) {
  const draft = await newModel();
  const { files, values } = draft;
  if (!files.file) return location.replace("#/models");
  const reading = el("div", section("Reading the file…", waiting()));
  const groups = Object.fromEntries(Object.keys(FORECAST).map((group) => [group, el("div.fields")]));
  const weather = el("div");
  const overTime = el("div", weather, el("h3", "Routine and location"), groups.routine);
  const more = el("details", el("summary", "More about the file"), groups.more);
  const cancel = button("Cancel", () => draft.clear().then(() => (location.hash = "#/models")));
  const controls = { submit: "Looks right: train", action: train, writes: true, beside: [cancel] };
  const choices = section("Your choices", form(controls, groups.main, overTime, more));
  let [columns, latest, asked] = [[], {}, null];

  function fields(leftOut) {
    const names = Object.values(values.table ? TABLE : FORECAST).flat().filter((name) => !leftOut.includes(name));
    const given = Object.fromEntries(names.map((name) => [name, values[name]]));
    return { ...given, file: files.file, weather: values.table ? undefined : files.weather };
  }

  function drawFields() {
    const focused = choices.contains(document.activeElement) && document.activeElement.name;
    for (const [group, names] of Object.entries(values.table ? TABLE : FORECAST)) {
      fill(groups[group], names.map((name) => optionField(name, values, columns, changed)));
    }
    fill(weather, fileSlot(draft, "weather", WEATHER, check));
    overTime.hidden = Boolean(values.table);
    if (focused) choices.querySelector(`[name=${focused}]`)?.focus();
  }

  function changed(name) {
    if (name === "table") drawFields();
    check();
  }

  function settle(answers) {
    Object.assign(values, answers);
    drawFields();
    check();
  }

  /** What the server finds with the present choices. It is asked only when those have changed. */
  function check() {
    const sent = fields(NOT_CHECKED);
    const key = JSON.stringify({ ...sent, weather: sent.weather && [sent.weather.name, sent.weather.lastModified] });
    if (key !== latest.key) {
      reading.ariaBusy = "true";
      const found = inspect(sent).then((found) => (latest.key === key && !signal.aborted && show(found), found));
      latest = { key, found };
    }
    return latest.found;
  }

  function show(found) {
    reading.ariaBusy = null;
    if (found.isPassing) latest = {};
    if (found.columns.some((name) => !columns.includes(name))) {
      columns = found.columns;
      drawFields();
    }
    if (found.unresolved && found.unresolved === asked) return; // An answer may be half typed.
    asked = found.unresolved;
    if (!asked) return fill(reading, section("How it was read", understood(found), suggestion(found.routine, settle)));
    const beginning = found.upload !== "weather" && firstRows(found);
    fill(reading, question(found), beginning && section("The file begins", beginning));
  }

  function question({ unresolved, suggested: guessed, messages, upload }) {
    const codes = messages.map(({ code }) => code);
    const box = (title, text, ...rest) => el("section.question", { tabIndex: -1 }, el("h2", title), el("p", inPageWords(text)), rest);
    if (upload === "weather") {
      const remove = button("Remove the weather file", () => draft.keep("weather", null).then(() => settle({})));
      const why = codes.includes("no-time") ? "None of its columns holds dates or times." : unresolved;
      return box(`The weather file ${files.weather.name} cannot be used like this`, why, answering(guessed), remove);
    }
    if (codes.includes("no-time") && !values.time) {
      const learn = button("Learn to predict a column", () => settle({ table: "true" }), { style: "primary" });
      const text = "A forecast needs dates or times. If a column does hold them, name it under “More about the file”.";
      return box("This is a table without times", `${text} Otherwise a model can learn one column from the others.`, learn);
    }
    if (codes.includes("short-history")) return box("The file is too short", unresolved);
    const asking = answering(guessed);
    more.open ||= !asking;
    return box(asking ? "Your answer is needed" : "The file cannot be read like this", unresolved, asking);
  }

  /** Fields with the reader's guesses, or with what was typed in their place. None is taken yet. */
  function answering(guessed) {
    const names = Object.keys(guessed).filter(isOption);
    if (names.length === 0) return false;
    const shown = Object.fromEntries(names.map((name) => [name, values.typed?.[name] ?? guessed[name] ?? ""]));
    const answers = new Proxy(shown, {
      set(_, name, value) {
        shown[name] = value;
        values.typed = { ...values.typed, [name]: value };
        return true;
      },
    });
    const use = () => settle({ ...shown, typed: {} });
    const controls = names.map((name) => optionField(name, answers, columns));
    return form({ submit: "Use these answers", action: use }, el("div.fields", controls));
  }

  async function train() {
    const { unresolved } = await check();
    signal.throwIfAborted();
    if (unresolved) {
      notify("Settle what is said about the file first.");
      return reading.querySelector(".question")?.focus();
    }
    const { name } = values;
    if (!/^[^./][^/]*$/.test(name)) throw new Error("Give the model a name of letters and digits.");
    const sent = fields(["name", "table"]);
    const start = async (overwrite) => {
      const job = await (await post(`${modelPath(name)}/${values.table ? "learn" : "train"}`, { ...sent, overwrite })).json();
      Object.assign(values, { job: job.id, replacing: overwrite });
      location.hash = `#/job/${job.id}`;
    };
    if (!(await get("api/models")).some((model) => model.name === name)) return start(false);
    const text = "It stays in use until the new one is ready. After that it is among the deleted models, and can be restored.";
    const keep = button("Choose another name", () => box.close());
    const box = dialog(`Replace “${name}”?`, form({ submit: "Replace it", action: () => start(true), beside: [keep] }, el("p", text)));
    return keep.focus();
  }

  const title = heading(files.file.name, "Check that the file was understood, then train a model on it.");
  fill(view, steps(1), title, el("div.columns", reading, choices));
  drawFields();
  check();
}

/** The server's findings. A refused request is shown in the same way. */
async function inspect(sent) {
  try {
    const found = await (await post("api/inspect", sent, { repeatable: true })).json();
    if (!sent.table || found.unresolved || found.columns.includes(sent.target)) return found;
    const unresolved = "Which column should the model learn to predict?";
    return { ...found, unresolved, suggested: { target: found.columns.at(-1) } };
  } catch ({ message, status }) {
    const isPassing = status === 429 || status >= 500;
    return { unresolved: message, suggested: {}, messages: [], columns: [], first_rows: [], isPassing };
  }
}
