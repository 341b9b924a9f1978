// What has arrived in a model, and taking it back.

import { get, send } from "../shell/api.js";
import { ago, badge, dialog, el, fill, notify, section, table } from "../shell/elements.js";
import { button } from "../shell/forms.js";
import { localMoment, number } from "../shell/wording.js";

const AT_ONCE = 20;
const MOST_VALUES = 200;
const STATES = { taken: ["ok", "Taken in"], held: ["caution", "Held"], undone: ["plain", "Undone"] };
const numeric = (title) => ({ title, number: true });
const COLUMNS = [
  { title: "Delivery", wraps: true }, "Arrived", "State", numeric("New"), numeric("Revised"), numeric("Weather"),
  numeric("Events"), "",
];
const VALUES = [{ title: "Series", wraps: true }, "Of", "Time", numeric("Before"), numeric("After")];

export const issueButton = (path, properties) =>
  button("Issue a forecast", () => issue(path), { writes: true, ...properties });

export async function issue(path) {
  const failed = Object.entries((await send("POST", `${path}/forecast`, {})).failures);
  const [series, why] = failed[0] ?? [];
  if (series) notify(`A new forecast is issued, but not for ${failed.length} series. ${series}: ${why}`, { failed: true });
  else notify("A new forecast is issued.");
}

/** Held ones come first, as they wait for a decision; then the newest. */
export async function deliveriesOf({ path }, onChange) {
  const { rows } = await get(`${path}/deliveries`);
  rows.sort((one, other) => (other.state === "held") - (one.state === "held") || other.delivery - one.delivery);

  async function settle(delivery, action) {
    const { notes } = await send("POST", `${path}/deliveries/${delivery}/${action}`);
    notify(notes.join("\n"));
    await onChange();
  }

  function row({ delivery, source, received, state, added, revised, weather, events }) {
    const act = (text, action, writes) =>
      button(text, action, { style: "small", writes, ariaLabel: `${text} delivery ${delivery}` });
    const actions = received && [
      act("Show", () => showValues(path, delivery), false),
      state !== "taken" && act(state === "held" ? "Confirm" : "Redo", () => settle(delivery, "confirm"), true),
      state !== "undone" && act(state === "held" ? "Reject" : "Undo", () => settle(delivery, "undo"), true),
    ];
    return [
      `${delivery}. ${received ? source : "The history that it was trained on"}`,
      received && ago(received),
      badge(...STATES[state]),
      ...[added, revised, weather, events].map((count) => count > 0 && number(count)),
      actions && el("div.actions", actions),
    ];
  }

  const listed = el("div");
  function draw(count) {
    const more = rows.length > count && button("Show earlier ones", () => draw(5 * count));
    fill(listed, table(COLUMNS, rows.slice(0, count).map(row), { label: "Deliveries", stacked: true }), more);
  }
  draw(AT_ONCE);
  return section(["Deliveries", issueButton(path)], listed);
}

async function showValues(path, delivery) {
  const { rows } = await get(`${path}/deliveries/${delivery}`, { limit: MOST_VALUES });
  const cells = rows.map(({ series, column, time, before, after }) => [
    series, column.replace(/^\w+:/, ""), localMoment(time), number(before), number(after),
  ]);
  const remark = `${rows.length === MOST_VALUES ? `These are the first ${MOST_VALUES}. ` : ""}Times are on this computer's clock.`;
  dialog(
    `Values of delivery ${delivery}`,
    el("p.remark", rows.length > 0 ? remark : "It changed no reading and no weather."),
    rows.length > 0 && table(VALUES, cells, { label: "Values", stacked: true }),
  );
}
