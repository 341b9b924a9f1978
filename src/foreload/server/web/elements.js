// The parts that views are built from. Text always enters the page as text, never as HTML.

/** `el("p.remark", {title}, ...children)`; false and null children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const bullets = (lines) => lines.length > 0 && el("ul", lines.map((line) => el("li", line)));
export const warning = (text) => el("p.warning", { role: "alert" }, text);

export function heading(title, lead) {
  document.title = `${title} · Foreload`;
  return el("header", el("h1", title), lead && el("p.lead", lead));
}

export function steps(reached) {
  const names = ["1. Check", "2. Train", "3. Result"];
  return el("ol.steps", names.map((name, at) => el(at < reached ? "li.reached" : "li", name)));
}

export function filePicker(selector, onFile, ...children) {
  const input = el("input", { type: "file" });
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // So that the same file can be chosen again.
    if (file) onFile(file);
  };
  return el(`label${selector}`, input, ...children);
}

export function table(columns, rows) {
  const row = (tag, cells) => el("tr", cells.map((cell) => el(tag, cell)));
  const body = rows.map((cells) => row("td", cells));
  return el("div.table", el("table", el("thead", row("th", columns)), el("tbody", body)));
}

/** A line through the values, broken where they are null. */
export function outline(values) {
  const present = values.filter((value) => value !== null);
  const low = Math.min(...present);
  const span = Math.max(...present) - low || 1;
  const strokes = values.map((value, at) => {
    const pen = (values[at - 1] ?? null) === null ? "M" : "L";
    return value === null ? "" : `${pen}${at} ${97 - (94 * (value - low)) / span}`;
  });
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.classList.add("outline");
  svg.setAttribute("viewBox", `0 0 ${Math.max(values.length - 1, 1)} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  Object.assign(svg, { role: "img", ariaLabel: "The readings from first to last" });
  path.setAttribute("d", strokes.join(""));
  return fill(svg, path);
}

const BADGES = { ok: "Healthy", alarm: "Needs attention", unchecked: "Not checked", running: "Training" };
export const badge = (state) => el(`span.badge.${state}`, BADGES[state] ?? "Checking…");
