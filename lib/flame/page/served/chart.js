// Paints amounts over time. A point is {from, to, value}, and a window {from, to}, in seconds since the epoch.

const AXIS_HEIGHT = 18;
const TICK_SPACING = 110;
const TICK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400,
];

// From the answer to `timeline`. Points may differ in width, so what adds up over time becomes a rate.
function pointsOf(answer, metric) {
  return (answer?.points ?? []).map((point) => {
    const [from, to] = [parseTime(point.from), parseTime(point.to)];
    return {
      from,
      to,
      value: (point[metric.unit] * metric.raw_per_unit) / (metric.adds_up ? Math.max(to - from, 1) : 1),
    };
  });
}

const peakOf = (points) =>
  points.reduce((peak, { value }) => (Math.abs(value) > Math.abs(peak) ? value : peak), 0);

// One painting of a canvas, whose width is the `range` of time.
class Chart {
  constructor(canvas, range) {
    this.range = range;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight - AXIS_HEIGHT;
    this.context = prepareCanvas(canvas);
    this.context.font = `11px ${theme.colours.sans}`;
  }

  xOf(time) {
    return Math.round(((time - this.range.from) / (this.range.to - this.range.from)) * this.width);
  }

  // A function from a value to its y, which fits these points and zero.
  scaleFor(points) {
    const values = points.map((point) => point.value);
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    return (value) => this.height - ((value - low) / (high - low || 1)) * (this.height - 2);
  }

  // Those outside `selection`, if there is one, are pale.
  bars(points, yOf, selection) {
    const { context } = this;
    context.fillStyle = theme.colours.line;
    context.fillRect(0, yOf(0) - 1, this.width, 1);
    for (const { from, to, value } of points) {
      if (!value) continue;
      const width = this.xOf(to) - this.xOf(from);
      const size = Math.max(1, Math.abs(yOf(value) - yOf(0)));
      context.globalAlpha = !selection || (to > selection.from && from < selection.to) ? 0.8 : 0.25;
      context.fillStyle = value > 0 ? theme.colours.accent : theme.colours.shrank;
      context.fillRect(
        this.xOf(from),
        yOf(0) - (value > 0 ? size : 0),
        Math.max(1, width - (width >= 4)),
        size,
      );
    }
    context.globalAlpha = 1;
  }

  line(points, yOf, colour) {
    const { context } = this;
    context.beginPath();
    for (const { from, to, value } of points) {
      context.lineTo(this.xOf(from), yOf(value) - 1);
      context.lineTo(this.xOf(to), yOf(value) - 1);
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: 2, lineJoin: "round" });
    context.stroke();
  }

  outline({ from, to }, colour, label = "") {
    const { context } = this;
    const area = [this.xOf(from) + 0.5, 0.5, Math.max(2, this.xOf(to) - this.xOf(from) - 1), this.height - 1];
    Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 1, globalAlpha: 0.07 });
    context.fillRect(...area);
    context.globalAlpha = 1;
    context.strokeRect(...area);
    if (label) context.fillText(label, area[0] + 4, 9);
  }

  mark(time, label) {
    this.context.fillStyle = theme.colours.text;
    this.context.fillRect(this.xOf(time), 0, 1, this.height);
    this.context.fillText(label, this.xOf(time) + 4, 9);
  }

  axis() {
    const { context, width, height } = this;
    const { from, to } = this.range;
    const wanted = ((to - from) * TICK_SPACING) / width;
    const step = TICK_STEPS.find((seconds) => seconds >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
    const zone = dateOf(from).getTimezoneOffset() * 60;
    context.fillStyle = theme.colours.muted;
    for (let time = Math.ceil((from - zone) / step) * step + zone; time < to; time += step) {
      const x = this.xOf(time);
      const clock = formatClock(time);
      const label =
        clock === "00:00:00" || step >= 86400 ? formatDay(time) : clock.slice(0, step < 60 ? 8 : 5);
      context.fillRect(x, height, 1, 5);
      if (x + context.measureText(label).width + 4 < width) context.fillText(label, x + 4, height + 11);
    }
  }
}
