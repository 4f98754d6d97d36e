/** Numbers and times in words. */

export const DAY = 86_400_000;
const UNITS = [
  ["year", 365 * DAY],
  ["month", 30 * DAY],
  ["day", DAY],
  ["hour", 3_600_000],
  ["minute", 60_000],
];
const numbers = new Intl.NumberFormat("en");
const relatives = new Intl.RelativeTimeFormat("en");
const STYLES = {
  clock: { hour: "numeric", minute: "2-digit" },
  day: { weekday: "short", day: "numeric", month: "short" },
  date: { dateStyle: "medium" },
  numeric: { year: "numeric", month: "2-digit", day: "2-digit" },
};
const formats = new Map();

function formatted(stamp, style, timeZone) {
  const key = `${style} ${timeZone}`;
  // Sweden writes dates as ISO 8601 does.
  const locale = style === "numeric" ? "sv" : undefined;
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, { ...STYLES[style], timeZone }));
  return formats.get(key).format(new Date(stamp));
}

let skew = 0;

export function setDaemonTime(stamp) {
  skew = Date.parse(stamp) - Date.now();
}

/** By the daemon's clock, which is the one that timers run on. */
export const now = () => Date.now() + skew;

export const number = (value) => numbers.format(value);
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clockTime = (stamp) => formatted(stamp, "clock");

/** Without a `zone`, in the browser's own. */
export const moment = (stamp, zone) => `${day(stamp, zone)}, ${formatted(stamp, "clock", zone)}`;

export function day(stamp, zone) {
  const [then, today] = [stamp, now()].map((each) => formatted(each, "numeric", zone));
  const named = { "-1": "Yesterday", 0: "Today", 1: "Tomorrow" }[
    (Date.parse(then) - Date.parse(today)) / DAY
  ];
  return named ?? formatted(stamp, then.slice(0, 4) === today.slice(0, 4) ? "day" : "date", zone);
}

export function relative(stamp) {
  const ahead = Date.parse(stamp) - now();
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ahead) >= size * 0.98) ?? [];
  if (!unit) return ahead > 2000 ? "in under a minute" : "just now";
  return relatives.format(Math.round(ahead / size), unit);
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${number(Number((size / 1000 ** power).toPrecision(3)))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** Spells out the characters that could hide or reorder part of a name or an amount. */
export function inert(text) {
  const hidden = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return text.replace(hidden, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** What a program printed, without the codes that colour a terminal, move its cursor or set its title. */
export function printed(text) {
  const codes = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9])/g;
  return inert(text.replace(codes, "").replace(/\r\n?/g, "\n"));
}

/** The items of a list that was typed with commas or on separate lines. */
export function items(text) {
  return text
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}
