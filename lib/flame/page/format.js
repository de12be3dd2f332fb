// Numbers as text, and text as elements. Names only ever reach the document as text nodes.

const SECOND = 1e9;
const TIME_UNITS = [
  [SECOND, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const UNKNOWN = "–";

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const bold = (text) => element("b", {}, text);

function setPressed(button, pressed) {
  button.setAttribute("aria-pressed", pressed);
}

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

function formatTime(ns) {
  if (ns === null) return UNKNOWN;
  if (ns === 0) return "0";
  const [size, unit] = TIME_UNITS.find(([size]) => ns >= size * 0.9995) ?? [1, "ns"];
  return `${formatNumber(ns / size)} ${unit}`;
}

function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function formatSpan(seconds) {
  if (seconds < 120) return formatTime(seconds * SECOND);
  if (seconds < 7200) return `${formatNumber(seconds / 60)} min`;
  if (seconds < 172800) return `${formatNumber(seconds / 3600)} h`;
  return `${formatNumber(seconds / 86400)} d`;
}

// Times of day are seconds since the epoch, and are shown in the reader's zone.
function formatDay(seconds) {
  const date = new Date(seconds * 1000);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(twoDigits).join("-");
}

function formatClock(seconds) {
  const date = new Date(seconds * 1000);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":");
}

const twoDigits = (number) => String(number).padStart(2, "0");

function formatStretch(from, to) {
  const endDay = formatDay(to) === formatDay(from) ? "" : `${formatDay(to)} `;
  return `${formatDay(from)} ${formatClock(from)} to ${endDay}${formatClock(to)}`;
}

// "+1.20 s (+35.0%)", coloured by its sign.
function changeElement(base, now, format) {
  if (base === null || now === null) return UNKNOWN;
  if (now === base) return "0";
  const sign = now > base ? "+" : "−";
  const size = Math.abs(now - base);
  let relative = sign + formatShare(size, base);
  if (!base || !now) relative = now ? "new" : "gone";
  const className = now > base ? "grew" : "shrank";
  return element("span", { className }, `${sign}${format(size)} (${relative})`);
}

function timeWithShare(ns, whole) {
  const share = element("span", { className: "share" }, formatShare(ns, whole));
  return element("span", {}, formatTime(ns), " ", share);
}
