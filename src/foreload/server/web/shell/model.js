// What every tab of a model has around it: its name, the choice of a series, and the tabs.

import { get, modelPath } from "./api.js";
import { el, fill, heading, waiting, warning } from "./elements.js";
import { modelLink } from "./links.js";

export async function modelFrame(view, { subject: model, query, signal }, tabs, wanted) {
  const listed = (await get("api/models")).find(({ name }) => name === model);
  if (!listed) throw new Error(`There is no model named “${model}”.`);
  const { kind } = listed;
  const series = query.series;
  const offered = tabs.filter(({ kinds = ["forecaster"] }) => kinds.includes(kind));
  if (offered.length === 0) throw new Error(`The file of “${model}” cannot be read.`);
  const current = offered.find(({ id }) => id === wanted) ?? offered[0];
  const link = ({ id, title }) =>
    el("a", { href: modelLink(model, id, { series }), ariaCurrent: id === current.id ? "page" : null }, title);
  const body = el("div", waiting());
  fill(view, heading(model), el("nav.tabs", { ariaLabel: "This model" }, offered.map(link)), body);
  try {
    const place = { model, kind, series, several: Boolean(series), path: modelPath(model), query, signal };
    await current.view(body, place);
  } catch (error) {
    fill(body, warning(error.message));
  }
}
