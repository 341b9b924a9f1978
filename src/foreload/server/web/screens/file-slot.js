// A place for one file of a draft: its name, and the means to change or remove it.

import { el, fill } from "../shell/elements.js";
import { button, filePicker } from "../shell/forms.js";
import { number } from "../shell/wording.js";

export function fileSlot(draft, name, { label, remark }, onChange) {
  const slot = el("div.slot", { role: "group", ariaLabel: label });
  async function take(file) {
    await draft.keep(name, file);
    draw();
    slot.querySelector("input").focus();
    onChange();
  }
  function draw() {
    const file = draft.files[name];
    const picker = filePicker(".button.small", take, file ? "Change" : "Choose a file", el("span.unseen", `: ${label}`));
    const remove = file && button("Remove", () => take(null), { style: "small.quiet", ariaLabel: `Remove ${file.name}` });
    const about = file ? `${file.name}, ${number(Math.ceil(file.size / 1000), "kB")}` : remark;
    fill(slot, el("div", el("strong", label), el(file ? "span" : "span.remark", about)), el("div.actions", picker, remove));
    slot.classList.toggle("filled", Boolean(file));
  }
  draw();
  return slot;
}
