// Draws the part of a chart that is in view, as SVG.

import { indexFrom, timeTicks, valueTicks } from "./axes.js";
import { svg } from "./elements.js";
import { number } from "./wording.js";

const [TOP, RIGHT, BOTTOM, BETWEEN, LOWER_HEIGHT] = [22, 8, 24, 34, 64];
const [LETTER_WIDTH, TICK_WIDTH, TICK_HEIGHT] = [7, 88, 56];

const isNumber = (value) => value !== null && value !== undefined;
const label = (text, x, y, anchor = "start") => svg("text", { x, y, "text-anchor": anchor }, text);
export const classesOf = ({ colour = "blue", dashed, faint, low }) =>
  `.${low ? "band" : "line"}.${colour}${dashed ? ".dashed" : ""}${faint ? ".faint" : ""}`;

/**
 * The picture of `traces` (lines and bands), `levels` and `periods` over the times in `view`.
 * Traces that are `lower` get a strip of their own. Also returns `x(time)` and `timeAt(x)`.
 */
export function plot({ traces, levels, periods, moments, unit, lowerUnit, clock }, view, width, height) {
  const lower = traces.filter((trace) => trace.lower);
  const panels = [
    panel(
      traces.filter((trace) => !trace.lower),
      levels,
      unit,
      view,
      TOP,
      height,
    ),
  ];
  if (lower.length > 0)
    panels.push(panel(lower, [], lowerUnit, view, height + BETWEEN, height + BETWEEN + LOWER_HEIGHT));
  const { bottom } = panels.at(-1);
  const left =
    10 + LETTER_WIDTH * Math.max(...panels.flatMap(({ ticks }) => ticks.map((tick) => tickText(tick).length)));
  const [span, inner] = [view[1] - view[0], width - left - RIGHT];
  const x = (time) => left + (inner * (time - view[0])) / span;
  const upright = (selector, time) => svg(selector, { x1: x(time), x2: x(time), y1: TOP, y2: bottom });
  const level = (selector, y) => svg(selector, { x1: left, x2: left + inner, y1: y, y2: y });
  const centred = (text, time, y) => {
    const half = (text.length * LETTER_WIDTH) / 2 + 1;
    return label(text, Math.max(Math.min(x(time), width - half), half), y, "middle");
  };

  const axes = [
    timeTicks(view, inner / TICK_WIDTH, clock).map(([time, text]) => {
      return [upright("line.grid", time), centred(text, time, bottom + 17)];
    }),
    panels.map(({ ticks, y, top, unit }) => [
      ticks.map((tick) => [level("line.grid", y(tick)), label(tickText(tick), left - 6, y(tick) + 4, "end")]),
      unit && label(unit, 0, top - 11),
    ]),
  ];
  const shaded = periods.map(({ start, end, colour = "grey" }) => {
    const [from, to] = [Math.max(x(start), 0), Math.min(x(end), width)];
    return (
      from <= to &&
      svg(`rect.period.${colour}`, { x: from, y: TOP, width: Math.max(to - from, 3), height: height - TOP })
    );
  });
  const drawn = panels.map(({ traces, y }) =>
    traces.toReversed().map((trace) => svg(`path${classesOf(trace)}`, { d: outline(trace, view, x, y) })),
  );
  const limits = levels.map(({ name, value, colour = "red" }) => {
    const y = panels[0].y(value);
    return [
      level(`line.line.dashed.${colour}`, y),
      svg(`g.level.${colour}`, {}, label(`${name} ${number(value, unit)}`, left + 6, y + (y < TOP + 16 ? 15 : -6))),
    ];
  });
  const marked = moments
    .filter(({ time }) => time >= view[0] && time <= view[1])
    .map(({ name, time }) => [upright("line.moment", time), centred(name, time, TOP - 6)]);
  const box = { x: left, y: 0, width: inner, height: bottom + 1 };
  const clipped = svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, shaded, drawn);
  const picture = svg(
    "svg",
    { width, height: bottom + BOTTOM, viewBox: `0 0 ${width} ${bottom + BOTTOM}`, "aria-hidden": true },
    axes,
    clipped,
    limits,
    marked,
  );
  return { picture, x, timeAt: (at) => view[0] + (span * (at - left)) / inner, top: TOP, bottom };
}

const tickText = (tick) => tick.toLocaleString("en", { maximumSignificantDigits: 8 }).replace("-", "−");

/** The indexes in view, and one more on each side so that a line reaches the edge. */
const inView = ({ times }, [start, end]) => [
  Math.max(indexFrom(times, start) - 1, 0),
  Math.min(indexFrom(times, end) + 1, times.length),
];

function panel(traces, levels, unit, view, top, bottom) {
  let [low, high] = [Infinity, -Infinity];
  const take = (value) => isNumber(value) && ([low, high] = [Math.min(low, value), Math.max(high, value)]);
  for (const trace of traces.filter(({ unscaled }) => !unscaled)) {
    if (trace.times[0] > view[1] || trace.times.at(-1) < view[0]) continue;
    trace.span?.forEach(take);
    const [first, stop] = inView(trace, view);
    for (const values of trace.low ? [trace.low, trace.high] : [trace.values]) values.slice(first, stop).forEach(take);
  }
  for (const { value } of levels) take(value);
  const ticks = low > high ? [0, 1] : valueTicks(low, high, Math.max((bottom - top) / TICK_HEIGHT, 2));
  const share = (value) => Math.min(Math.max((value - ticks[0]) / (ticks.at(-1) - ticks[0]), 0), 1);
  return { traces, ticks, unit, top, bottom, y: (value) => bottom - (bottom - top) * share(value) };
}

/** A trace's path. Where several values fall on one pixel, their lowest and highest are kept. */
function outline(trace, view, x, y) {
  const [lows, highs] = trace.low ? [trace.low, trace.high] : [trace.values, trace.values];
  const [first, stop] = inView(trace, view);
  const runs = [[]];
  for (let at = first; at < stop; at++) {
    const [run, across] = [runs.at(-1), x(trace.times[at])];
    const last = run.at(-1);
    if (!isNumber(lows[at]) || !isNumber(highs[at])) {
      if (last) runs.push([]);
    } else if (last && across - last.x < 1) {
      Object.assign(last, { low: Math.min(last.low, lows[at]), high: Math.max(last.high, highs[at]) });
    } else {
      run.push({ x: across, low: lows[at], high: highs[at] });
    }
  }
  const point = (column, side) => `${column.x.toFixed(1)} ${y(column[side]).toFixed(1)}`;
  const band = (run) =>
    `M${[...run.map((one) => point(one, "high")), ...run.toReversed().map((one) => point(one, "low"))].join("L")}Z`;
  const across = (one, at, run) => (trace.stepped && at > 0 ? `${point({ ...run[at - 1], x: one.x }, "high")}L` : "");
  const stroke = (one, at, run) =>
    across(one, at, run) + point(one, "low") + (one.low === one.high ? "" : `L${point(one, "high")}`);
  const line = (run) => `M${run.map(stroke).join("L")}${run.length === 1 ? "m-1 0h2" : ""}`;
  return runs
    .filter((run) => run.length > 0)
    .map(trace.low ? band : line)
    .join("");
}
