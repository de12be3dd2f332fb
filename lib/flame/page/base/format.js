// Numbers, times and names as text.

const SECOND = 1e9;
const UNKNOWN = "–";

// The multiples of a metric's raw unit. One that is not here is written as a plain number.
const MULTIPLES = {
  nanoseconds: [
    [SECOND, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
  ],
  bytes: [
    [1e12, "TB"],
    [1e9, "GB"],
    [1e6, "MB"],
    [1e3, "kB"],
    [1, "B"],
  ],
};

// Three significant digits, but never fewer than the whole part has.
function formatNumber(value) {
  if (value >= 99.95 || value === 0) {
    return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
  }
  return value.toPrecision(3);
}

function formatCount(value) {
  if (value === null) return UNKNOWN;
  return Number.isInteger(value) && value < 100 ? String(value) : formatNumber(value);
}

const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatAmount(amount, rawUnit) {
  if (amount === null) return UNKNOWN;
  if (amount === 0) return "0";
  if (amount < 0) return `−${formatAmount(-amount, rawUnit)}`;
  const multiples = MULTIPLES[rawUnit];
  if (!multiples) return formatCount(amount);
  const [size, symbol] = multiples.find(([size]) => amount >= size * 0.9995) ?? multiples.at(-1);
  return `${formatNumber(amount / size)} ${symbol}`;
}

const formatTime = (ns) => formatAmount(ns, "nanoseconds");

function formatShare(part, whole) {
  const percent = whole ? Math.abs((100 * part) / whole) : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function formatSpan(seconds) {
  if (seconds < 120) return seconds ? formatTime(seconds * SECOND) : "0 s";
  if (seconds < 7200) return `${formatNumber(seconds / 60)} min`;
  if (seconds < 172800) return `${formatNumber(seconds / 3600)} h`;
  return `${formatNumber(seconds / 86400)} d`;
}

// Times of day are seconds since the epoch, and are shown in the reader's zone.
const dateOf = (seconds) => new Date(Math.round(seconds * 1000));
const parseTime = (text) => Date.parse(text) / 1000;
const twoDigits = (number) => String(number).padStart(2, "0");
const isToday = (seconds) => formatDay(seconds) === formatDay(Date.now() / 1000);

function formatDay(seconds) {
  const date = dateOf(seconds);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(twoDigits).join("-");
}

// With milliseconds if it has any, since the time may be typed into gprofctl.
function formatClock(seconds) {
  const date = dateOf(seconds);
  const clock = [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":");
  return date.getMilliseconds() ? `${clock}.${String(date.getMilliseconds()).padStart(3, "0")}` : clock;
}

function formatZone(seconds) {
  const east = -dateOf(seconds).getTimezoneOffset();
  const parts = [Math.floor(Math.abs(east) / 60), Math.abs(east) % 60];
  return east ? (east > 0 ? "+" : "-") + parts.map(twoDigits).join(":") : "UTC";
}

const formatMoment = (seconds) => `${formatDay(seconds)} ${formatClock(seconds)} ${formatZone(seconds)}`;

// gprofctl takes a time with no date to be today's.
function formatWindow({ from, to }) {
  const endDay = isToday(from) && isToday(to) ? "" : `${formatDay(to)} `;
  const startZone = formatZone(from) === formatZone(to) ? "" : ` ${formatZone(from)}`;
  return `${formatDay(from)} ${formatClock(from)}${startZone} to ${endDay}${formatClock(to)} ${formatZone(to)}`;
}

// As text_add_safe does in C, so that no name can hide or reorder the text around it.
function safeText(text) {
  const unsafe = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
  const escape = (byte) => `\\x${byte.toString(16).padStart(2, "0")}`;
  return String(text).replace(unsafe, (found) =>
    Array.from(new TextEncoder().encode(found), escape).join(""),
  );
}

// A glob for a name as the page shows it, in which \xNN stands for one byte.
const globFor = (name) =>
  name.replace(/\\x[0-9a-f]{2}|[*?[\]\\]/g, (found) => (found[1] ? "?" : `\\${found}`));

// "+1.20 s" in the colour of its sign, or a grey "~+1.20 s" if chance could explain it.
function changeElement(base, now, format, isNoise) {
  if (now === base) return "0";
  const text = (now > base ? "+" : "−") + format(Math.abs(now - base));
  if (isNoise) return element("span", { className: "noise", title: "Within sampling noise" }, `~${text}`);
  return element("span", { className: now > base ? "grew" : "shrank" }, text);
}

// In percent, as gprofctl diff gives it. Calls are exact, so there is no noise to mark.
function changeInCalls(base, now) {
  if (base === null || now === null) return UNKNOWN;
  if (base === now || (base && now))
    return changeElement(base, now, (size) => formatShare(size, base), false);
  return element("span", { className: now ? "grew" : "shrank" }, now ? "new" : "gone");
}
