// A chart over time that can be read, zoomed and marked, by pointer or by keyboard.

import { clockOf, indexFrom, instant } from "./axes.js";
import { el, fill, svg } from "./elements.js";
import { writing } from "./session.js";
import { classesOf, plot } from "./plot.js";
import { day, moment, number } from "./wording.js";

const [LEAST_DRAG, LEAST_INTERVALS, DAY] = [6, 4, 86_400_000];
const KEYS = "Arrow keys read the values, and with Shift select a period. Plus and minus zoom.";

/**
 * Times are ISO text or milliseconds, rising; a missing value is null. `spec` has
 *
 * - `label`, `unit`, `timezone`, `height`, the `view` to begin with as `[start, end]`, and any
 *   `controls` to stand above it;
 * - `lines`: `{name, times, values, colour, dashed}`, the first on top. One that is `lower` is
 *   drawn in a strip below, in `lowerUnit`. A line's axis takes in its `span`, if it has one.
 *   One that is `unscaled` does not stretch the axis, and one that is `stepped` holds each value
 *   until the next;
 * - `bands`: `{name, times, low, high, colour, faint}`;
 * - `levels`: `{name, value}`; `moments`: `{name, time}`;
 * - `periods`: `{name, start, end, colour, text}`;
 * - `onMark({start, end})`, offered for a selected period, which ends before `end`;
 * - `onEarlier()`, called when the view asks for more than there is before the first time.
 *
 * The element has `update(changes)` and `show(start, end)`.
 */
export function chart(spec) {
  const hidden = new Set();
  const [picture, cursor, selection, tip] = [el("div"), el("div.cursor"), el("div.selection"), el("div.tip")];
  const [legend, chosen, spoken] = [el("div.legend"), el("div.chosen"), el("div.unseen", { ariaLive: "polite" })];
  const area = el(
    "div.area",
    { tabIndex: 0, role: "application", ariaLabel: `${spec.label}. ${KEYS}` },
    picture,
    selection,
    cursor,
    tip,
  );
  let data, view, drawn, at, anchor, pressedAt;

  function update(changes) {
    data = prepared(Object.assign(spec, changes));
    const named = new Map([...data.traces, ...data.periods].map((one) => [one.name, one]));
    fill(legend, [...named.values()].map(legendEntry));
    show(...(view ?? home()));
  }

  const home = () => spec.view?.map(instant) ?? data.extent;
  const visible = (list) => list.filter(({ name }) => !hidden.has(name));

  function legendEntry(one) {
    const toggle = () => {
      if (!hidden.delete(one.name)) hidden.add(one.name);
      entry.ariaPressed = String(!hidden.has(one.name));
      draw();
    };
    const entry = el(
      "button.quiet.small",
      { type: "button", ariaPressed: String(!hidden.has(one.name)), onclick: toggle },
      swatch(one),
      one.name,
    );
    return entry;
  }

  function show(start, end) {
    const [first, last] = data.extent;
    if (start < first) spec.onEarlier?.();
    const span = Math.min(Math.max(end - start, LEAST_INTERVALS * data.step), last - first);
    const from = Math.max(Math.min((start + end - span) / 2, last - span), first);
    view = [from, from + span];
    draw();
  }

  function draw() {
    if (!area.clientWidth) return;
    const height = Math.min(spec.height ?? 340, 0.75 * area.clientWidth);
    drawn = plot(
      { ...data, traces: visible(data.traces), periods: visible(data.periods) },
      view,
      area.clientWidth,
      height,
    );
    fill(picture, drawn.picture);
    [area.dataset.start, area.dataset.end] = view.map(data.clock.iso);
    point(at);
  }

  const zoom = (factor, about = (view[0] + view[1]) / 2) =>
    show(...view.map((edge) => about + (edge - about) * factor));
  const pan = (share) => show(...view.map((edge) => edge + share * (view[1] - view[0])));
  const when = (time) => (data.step < DAY ? moment : day)(data.clock.iso(time));
  const place = (element, from, to) =>
    Object.assign(element.style, {
      left: `${from}px`,
      width: `${to - from}px`,
      top: `${drawn.top}px`,
      height: `${drawn.bottom - drawn.top}px`,
    });

  /** Put the cursor on a time, and stretch any selection that is being made to it. */
  function point(time) {
    at = time;
    cursor.hidden = tip.hidden = at === undefined || at < view[0] || at > view[1];
    selection.hidden = anchor === undefined;
    if (anchor !== undefined)
      place(
        selection,
        ...[anchor, at].sort((a, b) => a - b).map((edge) => drawn.x(Math.min(Math.max(edge, view[0]), view[1]))),
      );
    if (tip.hidden) return;
    const across = drawn.x(at);
    place(cursor, across, across + 1);
    fill(tip, el("strong", when(at)), readout(visible(data.traces), visible(data.periods), at, data.unit));
    const beside = across > area.clientWidth / 2 ? across - tip.offsetWidth - 12 : across + 12;
    tip.style.left = `${Math.max(Math.min(beside, area.clientWidth - tip.offsetWidth), 0)}px`;
  }

  function unselect() {
    anchor = undefined;
    fill(chosen);
    point(undefined);
  }

  /** Offer what can be done with the selection, and return the first such button. */
  function offer() {
    const [start, last] = [anchor, at].sort((a, b) => a - b);
    const end = data.times[indexFrom(data.times, last) + 1] ?? last + data.step;
    const choice = (text, action) => {
      const onclick = () => {
        unselect();
        area.focus();
        action?.();
      };
      return el("button.small", { type: "button", onclick }, text);
    };
    const mark = () => spec.onMark({ start: data.clock.iso(start), end: data.clock.iso(end) });
    const choices = [
      choice("Zoom in", () => show(start, last)),
      spec.onMark && writing(choice("Mark this period", mark)),
      choice("Cancel"),
    ];
    fill(chosen, el("span", `${when(start)} to ${when(end)}`), choices);
    return choices[0];
  }

  function nearest({ clientX }) {
    const time = Math.min(Math.max(drawn.timeAt(clientX - area.getBoundingClientRect().left), view[0]), view[1]);
    const next = Math.min(indexFrom(data.times, time), data.times.length - 1);
    return time - data.times[next - 1] < data.times[next] - time ? data.times[next - 1] : data.times[next];
  }

  area.onpointerdown = (event) => {
    if (event.button !== 0) return;
    unselect();
    pressedAt = { clientX: event.clientX };
    area.setPointerCapture(event.pointerId);
    point(nearest(event));
  };
  area.onpointermove = (event) => {
    if (pressedAt && Math.abs(event.clientX - pressedAt.clientX) >= LEAST_DRAG) anchor ??= nearest(pressedAt);
    if (pressedAt || anchor === undefined) point(nearest(event));
  };
  area.onpointerup = () => {
    const first = pressedAt && anchor !== undefined && offer();
    pressedAt = undefined;
    if (first && !spec.onMark) first.click();
  };
  area.onpointercancel = () => {
    pressedAt = undefined;
    unselect();
  };
  area.onpointerleave = ({ pointerType }) => pointerType === "mouse" && anchor === undefined && point(undefined);
  area.onblur = () => anchor === undefined && point(undefined);
  area.ondblclick = () => show(...home());
  area.onwheel = (event) => {
    if (!event.ctrlKey) return; // Also a pinch on a touchpad. The plain wheel scrolls the page.
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.25 : 0.8, nearest(event));
  };

  function move(intervals, selecting) {
    const from = at ?? data.times[indexFrom(data.times, (view[0] + view[1]) / 2)];
    if (selecting) anchor ??= from;
    else unselect();
    const to = data.times[Math.min(Math.max(indexFrom(data.times, from) + intervals, 0), data.times.length - 1)];
    if (to < view[0] || to > view[1]) pan(Math.sign(intervals) / 2);
    point(to);
    if (selecting) offer();
    spoken.textContent = selecting ? `${chosen.firstChild.textContent}. Tab leads to the choices.` : tip.innerText;
  }

  area.onkeydown = (event) => {
    const page = Math.ceil((view[1] - view[0]) / data.step / 10);
    const intervals = { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page }[event.key];
    const action = {
      "+": () => zoom(0.5, at),
      "=": () => zoom(0.5, at),
      "-": () => zoom(2, at),
      Home: () => show(...home()),
      Escape: unselect,
    }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(intervals || action)) return;
    event.preventDefault();
    if (intervals) move(intervals, event.shiftKey);
    else action();
  };

  const tool = (text, name, onclick) =>
    el("button.quiet.small", { type: "button", ariaLabel: name, title: name, onclick }, text);
  const tools = el(
    "div.tools",
    tool("←", "Earlier", () => pan(-0.5)),
    tool("→", "Later", () => pan(0.5)),
    tool("−", "Wider view", () => zoom(2)),
    tool("+", "Closer view", () => zoom(0.5)),
    tool("Reset", "Reset the view", () => show(...home())),
  );
  update({});
  new ResizeObserver(
    () => area.clientWidth !== drawn?.picture.width.baseVal.value && requestAnimationFrame(draw),
  ).observe(area);
  return Object.assign(el("figure.chart", el("div.above", spec.controls, tools), area, chosen, legend, spoken), {
    update,
    show,
  });
}

/** The spec with its times in milliseconds, all of them in `times`, and the shortest `step`. */
function prepared({ lines = [], bands = [], levels = [], periods = [], moments = [], timezone, unit, lowerUnit }) {
  const given = [...lines, ...bands].filter((trace) => trace && trace.times.length > 0);
  const traces = given.map((trace) => ({ ...trace, times: trace.times.map(instant) }));
  const times = Float64Array.from(new Set(traces.flatMap((trace) => trace.times))).sort();
  const step = times.reduce((least, time, at) => (at ? Math.min(least, time - times[at - 1]) : least), 366 * DAY);
  const extent = times.length > 1 ? [times[0], times.at(-1)] : [(times[0] ?? 0) - DAY, (times[0] ?? 0) + DAY];
  return {
    ...{ traces, times, step, extent, levels, unit, lowerUnit },
    clock: clockOf(timezone, given.map((trace) => trace.times).toSorted((a, b) => b.length - a.length)[0]),
    periods: periods.map((one) => ({ ...one, start: instant(one.start), end: one.end ? instant(one.end) : extent[1] })),
    moments: moments.map((one) => ({ ...one, time: instant(one.time) })),
  };
}

function swatch(one) {
  const shape = one.values ? "M1 6H17" : "M0 0H18V12H0Z";
  const classes = one.times ? classesOf(one) : `.period.${one.colour ?? "grey"}`;
  return svg("svg.swatch", { viewBox: "0 0 18 12", "aria-hidden": true }, svg(`path${classes}`, { d: shape }));
}

/** A line for each trace that has a value at `time`, and for each period that holds it. */
function readout(traces, periods, time, unit) {
  const values = traces.map((trace) => {
    const at = indexFrom(trace.times, time);
    const figures = (trace.low ? [trace.low, trace.high] : [trace.values]).map((column) => column[at]);
    if (trace.times[at] !== time || figures.includes(null)) return null;
    const text = [figures.map((figure) => number(figure)).join(" to "), !trace.lower && unit].filter(Boolean).join(" ");
    return el("div", swatch(trace), el("span", trace.name), el("b", text));
  });
  const within = periods.filter(({ start, end }) => start <= time && (time < end || time === start));
  return [values, within.map((period) => el("div", swatch(period), el("span", period.text ?? period.name)))];
}
