// The charts of each analysis, from the columns of one series' rows.

/** Makers of lines and bands. One whose column is absent or empty is left out. */
function tracesOf(rows, at = "time") {
  const has = (column) => rows.some((row) => row[column] !== null && row[column] !== undefined);
  const of = (column) => rows.map((row) => row[column]);
  const times = of(at);
  const line = (column, name, colour, more) => has(column) && { name, colour, times, values: of(column), ...more };
  return {
    has,
    of,
    line,
    band: (low, high, name, colour = "blue") => has(low) && { name, colour, times, low: of(low), high: of(high) },
    // A value that holds from each `time` to its `end`.
    held: (column, name, colour, more) => line(column, name, colour, { ...heldFor(rows, of(column)), ...more }),
  };
}

const heldFor = (rows, values) => ({
  times: [...rows.map(({ time }) => time), rows.at(-1).end],
  values: [...values, values.at(-1)],
  stepped: true,
});
const derived = (rows, columns) => rows.map((row) => ({ ...row, ...columns(row) }));
const percent = (share) => (share === null || share === undefined ? null : 100 * share);

export function reserve({ rows }) {
  const needed = ({ actual, forecast }) => (actual === null || actual === undefined ? null : actual - forecast);
  const { held } = tracesOf(derived(rows, (row) => ({ down: -row.down, needed: needed(row) })));
  const lines = [held("needed", "Needed", "ink"), held("up", "Upward", "blue"), held("down", "Downward", "orange")];
  return [{ label: "Reserve on either side of the mean forecast", lines }];
}

export function bid({ rows }) {
  const sums = { cost: 0, median_cost: 0 };
  const { has, of, held, line } = tracesOf(
    derived(rows, (row) => ({
      ours: (sums.cost += row.cost ?? 0),
      theirs: (sums.median_cost += row.median_cost ?? 0),
    })),
  );
  const bought = of("bought").some(Boolean) && held("bought", "Already bought", "teal");
  const costs = [line("ours", "Foreload", "blue"), line("theirs", "Buying the median", "orange")];
  return [
    has("cost") && { label: "Imbalance cost so far", unit: "", lines: costs },
    {
      label: "What to hold",
      lines: [
        held("position", "To hold", "blue"),
        held("actual", "Load", "ink"),
        held("median", "Median forecast", "grey", { dashed: true }),
        bought,
      ],
    },
  ];
}

export function peak({ rows }) {
  if (rows[0].event !== undefined) return Object.entries(Object.groupBy(rows, ({ event }) => event)).map(dailyWarnings);
  const { has, band, line } = tracesOf(
    derived(rows, (row) => ({ above: percent(row.upper_chance), below: percent(row.lower_chance) })),
  );
  const levels = [
    ["upper", "Upper limit", "red"],
    ["lower", "Lower limit", "orange"],
  ]
    .filter(([side]) => has(side))
    .map(([side, name, colour]) => ({ name, colour, value: rows[0][side] }));
  const chances = [
    line("above", "Chance above", "red", { lower: true, span: [0, 100] }),
    line("below", "Chance below", "orange", { lower: true, span: [0, 100] }),
  ];
  return [
    {
      label: "The forecast and its limits",
      lowerUnit: "%",
      levels,
      bands: [band("q0.05", "q0.95", "90% range")],
      lines: [line("mean", "Forecast", "blue"), ...chances],
    },
  ];
}

function dailyWarnings([event, days]) {
  const { held, has } = tracesOf(derived(days, ({ chance }) => ({ chance: percent(chance) })));
  const verdict = ({ happened, warned }) =>
    happened ? (warned ? ["Hit", "teal"] : ["Miss", "red"]) : ["False alarm", "orange"];
  const notable = days.filter(({ happened, warned }) => happened !== null && (happened || warned));
  const periods = notable.map((day) => ({
    start: day.time,
    end: day.end,
    name: verdict(day)[0],
    colour: verdict(day)[1],
  }));
  return (
    has("chance") && {
      label: `Daily warning: ${event}`,
      unit: "%",
      height: 180,
      periods,
      lines: [held("chance", "Chance given", "blue")],
    }
  );
}

export function storage({ rows, levels }) {
  const [ends, { held, of }] = [tracesOf(rows, "end"), tracesOf(rows)];
  const lines = [ends.line("level", "Level", "blue"), ends.line("perfect_level", "Perfect foresight", "teal")];
  const limits = Object.entries(levels).map(([name, value]) => ({ name, value, colour: "grey" }));
  const drawn = rows[0].draw_unit === rows[0].unit && held("draw", "From the grid", "teal");
  const price = of("price").some(Boolean) && held("price", "Price", "orange", { lower: true });
  return [
    {
      label: "The level at the end of each interval",
      unit: rows[0].level_unit,
      bands: [ends.band("level_q0.05", "level_q0.95", "90% range")],
      lines,
      levels: limits,
    },
    {
      label: "The flows",
      lowerUnit: "Price",
      lines: [held("load", "Load", "ink"), drawn, held("flow", "Into the store", "blue"), price],
    },
  ];
}

export function whatIf({ rows }) {
  const { band, line } = tracesOf(rows);
  const lines = [line("base", "Base", "blue"), line("mean", "What if", "orange")];
  return [{ label: "The case beside the base", bands: [band("q0.1", "q0.9", "80% range", "orange")], lines }];
}

export function backtest({ rows }) {
  const { band, line } = tracesOf(rows);
  const lines = [line("actual", "Readings", "ink"), line("mean", "Forecast", "blue")];
  return [
    {
      label: "The last forecast of each interval, and what happened",
      bands: [band("q0.1", "q0.9", "80% range")],
      lines,
    },
  ];
}
