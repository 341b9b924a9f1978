// New readings and weather for a model: what they would change, then storing them in one step.

import { get, post } from "../shell/api.js";
import { draftOf } from "../shell/drafts.js";
import { bullets, done, el, fill, section, table, tiles, waiting, warning } from "../shell/elements.js";
import { button, field, form } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { writing } from "../shell/session.js";
import { counted, inPageWords, moment, number } from "../shell/wording.js";
import { deliveriesOf } from "./deliveries.js";
import { fileSlot } from "./file-slot.js";
import { FORMAT, optionField } from "./options.js";

const SLOTS = {
  file: { label: "Readings", remark: "With the columns that the model was trained on." },
  weather: { label: "Weather", remark: "If it comes in a file of its own." },
};
const LAYOUT = ["time", ...FORMAT];
const FORECAST = { label: "Then issue a forecast", type: "checkbox", wide: true };
const LINES_IN_SIGHT = 5;
const FAR_FACTOR = 10;

export async function dataView(view, place) {
  const [adding, advice, deliveries] = [el("div"), el("div"), el("div", waiting())];
  const list = () => deliveriesOf(place, list).then((listed) => fill(deliveries, listed));
  async function begin(receipt) {
    fill(advice);
    const ended = (given) => Promise.all([begin(given), list()]);
    fill(adding, receipt && receiptOf(receipt, advice), await addition(place, ended));
    if (receipt?.readings.added > 0) fill(advice, await routineAdvice(place));
  }
  fill(view, adding, deliveries);
  await Promise.all([begin(), list()]);
}

async function addition({ model, path, signal }, onStored) {
  const draft = await draftOf(`data:${model}`);
  const { files, values } = draft;
  values.forecast ??= true;
  const [slots, shown] = [el("div.slots"), el("div", { ariaLive: "polite" })];
  const sent = () => ({ ...files, ...Object.fromEntries(LAYOUT.map((name) => [name, values[name]])) });
  let previewed = null;

  function preview() {
    const chosen = Object.keys(files).length > 0;
    ending.hidden = !chosen;
    fill(shown, chosen && waiting("Reading the files"));
    const asked = chosen && post(`${path}/readings/preview`, sent(), { repeatable: true }).then((answer) => answer.json());
    previewed = asked;
    const show = (draw) => (outcome) => asked === previewed && !signal.aborted && fill(shown, draw(outcome));
    if (asked) asked.then(show(previewOf), show(refusalOf));
  }

  function refusalOf({ message, code, fields: facts }) {
    const name = facts?.upload === "weather" || !files.file ? "weather" : "file";
    const remove = async () => {
      await draft.keep(name, null);
      drawSlots();
      preview();
    };
    const why = code === "no-time" ? "None of its columns holds dates or times." : message;
    return [warning(`${files[name].name} cannot be used. ${why}`), el("div.actions", button("Remove that file", remove))];
  }

  async function store() {
    try {
      // Sent twice, rows do no harm, but a second forecast would be issued.
      const { delivery, refused } = await previewed;
      if (!delivery && Object.keys(refused).length === 0) throw new Error("There is nothing new to store.");
      const receipt = await (await post(`${path}/readings/upload`, { ...sent(), forecast: values.forecast })).json();
      await draft.clear();
      await onStored(receipt);
    } catch (error) {
      if (error.code === "no-answer" || error.status === 429) preview();
      throw error;
    }
  }

  const drawSlots = () => fill(slots, Object.entries(SLOTS).map(([name, spec]) => writing(fileSlot(draft, name, spec, preview))));
  const layout = el("div.fields", LAYOUT.map((name) => optionField(name, values, [], preview)));
  const ending = form(
    { submit: "Store", action: store, writes: true },
    el("details", el("summary", "If the file is written differently this time"), layout),
    el("div.fields", field("forecast", FORECAST, values)),
  );
  drawSlots();
  preview();
  return section("Add readings and weather", slots, shown, ending);
}

function previewOf(found) {
  const { delivery, refused, revisions } = found;
  if (!delivery && Object.keys(refused).length === 0) {
    return [done("Nothing is new: the model already holds all of this."), remarks(found)];
  }
  const columns = ["Series", { title: "Time", wraps: true }, { title: "Stored", number: true }, { title: "New", number: true }];
  const rows = revisions.map(({ series, time, before, after }) => [series, moment(time), number(before), number(after)]);
  const largest = rows.length > 0 && [el("h3", "The largest revisions"), table(columns, rows, { label: "Revisions", stacked: true })];
  return [el("h3", "What would change"), changesOf(found), refusals(found), remarks(found), otherUnit(revisions), largest];
}

/** In a table, 8,511 beside 8.681 is easily missed. */
function otherUnit(revisions) {
  const isFar = ({ before, after }) => before * after > 0 && Math.max(after / before, before / after) >= FAR_FACTOR;
  const text = `These revisions differ from the stored values by a factor of ${FAR_FACTOR} or more. Check the file's unit.`;
  return revisions.length > 0 && revisions.every(isFar) && warning(text);
}

/** A model that expects readings at once raises an alarm after every export that comes hours later. */
async function routineAdvice({ model, path }) {
  const { in_force, suggested } = await get(`${path}/routine`);
  const isLate = suggested.observed && parseInt(in_force.latency) === 0 && parseInt(suggested.values.latency) > 0;
  const text = `${suggested.reason} The model expects them at once, and will report them as late.`;
  return isLate && el("div.suggestion", el("span", text), el("a.button.small", { href: modelLink(model, "settings") }, "Set the routine"));
}

function receiptOf(receipt, advice) {
  const { delivery, issued, problem, failures } = receipt;
  const failed = Object.entries(failures).filter(([series]) => !(series in receipt.refused));
  const whole = section(
    delivery ? `Receipt for delivery ${delivery}` : "Receipt",
    changesOf(receipt),
    issued && done("One new forecast is issued."),
    problem && warning(`No new forecast: ${problem}`),
    refusals(receipt),
    warnings(failed.map(([series, why]) => `No forecast for ${series}: ${why}`)),
    remarks(receipt),
    advice,
  );
  whole.classList.add("receipt");
  return whole;
}

function changesOf({ readings, weather }) {
  function tile(label, { series, added, revised, first, last }) {
    if (series === 0) return [label, "No change"];
    const counts = [added > 0 && `${number(added)} new`, revised > 0 && `${number(revised)} revised`];
    const several = series > 1 ? `, in ${counted(series, "series", "series")}` : "";
    return [label, counts.filter(Boolean).join(", "), `${moment(first)} to ${moment(last)}${several}`];
  }
  return tiles([tile("Readings", readings), tile("Weather values", weather)]);
}

function refusals({ refused, messages }) {
  const held = new Map(messages.filter(({ code }) => code === "delivery-held").map(({ fields }) => [fields.series, fields.reason]));
  const texts = Object.entries(refused).map(([series, why]) =>
    held.has(series)
      ? `The rows of ${series} are held aside, as ${held.get(series)}. They change nothing until they are confirmed among the deliveries.`
      : `The rows of ${series} are refused: ${why}`,
  );
  return warnings(texts);
}

/** Those on revisions are left out: the figures above them say the same. */
function remarks({ notes, messages }) {
  const kinds = new Map(messages.map(({ message, code, severity }) => [message, code === "revised" ? code : severity]));
  const plain = notes.filter((note) => (kinds.get(note) ?? "note") === "note");
  const doubts = notes.filter((note) => !plain.includes(note) && kinds.get(note) !== "revised");
  return [warnings(doubts), bullets(plain.slice(0, LINES_IN_SIGHT).map(inPageWords)), folded(plain.slice(LINES_IN_SIGHT))];
}

const warnings = (texts) =>
  texts.length > 0 && [warning(texts.slice(0, LINES_IN_SIGHT).join("\n")), folded(texts.slice(LINES_IN_SIGHT))];
const folded = (texts) =>
  texts.length > 0 && el("details", el("summary", `${number(texts.length)} more`), bullets(texts.map(inPageWords)));
