// Deleting a model, and the deleted ones: restoring them, or removing them for good.

import { get, modelPath, send } from "../shell/api.js";
import { ago, dialog, el, notify, table } from "../shell/elements.js";
import { button, fields, form } from "../shell/forms.js";
import { refresh } from "../shell/router.js";
import { localMoment } from "../shell/wording.js";

export async function deleteModel(name) {
  const kept = await send("DELETE", modelPath(name));
  if (location.hash === "#/models") refresh();
  else location.hash = "#/models";
  notify(`“${name}” is deleted.`, { controls: [button("Undo", () => restore(kept), { style: "small" })] });
}

export function deletedTable(deleted) {
  const row = (kept) => [
    kept.name,
    ago(kept.deleted),
    el(
      "div.actions",
      button("Restore", () => offerRestoring(kept), { style: "small", writes: true }),
      button("Remove for good", () => offerPurging(kept), { style: "small.danger", writes: true }),
    ),
  ];
  return table(["Model", "Deleted or replaced", ""], deleted.map(row), { label: "Deleted models", stacked: true });
}

async function restore({ id }, how = {}) {
  const { name } = await send("POST", `api/deleted/${id}/restore`, how);
  notify(`“${name}” is restored.`);
  refresh();
}

async function offerRestoring(kept) {
  if (!(await get("api/models")).some(({ name }) => name === kept.name)) return restore(kept);
  const values = { to: `${kept.name} (earlier)` };
  const swap = button(`Put it in place of “${kept.name}”`, () => restore(kept, { overwrite: true }));
  const text = "Another model has that name now. If this one takes its place, that one is deleted and can be restored in turn.";
  const controls = { submit: "Restore under this name", action: () => restore(kept, values), beside: [swap] };
  const name = fields({ to: { label: "Name", required: true, wide: true } }, values);
  return dialog(`Restore “${kept.name}”`, form(controls, el("p", text), name));
}

function offerPurging({ id, name, deleted }) {
  const keep = button("Keep it", () => box.close());
  const purge = () => send("DELETE", `api/deleted/${id}`).then(refresh);
  const text = `The model that was deleted on ${localMoment(deleted)} goes, with its readings and forecasts. This cannot be undone.`;
  const box = dialog(`Remove “${name}” for good?`, form({ submit: "Remove it", action: purge, beside: [keep] }, el("p", text)));
  keep.focus();
}
