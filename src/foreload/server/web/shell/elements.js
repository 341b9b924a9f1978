// The parts that screens are built from. Text always enters the page as text, never as HTML.

import { fromNow, inPageWords, localMoment } from "./wording.js";

const NOTICE_MILLISECONDS = 8000;

/** `el("p.remark", {title}, ...children)`; false and null children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** `fill` for a part that renews itself. The focus stays on the same link or button, if that does. */
export function refill(element, ...children) {
  const identity = (control) => control.ariaLabel ?? control.href ?? control.textContent;
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  const controls = [...fill(element, ...children).querySelectorAll("a, button, summary, [tabindex]")];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

/** `svg("path.line", {d}, ...children)`, with attributes where `el` takes properties. */
export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export const bullets = (lines) =>
  lines.length > 0 &&
  el(
    "ul",
    lines.map((line) => el("li", line)),
  );
export const warning = (message) => el("p.warning", { role: "alert" }, inPageWords(message));
export const done = (message) => el("p.done", { role: "status" }, inPageWords(message));
export const waiting = (task = "Loading") => el("progress.waiting", { ariaLabel: task });
export const empty = (title, ...children) => el("div.empty", el("strong", title), ...children);
export const ago = (time) => el("time", { dateTime: time, title: localMoment(time) }, fromNow(time));

/** `tone` is ok, alarm, caution, running or plain. */
export const badge = (tone, text) => el(`span.badge.${tone}`, text);

/** A page's title, with a line under it and controls beside it. */
export function heading(title, lead, ...controls) {
  document.title = `${title} · Foreload`;
  return titled(el("div", el("h1", title), lead && el("p.lead", lead)), controls);
}

/** A card. `title` is its text, or `[text, ...controls]`. */
export function section(title, ...children) {
  const [text, ...controls] = [title].flat();
  return el("section", titled(el("h2", text), controls), ...children);
}

const titled = (title, controls) =>
  el("div.titled", title, controls.flat().some(Boolean) && el("div.actions", controls));

/** Headline figures, each `[label, value, remark]`. */
export function tiles(figures) {
  const tile = ([label, value, remark]) =>
    el("div", el("dt", label), el("dd.value", value), remark && el("dd", remark));
  return el("dl.tiles", figures.filter(Boolean).map(tile));
}

/**
 * A column is its title, or `{title, number, wraps}`; a row is its cells, as text or elements.
 * On a phone a `stacked` table shows each row as a card, and any other scrolls sideways.
 */
export function table(columns, rows, { label = "Table", stacked = false } = {}) {
  const specs = columns.map((column) => (column?.constructor === Object ? column : { title: column }));
  const styled = (tag, { number, wraps }) => tag + (number ? ".number" : "") + (wraps ? ".wraps" : "");
  const head = specs.map((spec) => el(styled(spec.title ? "th" : "td", spec), spec.title));
  const cell = (content, at) => {
    const made = el(styled("td", specs[at]), content === 0 ? "0" : content);
    made.dataset.label = specs[at].title?.textContent ?? specs[at].title;
    return made;
  };
  const body = rows.map((cells) => el("tr", cells.map(cell)));
  const whole = el("table", el("thead", el("tr", head)), el("tbody", body));
  return el(stacked ? "div.table.stacked" : "div.table", { role: "group", ariaLabel: label, tabIndex: 0 }, whole);
}

/** A message in the corner, with any controls such as an undo. Only a plain one goes by itself. */
export function notify(message, { failed = false, controls = [] } = {}) {
  const close = el("button.quiet", { ariaLabel: "Dismiss" }, "×");
  const notice = el(failed ? "div.notice.failed" : "div.notice", el("span", inPageWords(message)), controls, close);
  notice.onclick = ({ target }) => target.closest("button") && notice.remove();
  document.querySelector("#notices").append(notice);
  if (!failed && controls.length === 0) setTimeout(() => notice.remove(), NOTICE_MILLISECONDS);
}

/** An open modal dialog. It goes on Escape, on `close()` and when the screen is left. */
export function dialog(title, ...children) {
  const close = el("button.quiet", { ariaLabel: "Close", onclick: () => box.close() }, "×");
  const box = el(
    "dialog",
    { ariaLabel: title, onclose: () => box.remove() },
    titled(el("h2", title), [close]),
    children,
  );
  document.querySelector("main").append(box);
  box.showModal();
  box.querySelector("input, select, textarea")?.focus();
  return box;
}
