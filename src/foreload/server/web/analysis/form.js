// An analysis' fields, as /openapi.json describes them. A new option appears by itself.

import { get } from "../shell/api.js";
import { el } from "../shell/elements.js";
import { field } from "../shell/forms.js";
import { inPageWords, labelOptions } from "../shell/wording.js";

const SET_BY_THE_SCREEN = ["series", "replay"];

let described;

/** The `description` of an analysis, and its `options`: each one's value, file and column. */
export async function schemaOf(kind) {
  const { paths, components } = (described ??= await get("openapi.json"));
  const { description, requestBody } = paths[`/api/models/{name}/analyses/${kind}`].post;
  const reference = Object.values(requestBody.content)[0].schema.$ref;
  const options = {};
  for (const [key, given] of Object.entries(components.schemas[reference.split("/").at(-1)].properties)) {
    const [, name, part = "value"] = key.match(/^(.*?)(?:_(file|column))?$/);
    if (SET_BY_THE_SCREEN.includes(name)) continue;
    const property = { ...given.anyOf?.[0], ...given };
    options[name] ??= { label: property.title, remark: property.description, main: property["x-main"] };
    options[name][part] = property;
  }
  labelOptions({ ...options, replay: { label: "Replay past days" } });
  return { description, options };
}

/** The main fields, and the others folded away unless one of them has a value. */
export function optionFields(options, values) {
  labelOptions(options);
  const { true: main = [], false: others = [] } = Object.groupBy(Object.entries(options), ([, option]) =>
    Boolean(option.main),
  );
  const grid = (entries) =>
    el(
      "div.fields",
      entries.map(([name, option]) => optionField(name, option, values)),
    );
  const open = others.some(([name]) => values[name] || values[`${name}_file_name`]);
  return [grid(main), others.length > 0 && el("details.more", { open }, el("summary", "More options"), grid(others))];
}

/** What to send for these options. */
export function requestOf(options, values) {
  const request = {};
  for (const [name, { value, file, column, label }] of Object.entries(options)) {
    const upload = file && values[`${name}_file`];
    if (file && !upload && values[`${name}_file_name`])
      throw new Error(`Choose the file for “${label}” again, or remove it.`);
    if (upload)
      Object.assign(request, { [`${name}_file`]: upload }, column && { [`${name}_column`]: values[`${name}_column`] });
    else if (value)
      request[name] = value.type === "array" ? values[name]?.split("\n").map((line) => line.trim()) : values[name];
  }
  return request;
}

function optionField(name, option, values) {
  const spec = { label: option.label, remark: inPageWords(option.remark) };
  if (!option.file) return field(name, { ...spec, ...controlFor(option.value) }, values);
  const [fileKey, nameKey] = [`${name}_file`, `${name}_file_name`];
  const typed = option.value && field(name, { ...spec, ...controlFor(option.value) }, values);
  const upload = field(
    fileKey,
    { ...(typed ? { label: `${option.label}, from a file` } : spec), type: "file" },
    values,
    () => chosen(values[fileKey]),
  );
  const column =
    option.column &&
    field(`${name}_column`, { label: `${option.label}: column`, placeholder: "If the file has several" }, values);
  const status = el("span");
  const remove = el(
    "button.small",
    { type: "button", ariaLabel: `Remove the file for ${option.label}`, onclick: () => chosen() },
    "Remove",
  );
  const about = el("div.upload", status, remove);
  const [input, text] = [upload.querySelector("input"), typed?.querySelector("input")];

  function chosen(file) {
    Object.assign(values, { [fileKey]: file, [nameKey]: file?.name });
    if (!file) input.value = "";
    show();
  }

  // A browser gives no file back after a reload. Going on without it would change the answer.
  function show() {
    const fileName = values[nameKey];
    status.textContent = values[fileKey] ? fileName : `${fileName} must be chosen again.`;
    for (const part of [about, column].filter(Boolean)) part.hidden = !fileName;
    if (text) text.disabled = Boolean(fileName);
  }

  show();
  upload.append(about);
  return el("div.with-file", typed, upload, column);
}

function controlFor({ type, enum: choices, examples: [example] = [], format }) {
  if (choices) return { choices: [["", "Default"], ...choices.map((choice) => [String(choice), String(choice)])] };
  if (type === "boolean") return { type: "checkbox" };
  if (type === "array") return { type: "textarea", rows: 2, wide: true, placeholder: "One on each line" };
  if (type === "number" || type === "integer") return { type: "number" };
  if (format === "date") return { type: "date" };
  if (/^\d{4}-\d\d-\d\dT/.test(example)) return { type: "datetime-local" };
  return example ? { placeholder: `Such as ${example}` } : {};
}
