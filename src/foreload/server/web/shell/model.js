// What every tab of a model has around it: its name, the choice of a series, and the tabs.

import { get, modelPath } from "./api.js";
import { dialog, el, fill, heading, waiting, warning } from "./elements.js";
import { button, searchBox } from "./forms.js";
import { modelLink } from "./links.js";
import { counted } from "./wording.js";

export async function modelFrame(view, { subject: model, query, signal }, tabs, wanted) {
  const path = modelPath(model);
  (tabs.find(({ id }) => id === wanted) ?? tabs[0]).view.prepare();
  const { kind, count, names } = await get(`${path}/series`, { search: query.series, limit: 1 });
  const [series, several] = [query.series ?? names[0], count > 1];
  const offered = tabs.filter(({ kinds = ["forecaster"] }) => kinds.includes(kind));
  const current = offered.find(({ id }) => id === wanted) ?? offered[0];
  const link = ({ id, title }) =>
    el(
      "a",
      { href: modelLink(model, id, { series: query.series }), ariaCurrent: id === current.id ? "page" : null },
      title,
    );
  const change = button("Change series", () => chooseSeries(model, current.id, count));
  const all = counted(count, "series", "series");
  const title =
    several && !current.whole
      ? heading(series, `One of ${all} in ${model}`, change)
      : heading(model, several && `The whole model, with its ${all}`);
  const [bar, body] = [el("nav.tabs", { ariaLabel: "This model" }, offered.map(link)), el("div", waiting())];
  fill(view, title, bar, body);
  try {
    if (count > 0 && series !== names[0]) throw new Error(`“${model}” has no series named “${series}”.`);
    await current.view(body, { model, kind, series, several, path, query, signal });
  } catch (error) {
    fill(body, warning(error.message));
  }
}

async function chooseSeries(model, tab, count) {
  const found = el("div");
  let latest = 0;
  async function list(search) {
    const turn = ++latest;
    const { names } = await get(`${modelPath(model)}/series`, { search });
    if (turn !== latest) return;
    const links = names.map((series) =>
      el("li", el("a", { href: modelLink(model, tab, { series }), onclick: () => box.close() }, series)),
    );
    fill(
      found,
      el("ul.choices", links),
      el("p.remark", { role: "status" }, `${names.length} of ${counted(count, "series", "series")}`),
    );
  }
  const box = dialog("Choose a series", searchBox("Search the series", "", list), found);
  await list("");
}
