// A model's routine and location, its name, and its copies.

import { get, send } from "../shell/api.js";
import { draftOf } from "../shell/drafts.js";
import { dialog, el, fill, notify, section, waiting } from "../shell/elements.js";
import { button, field, fields, form } from "../shell/forms.js";
import { modelLink } from "../shell/links.js";
import { refresh } from "../shell/router.js";
import { deletedTable, deleteModel } from "./deleted.js";
import { issue } from "./deliveries.js";
import { PLACE, ROUTINE, optionField, suggestion } from "./options.js";

const FORECAST = {
  label: "Then issue a forecast",
  remark: "A new routine is learned at the next forecast, which can take as long as the training did.",
  type: "checkbox",
  wide: true,
};

export async function settingsView(view, place) {
  const { model, kind, path } = place;
  const routine = kind === "forecaster" && el("div", waiting());
  const earlier = (await get("api/deleted")).filter(({ name }) => name === model);
  const actions = el(
    "div.actions",
    button("Rename", () => askName(place, "rename", "Whatever sends data under the old name is refused from then on."), { writes: true }),
    button("Copy", () => askName(place, "copy", "The copy has all the readings and forecasts up to now, and gets no later ones."), { writes: true }),
    button("Delete", () => deleteModel(model), { style: "danger", writes: true }),
    el("a", { href: `#/changes?${new URLSearchParams({ model })}` }, "Who changed it"),
  );
  fill(
    view,
    routine,
    section("The model", el("p.remark", "A model that is deleted or replaced can be restored."), actions),
    earlier.length > 0 && section("Earlier models of this name", deletedTable(earlier)),
  );
  if (routine) fill(routine, await routineForm(place, await get(`${path}/routine`)));
}

async function routineForm({ model, path }, { settings, in_force, suggested, configured }) {
  const service = settings.weather_from === "none" ? null : settings.weather_from;
  const stored = { ...settings, location: settings.location.join(";"), weather_from: service };
  // Only what is edited is kept and sent, so a colleague's change to another field stands.
  const draft = await draftOf(`settings:${model}`);
  const values = new Proxy(draft.values, { get: (edited, name) => edited[name] ?? stored[name] });
  const [offered, shown] = [[...ROUTINE, ...PLACE], el("div.fields")];

  function drawn(name) {
    const properties = configured.includes(name)
      ? { disabled: true, remark: "Set in the server's configuration." }
      : name !== "horizon" && in_force[name] && { placeholder: in_force[name] };
    return optionField(name, values, [], undefined, properties || {});
  }

  function use(given) {
    Object.assign(values, given);
    fill(shown, offered.map(drawn));
  }

  async function save() {
    const names = offered.filter((name) => (values[name] ?? "") !== (stored[name] ?? ""));
    if (names.length === 0) throw new Error("Nothing has been changed.");
    const sent = (name) => (name === "location" ? values.location.split(";").filter(Boolean) : values[name] || null);
    await send("PATCH", `${path}/routine`, Object.fromEntries(names.map((name) => [name, sent(name)])));
    await draft.clear();
    notify("The settings are saved.");
    if (values.forecast) await issue(path).catch(({ message }) => notify(`No new forecast: ${message}`, { failed: true }));
    refresh();
  }

  use({});
  const isNews = Object.entries(suggested.values).some(([name, value]) => in_force[name] !== value && !configured.includes(name));
  const parts = [isNews && suggestion(suggested, use), shown];
  const afterwards = el("div.fields", field("forecast", FORECAST, values));
  return section("Routine and location", form({ submit: "Save", action: save, writes: true }, parts, afterwards));
}

function askName({ model, path }, action, text) {
  const [values, verb] = [{ to: action === "copy" ? `${model} (copy)` : model }, action === "copy" ? "Copy" : "Rename"];
  async function submit() {
    const { name } = await send("POST", `${path}/${action}`, values);
    location.hash = modelLink(name, "settings");
    notify(action === "copy" ? `This is the copy of “${model}”.` : `“${model}” is now “${name}”.`);
  }
  const name = fields({ to: { label: "New name", required: true, wide: true } }, values);
  dialog(`${verb} “${model}”`, form({ submit: verb, action: submit }, el("p", text), name));
}
