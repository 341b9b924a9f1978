// The result of an analysis: the answer and the doubts on it, then charts, tables and files.

import { download, get, request } from "../shell/api.js";
import { chart } from "../shell/chart.js";
import { badge, bullets, el, fill, section, table, warning } from "../shell/elements.js";
import { button, field } from "../shell/forms.js";
import { framed } from "../shell/frame.js";
import { counted, inPageWords } from "../shell/wording.js";

const LISTED_SERIES = 25;

export async function showResult(outcome, path, { model, series: wanted, signal }, charts) {
  const { series, files, failures, notes } = await get(`${path}/result`);
  const report = files.find((name) => name.endsWith(".html"));
  const saving = (name) =>
    button(name === report ? "Save the report" : name, () => download(`${path}/files/${name}`, `${model}-${name}`), {
      style: "small",
    });
  const left = Object.entries(failures).map(([name, why]) => `${name}: ${inPageWords(why)}`);
  const around = [
    left.length > 0 && section("Left out", bullets(left)),
    section("Downloads", el("div.actions", files.toSorted((a, b) => (b === report) - (a === report)).map(saving))),
  ];
  if (!charts) return fill(outcome, around, framed(await (await request(`${path}/files/${report}`)).text(), signal));
  const detail = el("div");
  const open = async (number) =>
    fill(detail, seriesResult(await get(`${path}/result/${number}`), series.length > 1, notes, charts));
  await open(
    Math.max(
      series.findIndex((one) => one.series === wanted),
      0,
    ),
  );
  const reveal = async (number) => (await open(number)).scrollIntoView();
  fill(outcome, series.length > 1 && overview(series, reveal), detail, around);
}

const marks = ({ doubts, expired }) => [
  doubts.length > 0 && badge("caution", "Doubtful"),
  expired && badge("plain", "Period has passed"),
];

// The doubts have their own place, and are not repeated in the answer.
const plainAnswer = ({ answer, doubts }) =>
  inPageWords(doubts.length > 0 ? answer.replace(`${doubts.join(" ")} `, "") : answer);

function overview(series, open) {
  const [search, list] = [{}, el("div")];
  function show() {
    const found = [...series.entries()].filter(([, one]) =>
      one.series.toLowerCase().includes(search.find?.toLowerCase() ?? ""),
    );
    const row = ([number, one]) => [
      button(one.series, () => open(number), { style: "small" }),
      plainAnswer(one),
      el("div.actions", marks(one)),
    ];
    const rows = found.slice(0, LISTED_SERIES).map(row);
    const more =
      found.length > rows.length && el("p.remark", `Search to reach the other ${found.length - rows.length}.`);
    fill(
      list,
      table(["Series", { title: "Answer", wraps: true }, ""], rows, { label: "Every series", stacked: true }),
      more,
    );
  }
  show();
  const finder =
    series.length > LISTED_SERIES &&
    el("div.fields", { oninput: show }, field("find", { label: "Find a series", type: "search" }, search));
  return section(counted(series.length, "series", "series"), finder, list);
}

function seriesResult(result, several, sharedNotes, charts) {
  const {
    series,
    doubts,
    warnings,
    notes,
    messages,
    timezone,
    tables: [first, ...others],
  } = result;
  const adjusted = messages.filter(({ code }) => code === "adjusted").map(({ message }) => message);
  const assumed = notes.filter((note) => !adjusted.includes(note)).map(inPageWords);
  const drawn = (spec) => [
    el("h3", spec.label),
    chart({ timezone, unit: result.unit ?? result.rows[0]?.unit, height: 260, ...spec }),
  ];
  return section(
    [several ? series : "Result", marks(result), adjusted.length > 0 && badge("running", "Adjusted by hand")].flat(),
    el("p.summary", { role: "status" }, plainAnswer(result)),
    doubts.length > 0 && warning(doubts.join("\n")),
    warnings.length > 0 && warning(warnings.join("\n")),
    [...sharedNotes, ...adjusted].map((note) => el("p.remark", inPageWords(note))),
    charts(result).filter(Boolean).map(drawn),
    [el("h3", first.title), shownTable(first)],
    others.map((other) => el("details", { open: !other.folded }, el("summary", other.title), shownTable(other))),
    assumed.length > 0 && el("details", el("summary", "What it assumed"), bullets(assumed)),
  );
}

function shownTable({ title, headings, numeric, cells, left_out }) {
  if (cells.length === 1)
    return el(
      "dl.figures",
      headings.map((heading, at) => el("div", el("dt", heading), el("dd", cells[0][at]))),
    );
  const more = left_out > 0 && el("p.remark", `The download has ${counted(left_out, "more row")}.`);
  return [
    el(
      "div.rows",
      table(
        headings.map((heading, at) => ({ title: heading, number: numeric[at] })),
        cells,
        { label: title },
      ),
    ),
    more,
  ];
}
