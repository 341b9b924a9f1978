// Who changed what.

import { get } from "../shell/api.js";
import { badge, el, empty, fill, heading, table } from "../shell/elements.js";
import { button, fields, form } from "../shell/forms.js";
import { keepInAddress } from "../shell/router.js";
import { localMoment } from "../shell/wording.js";

const AT_ONCE = 100;
const COLUMNS = ["When", "Who", "Model", { title: "What", wraps: true }, "Outcome"];

export async function changesView(view, { query }) {
  const [filter, listed] = [{ model: query.model, who: query.who }, el("div")];
  async function draw(earlier = []) {
    const page = await get("api/changes", { ...filter, limit: AT_ONCE, before: earlier.at(-1)?.id });
    const changes = [...earlier, ...page];
    const more = page.length === AT_ONCE && button("Show earlier ones", () => draw(changes));
    const none = empty("No changes", "Each change through this page or its API is listed here.");
    fill(listed, changes.length > 0 ? table(COLUMNS, changes.map(row), { label: "Changes", stacked: true }) : none, more);
  }
  await draw();
  const specs = { model: { label: "Model", type: "search" }, who: { label: "Who", type: "search" } };
  const filtering = form({ submit: "Filter", action: () => (keepInAddress(filter), draw()) }, fields(specs, filter));
  filtering.classList.add("filter");
  fill(view, heading("Changes", "Who asked this server for which change, newest first."), el("section", filtering, listed));
}

const row = ({ time, who, model, action, status }) => [localMoment(time), who, model, action, outcome(status)];

function outcome(status) {
  if (status === null) return badge("caution", "No answer yet");
  if (status === 202) return badge("plain", "Started");
  if (status === 207) return badge("caution", "In part");
  if (status < 400) return badge("ok", "Done");
  return status < 500 ? badge("plain", "Refused") : badge("alarm", "Failed");
}
