// Today's list of alarms or of series, to be searched, filtered and sorted. The address holds how.

import { get } from "../shell/api.js";
import { ago, badge, el, empty, fill, refill, table } from "../shell/elements.js";
import { button, reporting, searchBox, switcher } from "../shell/forms.js";
import { keepInAddress } from "../shell/router.js";
import { moment, number, percent } from "../shell/wording.js";
import { MOST_AT_ONCE, acknowledge, alarmList, causeOf, subjectLink } from "./alarms.js";

const PAGE = 25;
const STATES = {
  alarm: ["alarm", "Needs attention"],
  acknowledged: ["caution", "Acknowledged"],
  ok: ["ok", "Healthy"],
  unchecked: ["plain", "Not yet checked"],
};
// A minus turns an order round.
const ALARM_ORDERS = [
  ["", "By urgency"],
  ["-since", "Newest first"],
  ["since", "Oldest first"],
  ["series", "By series"],
  ["code", "By cause"],
];
const SERIES_ORDERS = [
  ["", "Alarms first"],
  ["series", "By name"],
  ["-against_naive", "Worst against naive"],
  ["-mae", "Largest error"],
  ["-peak", "Highest peak"],
  ["readings_end", "Oldest readings"],
];

/** `onChange` reloads the whole screen, this list included. */
export function attentionList(query, onChange) {
  const { show = "", search = "", model = "", only = "", order = "", page } = query;
  const chosen = { show, search, model, only, order, page: Math.max(parseInt(page) || 0, 0) };
  const isSeries = () => chosen.show === "series";
  const [results, selects] = [el("div"), el("div.selects")];
  const counts = { "": el("b"), acknowledged: el("b"), series: el("b") };
  let [latest, drawn, today] = [0];

  async function choose(changes) {
    keepInAddress(Object.assign(chosen, { page: 0 }, changes));
    await load();
  }
  const chooseOrTell = reporting(choose);

  function asked() {
    const { show, search, model, only, order } = chosen;
    const filter = isSeries() ? { state: only } : { code: only, acknowledged: show === "acknowledged" };
    return { search, model, ...filter, sort: order.replace("-", ""), descending: order.startsWith("-") };
  }

  async function load() {
    const turn = ++latest;
    const found = await get(isSeries() ? "api/series" : "api/alarms", {
      ...asked(),
      limit: PAGE,
      offset: chosen.page * PAGE,
    });
    if (turn !== latest) return;
    if (found.rows.length === 0 && chosen.page > 0)
      return choose({ page: Math.max(Math.ceil(found.total / PAGE) - 1, 0) });
    const signature = JSON.stringify([found, chosen, new Date().getMinutes()]);
    if (signature === drawn) return;
    drawn = signature;
    const rows = () => (isSeries() ? seriesTable(found.rows) : alarmList(found.rows, onChange));
    refill(results, found.total > 0 ? [rows(), footer(found)] : nothing());
  }

  function nothing() {
    if (chosen.search || chosen.model || chosen.only)
      return empty("Nothing matches", "Try other words, or take a filter off.");
    return chosen.show
      ? empty("Nothing here")
      : empty("No open alarms", "Those that the checks find will be listed here.");
  }

  function footer({ total, rows }) {
    const first = chosen.page * PAGE;
    async function turn(by) {
      await choose({ page: chosen.page + by });
      results.querySelector("a").focus();
    }
    const turning = (text, by, disabled) => total > PAGE && button(text, () => turn(by), { style: "small", disabled });
    const all =
      !chosen.show &&
      total > 1 &&
      button(`Acknowledge all ${number(total)}`, acknowledgeAll, { style: "small", writes: true });
    const range = el(
      "span.remark",
      { role: "status" },
      `${number(first + 1)} to ${number(first + rows.length)} of ${number(total)}`,
    );
    return el(
      "div.actions.paging",
      range,
      all,
      turning("Previous", -1, first === 0),
      turning("Next", 1, first + PAGE >= total),
    );
  }

  async function acknowledgeAll() {
    const alarms = [];
    for (let rows; rows?.length !== 0; alarms.push(...rows)) {
      ({ rows } = await get("api/alarms", { ...asked(), limit: MOST_AT_ONCE, offset: alarms.length }));
    }
    if (alarms.length > 0) acknowledge(alarms, onChange);
  }

  function drawSelects() {
    const select = (name, label, choices) => {
      const own = choices.some(([value]) => value === chosen[name]) ? [] : [[chosen[name], chosen[name]]];
      const options = [...choices, ...own].map(
        ([value, text]) => new Option(text, value, false, value === chosen[name]),
      );
      return el(
        "select",
        { ariaLabel: label, onchange: ({ target }) => chooseOrTell({ [name]: target.value }) },
        options,
      );
    };
    fill(
      selects,
      select("model", "Model", [["", "All models"], ...today.models.map((name) => [name, name])]),
      isSeries()
        ? select("only", "State", [
            ["", "Any state"],
            ...Object.entries(STATES).map(([state, [, text]]) => [state, text]),
          ])
        : select("only", "Cause", [
            ["", "Any cause"],
            ...Object.keys(today.causes).map((code) => [code, causeOf(code)]),
          ]),
      select("order", "Order", isSeries() ? SERIES_ORDERS : ALARM_ORDERS),
    );
  }

  function count(found) {
    today = found;
    const figures = {
      "": today.alarms,
      acknowledged: today.acknowledged,
      series: Object.values(today.series).reduce((a, b) => a + b),
    };
    for (const [name, figure] of Object.entries(figures)) fill(counts[name], number(figure));
    if (!selects.contains(document.activeElement)) drawSelects();
  }

  const views = [
    ["", "Alarms"],
    ["acknowledged", "Acknowledged"],
    ["series", "Series"],
  ];
  const switching = switcher(
    "List",
    views.map(([value, text]) => [value, [text, counts[value]]]),
    chosen.show,
    (show) => {
      chooseOrTell({ show, only: "", order: "" });
      drawSelects();
    },
  );
  const filters = el(
    "div.filters",
    searchBox("Search", chosen.search, (search) => choose({ search })),
    selects,
  );
  return { element: el("section", el("h2.unseen", "Alarms and series"), switching, filters, results), load, count };
}

function seriesTable(rows) {
  const columns = [
    { title: "Series", wraps: true },
    "State",
    "Readings end",
    { title: "Highest mean", number: true },
    { title: "Error, 14 days", number: true },
    { title: "Against naive", number: true },
  ];
  const cells = ({ state, readings_end, unit, peak, peak_time, mae, against_naive, ...subject }) => [
    subjectLink(subject),
    badge(...STATES[state]),
    readings_end ? ago(readings_end) : "–",
    el("span", { title: moment(peak_time) }, number(peak, unit)),
    number(mae, unit),
    against_naive === null ? "–" : `${percent(Math.abs(1 - against_naive))} ${against_naive > 1 ? "worse" : "better"}`,
  ];
  return table(columns, rows.map(cells), { label: "Series", stacked: true });
}
