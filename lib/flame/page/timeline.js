// A run's CPU use over time, and the window that is selected on it.
// A series is {from, to, cpuSeconds}, and a window is {from, to}, in seconds since the epoch.

const AXIS_HEIGHT = 18;
const TICK_SPACING = 130;
const TICK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400,
];
const SHORTEST_DRAG = 4;
const KEYBOARD_STEPS = 10;

function seriesOf({ timeline }) {
  if (!timeline?.cpu_seconds.length) return null;
  const [from, to] = [timeline.from, timeline.to].map((time) => Date.parse(time) / 1000);
  return to > from ? { from, to, cpuSeconds: timeline.cpu_seconds } : null;
}

function drawBars(context, series, width, height) {
  const peak = Math.max(...series.cpuSeconds);
  const step = width / series.cpuSeconds.length;
  context.fillStyle = theme.colours.line;
  context.fillRect(0, height - 1, width, 1);
  context.fillStyle = theme.colours.accent;
  series.cpuSeconds.forEach((seconds, i) => {
    const size = seconds > 0 ? Math.max(1, (height * seconds) / peak) : 0;
    const left = Math.round(i * step);
    context.fillRect(left, height - size, Math.round((i + 1) * step) - left - (step >= 4 ? 1 : 0), size);
  });
}

function drawSparkline(canvas, series) {
  const context = prepareCanvas(canvas);
  context.globalAlpha = 0.7;
  if (series) drawBars(context, series, canvas.clientWidth, canvas.clientHeight);
}

class Timeline {
  canvas = byId("timeline");
  series = null;
  selection = null;
  dragStart = null;

  // `onSelect` is given a window, or null for the whole series.
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.canvas.addEventListener("pointermove", (event) => this.drag(event));
    this.canvas.addEventListener("pointerup", (event) => this.endDrag(event));
    this.canvas.addEventListener("pointercancel", () => this.show(this.series, this.selection));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  show(series, selection) {
    this.series = series;
    this.selection = selection;
    this.dragStart = null;
    this.draw();
  }

  xOf(time) {
    return ((time - this.series.from) / (this.series.to - this.series.from)) * this.canvas.clientWidth;
  }

  timeOf(x) {
    const fraction = Math.min(1, Math.max(0, x / this.canvas.clientWidth));
    return this.series.from + fraction * (this.series.to - this.series.from);
  }

  // Widened to whole seconds, which is as fine as history is kept.
  windowBetween(x1, x2) {
    const from = Math.floor(this.timeOf(Math.min(x1, x2)));
    return { from, to: Math.max(from + 1, Math.ceil(this.timeOf(Math.max(x1, x2)))) };
  }

  startDrag(event) {
    if (!this.series || event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.dragStart = event.offsetX;
  }

  drag(event) {
    if (this.dragStart !== null) this.draw(this.windowBetween(this.dragStart, event.offsetX));
  }

  endDrag(event) {
    if (this.dragStart === null) return;
    const isClick = Math.abs(event.offsetX - this.dragStart) < SHORTEST_DRAG;
    this.select(isClick ? null : this.windowBetween(this.dragStart, event.offsetX));
  }

  select(selection) {
    this.show(this.series, selection);
    this.onSelect(selection);
  }

  // The arrows move the window, and with Shift its end alone.
  press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || !this.series) return;
    event.preventDefault();
    const [first, last] = [Math.floor(this.series.from), Math.ceil(this.series.to)];
    const step = Math.ceil((last - first) / KEYBOARD_STEPS);
    let { from, to } = this.selection ?? { from: direction > 0 ? first - step : last };
    to = (to ?? from + step) + direction * step;
    if (!event.shiftKey || !this.selection) from += direction * step;
    if (from < to && to > first && from < last) this.select({ from, to });
  }

  draw(selection = this.selection) {
    const { clientWidth: width, clientHeight } = this.canvas;
    const context = prepareCanvas(this.canvas);
    if (!this.series) return;
    const height = clientHeight - AXIS_HEIGHT;
    context.font = `11px ${theme.colours.sans}`;
    context.globalAlpha = selection ? 0.25 : 0.8;
    drawBars(context, this.series, width, height);
    if (selection) this.drawSelection(context, selection, width, height);
    context.globalAlpha = 1;
    this.drawAxis(context, width, height);
  }

  drawSelection(context, { from, to }, width, height) {
    const left = Math.round(this.xOf(from));
    const size = Math.max(2, Math.round(this.xOf(to)) - left);
    context.save();
    context.beginPath();
    context.rect(left, 0, size, height);
    context.clip();
    context.globalAlpha = 0.1;
    context.fill();
    context.globalAlpha = 0.8;
    drawBars(context, this.series, width, height);
    context.strokeStyle = theme.colours.text;
    context.lineWidth = 2;
    context.stroke();
    context.restore();
  }

  drawAxis(context, width, height) {
    const { from, to } = this.series;
    const wanted = ((to - from) * TICK_SPACING) / width;
    const step = TICK_STEPS.find((seconds) => seconds >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
    const zone = new Date(from * 1000).getTimezoneOffset() * 60;
    context.fillStyle = theme.colours.muted;
    for (let time = Math.ceil((from - zone) / step) * step + zone; time < to; time += step) {
      const x = Math.round(this.xOf(time));
      const clock = formatClock(time);
      const label =
        clock === "00:00:00" || step >= 86400 ? formatDay(time) : clock.slice(0, step < 60 ? 8 : 5);
      context.fillRect(x, height, 1, 5);
      if (x + context.measureText(label).width + 4 < width) context.fillText(label, x + 4, height + 11);
    }
  }
}
