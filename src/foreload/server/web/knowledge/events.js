// Events: entering one, listing them, and taking one back.

import { get, send } from "../shell/api.js";
import { ago, dialog, el, empty, fill, notify, section, table } from "../shell/elements.js";
import { button, field, fields, forget, form, remembered } from "../shell/forms.js";
import { refresh } from "../shell/router.js";
import { day, moment, number, percent } from "../shell/wording.js";

// For each action: what it is called, the label of its value, and that value as the API takes it.
const ACTIONS = {
  ignore: { text: "Ignore the readings", remark: "They are neither learned from nor scored." },
  add: { text: "More or less load", value: "Amount", remark: "In the load's unit; negative for less." },
  scale: { text: "A share of the usual load", value: "Percent of the usual", share: true, remark: "0 for an outage." },
  transfer: { text: "Transfer an amount", value: "Amount", moves: true, remark: "In the load's unit." },
  "transfer-share": { text: "Transfer a share", value: "Percent of its load", share: true, moves: true },
};

export const TIME = { type: "datetime-local" };

/** A time for a field, which shows no offset. */
export const onTheClock = (time) => time?.slice(0, 16);

/** What was typed; or, if that is unchanged, the `exact` time, as an hour may come twice. */
export const timeOf = (typed, exact) => (typed === onTheClock(exact) ? exact : typed) || null;

/** Store an event, and show the screen as it is now. */
export async function addEvent(place, event) {
  told("The event is saved", await send("POST", `${place.path}/events`, event));
}

function told(what, { issued, problem, failures }) {
  const troubles = [problem, ...Object.entries(failures).map(([name, why]) => `${name}: ${why}`)].filter(Boolean);
  const outcome =
    troubles.length > 0
      ? `, but a forecast failed. ${troubles.slice(0, 3).join("\n")}`
      : issued
        ? ", and the forecast is renewed."
        : ".";
  notify(what + outcome, { failed: troubles.length > 0 });
  refresh();
}

/** The dialog for a new event; with a `period` from the chart, to begin with one to ignore. */
export function enterEvent(place, period) {
  const key = `${place.model}/${place.series ?? ""}/event`;
  const values = remembered(key, { action: "add" });
  if (period) Object.assign(values, { action: "ignore", start: onTheClock(period.start), end: onTheClock(period.end) });
  const offered = Object.entries(ACTIONS).filter(([, { moves }]) => place.several || !moves);
  const sized = el("div");

  function showSize() {
    const { value, moves, remark } = ACTIONS[values.action];
    const everywhere = place.several &&
      !moves && { all_series: { label: "For every series of the model", type: "checkbox", wide: true } };
    const size = value && { value: { label: value, type: "number", required: true, remark } };
    const receiver = moves && { receiver: { label: "To the series", required: true } };
    fill(sized, !value && el("p.remark", remark), fields({ ...size, ...receiver, ...everywhere }, values));
  }

  async function save() {
    const { value, share, moves } = ACTIONS[values.action];
    if (values.action === "ignore" && !values.end)
      throw new Error("Say until when, or no reading would be learned from again.");
    await addEvent(place, {
      action: values.action,
      start: timeOf(values.start, period?.start),
      end: timeOf(values.end, period?.end),
      value: value ? values.value / (share ? 100 : 1) : null,
      series: place.several && (moves || !values.all_series) ? place.series : null,
      receiver: moves ? values.receiver : null,
      note: values.note ?? "",
    });
    forget(key);
  }

  const choices = offered.map(([action, { text }]) => [action, text]);
  const when = {
    start: { label: "From", ...TIME, required: true },
    end: { label: "Until", ...TIME, remark: "Leave it empty if it goes on." },
  };
  showSize();
  const what = el("div.fields", field("action", { label: "What", choices, wide: true }, values, showSize));
  const note = fields({ note: { label: "Note", wide: true, maxLength: 500 } }, values);
  dialog(
    period ? "Mark this period" : "Enter an event",
    form({ submit: "Save the event", action: save, writes: true }, what, sized, fields(when, values), note),
  );
}

function effect({ action, value, series, receiver }) {
  const way = `from ${series} to ${receiver}`;
  if (action === "add") return `${number(Math.abs(value))} ${value < 0 ? "less" : "more"} load`;
  if (action === "scale") return `${percent(value)} of the usual load`;
  if (receiver) return `Transfer ${action === "transfer" ? number(value) : percent(value)} ${way}`;
  return action === "ignore" ? "Readings ignored" : "No step";
}

const when = (time) => (time.length > 10 ? moment : day)(time);

export async function eventsSection(place) {
  const { rows } = await get(`${place.path}/events`, { series: place.series });
  const remove = async ({ id }) => told("The event is removed", await send("DELETE", `${place.path}/events/${id}`));
  const row = (event) => [
    effect(event) + (place.several && !event.series ? ", in every series" : ""),
    when(event.start),
    event.end ? when(event.end) : event.action === "no-step" ? "–" : "Goes on",
    event.note,
    event.source ? [`${event.source}, `, ago(event.received)] : "With the training",
    el(
      "div.actions",
      button("Remove", () => remove(event), { style: "small", writes: true }),
    ),
  ];
  const columns = [
    { title: "What", wraps: true },
    "From",
    "Until",
    { title: "Note", wraps: true },
    { title: "Entered", wraps: true },
    "",
  ];
  const latestFirst = rows.toSorted((a, b) => b.start.localeCompare(a.start));
  return section(
    ["Events", button("Enter an event", () => enterEvent(place), { writes: true })],
    rows.length > 0
      ? table(columns, latestFirst.map(row), { label: "Events", stacked: true })
      : empty(
          "No events",
          "Enter an outage, a new customer or a transfer, or select a period on the series' chart to ignore it.",
        ),
  );
}
