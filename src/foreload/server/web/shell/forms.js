// Controls. What is typed is kept at each key, and an action runs once however often it is clicked.

import { el, fill, notify, warning } from "./elements.js";
import { writing } from "./session.js";
import { labelOptions } from "./wording.js";

const TYPING_MILLISECONDS = 120;

/** Values that outlast a reload: whatever is set on the result is stored under `key`, but files. */
export function remembered(key, defaults = {}) {
  const values = { ...defaults, ...JSON.parse(localStorage.getItem(`form:${key}`)) };
  const withoutFiles = (_, value) => (value instanceof File ? undefined : value);
  return new Proxy(values, {
    set(_, name, value) {
      values[name] = value;
      localStorage.setItem(`form:${key}`, JSON.stringify(values, withoutFiles));
      return true;
    },
  });
}

export const forget = (key) => localStorage.removeItem(`form:${key}`);

let made = 0;

/**
 * A labelled control that shows `values[name]` and writes back to it.
 *
 * `spec` has a `label`, and may have a `remark`; `choices`, the only `[value, text]` pairs, with
 * `several`; `hints`, pairs that are offered; a `type` of input, or "textarea"; and `wide`. The
 * rest, such as `required` or `placeholder`, are properties of the control.
 */
export function field(name, spec, values, onChange = () => {}) {
  const { label, remark, choices, hints, several, wide, type = "text", ...properties } = spec;
  labelOptions({ [name]: spec });
  const id = `field-${++made}`;
  const chosen = [values[name] ?? []].flat().map(String);
  const options = (pairs) => pairs.map(([value, text]) => new Option(text, value, false, chosen.includes(value)));
  let control;
  if (choices) {
    const others = chosen.filter((value) => value && !choices.some(([known]) => known === value));
    control = el(
      "select",
      { multiple: several === true },
      options([...choices, ...others.map((value) => [value, value])]),
    );
  } else if (type === "textarea") {
    control = el("textarea", { value: chosen.join(",") });
  } else {
    control = el("input", { type, autocomplete: "off" });
    if (type === "number") control.step = "any";
    if (type === "checkbox") control.checked = Boolean(values[name]);
    else if (type !== "file") control.value = chosen.join(",");
  }
  Object.assign(control, { id, name }, properties);
  const list = hints && el("datalist", { id: `${id}-hints` }, options(hints));
  if (list) control.setAttribute("list", list.id);
  if (remark) control.setAttribute("aria-describedby", `${id}-remark`);
  control.oninput = () => (values[name] = valueOf(control));
  control.onchange = () => {
    values[name] = valueOf(control);
    onChange(name);
  };
  const selector = `div.field${type === "checkbox" ? ".tick" : ""}${wide ? ".wide" : ""}`;
  const help = remark && el("small", { id: `${id}-remark` }, remark);
  return el(selector, el("label", { htmlFor: id }, label), control, list, help);
}

function valueOf(control) {
  if (control.type === "file") return control.multiple ? [...control.files] : control.files[0];
  if (control.type === "checkbox") return control.checked;
  if (control.multiple) return [...control.selectedOptions].map((option) => option.value);
  return control.type === "select-one" ? control.value : control.value.trim();
}

/** A grid of fields, from `{name: spec}`. */
export const fields = (specs, values, onChange) =>
  el(
    "div.fields",
    Object.entries(specs).map(([name, spec]) => field(name, spec, values, onChange)),
  );

/** `action`, whose failure goes to `onError` as a message. One that a change of screen ended is none. */
export function reporting(action, onError = (message) => notify(message, { failed: true })) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      if (error.name !== "AbortError") onError(error.message);
    }
  };
}

/** The same, and ignored while it is still running. `control` shows that. */
export function guarded(control, action, onError) {
  return async (...given) => {
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    await reporting(action, onError)(...given);
    control.ariaBusy = null;
  };
}

// The second click of a double click may come after a quick action has ended.
const isRepeat = (event) => event.detail > 1;

/** `style` is primary, danger, quiet or small; several are joined by points. */
export function button(text, action, { style, writes = false, ...properties } = {}) {
  const control = el(style ? `button.${style}` : "button", { type: "button", ...properties }, text);
  const run = guarded(control, action);
  control.onclick = (event) => isRepeat(event) || run();
  return writes ? writing(control) : control;
}

/** A form whose `submit` button runs `action`, and which shows a failure above that button. */
export function form({ submit, action, writes = false, beside = [] }, ...children) {
  const trouble = el("div");
  const control = el("button.primary", { onclick: (event) => !isRepeat(event) }, submit);
  const run = guarded(control, action, (message) => fill(trouble, warning(message)));
  const whole = el("form", children, trouble, el("div.actions", control, beside));
  whole.onsubmit = (event) => {
    event.preventDefault();
    fill(trouble);
    run();
  };
  return writes ? writing(whole) : whole;
}

/** A label that opens the choice of a file, and hands that to `action`. */
export function filePicker(selector, action, ...children) {
  const input = el("input.unseen", { type: "file" });
  const label = el(`label${selector}`, input, ...children);
  const run = guarded(label, action);
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // So that the same file can be chosen again.
    if (file) run(file);
  };
  return label;
}

/** Buttons of which one is pressed, from `[value, text]` pairs. */
export function switcher(label, choices, chosen, onChoice) {
  const buttons = choices.map(([value, text]) => {
    const control = el("button", { type: "button", ariaPressed: String(value === chosen) }, text);
    control.onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === control);
      onChoice(value);
    };
    return control;
  });
  return el("div.switcher", { role: "group", ariaLabel: label }, buttons);
}

/** A box whose text goes to `onText` whenever typing pauses. */
export function searchBox(label, value, onText) {
  const box = el("input", { type: "search", ariaLabel: label, placeholder: label, value, maxLength: 200 });
  let timer;
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => box.isConnected && reporting(onText)(box.value.trim()), TYPING_MILLISECONDS);
  };
  return box;
}
