// Options, numbers and times in a reader's words.

const options = new Map();

/** Make the labels of these fields, `{name: {label, choices}}`, known to `inPageWords`. */
export function labelOptions(fields) {
  for (const [name, field] of Object.entries(fields)) options.set(name, field);
}

// A message names an option as `name` or `name=value`. Users' own text is quoted, and passed over.
const NAMED = /(?<!\w)(['"]).*?\1(?!\w)|`([a-z][a-z0-9_]*)(?:=([^`]+))?`/g;

/** The server's message with the page's label for each option, or for the choice that it names. */
export function inPageWords(message) {
  return message.replace(NAMED, (whole, _quote, name, given) => {
    if (!name) return whole;
    const { label, choices = [] } = options.get(name) ?? { label: name.replaceAll("_", " ") };
    const value = given?.replace(/^(['"])(.*)\1$/, "$2");
    const choice = choices.find(([known]) => known === value?.toLowerCase());
    return value === undefined ? `“${label}”` : `“${label}: ${choice?.[1] ?? value}”`;
  });
}

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

const FOUR_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function number(value, unit) {
  if (value === null || value === undefined) return "–";
  const digits = (Math.abs(value) < 1000 ? FOUR_DIGITS : WHOLE).format(value || 0).replace("-", "−");
  return unit ? `${digits} ${unit}` : digits;
}

export const percent = (share, decimals = 0) =>
  share === null || share === undefined ? "–" : `${(100 * share).toFixed(decimals).replace("-", "−")}%`;

const DAY = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const onClock = (parts) => {
  const format = new Intl.DateTimeFormat("en-GB", { ...parts, timeZone: "UTC" });
  return (time) =>
    time ? format.format(new Date(`${time.slice(0, 16)}${time.length > 10 ? "Z" : ""}`)).replace(",", "") : "–";
};

/** A series' ISO time as its own clock shows it, wherever the browser is. */
export const moment = onClock({ ...DAY, ...CLOCK });
export const day = onClock(DAY);

/** An instant, such as that of a change, on the browser's clock. */
export const localMoment = (time) =>
  time ? new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }) : "–";

const SPANS = [
  ["year", 525_960],
  ["month", 43_830],
  ["day", 1440],
  ["hour", 60],
  ["minute", 1],
];
const RELATIVE = new Intl.RelativeTimeFormat("en");

/** "3 hours ago", or "in 20 minutes". */
export function fromNow(time) {
  const minutes = (new Date(time) - Date.now()) / 60_000;
  if (Math.abs(minutes) < 1) return minutes > 0 ? "within a minute" : "just now";
  const [span, length] = SPANS.find(([, length]) => Math.abs(minutes) >= 2 * length) ?? SPANS.at(-1);
  return RELATIVE.format(Math.trunc(minutes / length), span);
}
