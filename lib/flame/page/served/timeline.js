// The run's timeline: its range, the lines over it, and selecting a window by pointer or keyboard.

const RANGES = [
  ["All", null],
  ["1 d", 86400],
  ["1 h", 3600],
  ["10 min", 600],
  ["1 min", 60],
];
const NO_RANGE = cleared("last", "start", "end", "from", "to");
const SHORTEST_DRAG = 4;
const KEYBOARD_STEPS = 10;

const RESIDENT = { unit: "resident_bytes", raw_unit: "bytes", raw_per_unit: 1, adds_up: false };

// What is drawn over the bars. Each is {name, colour, metric, points}, and may have `hasOwnScale`.
function linesOf({ state, answers }, metric) {
  const lines = [];
  if (answers.functionTimeline) {
    const points = pointsOf(answers.functionTimeline, metric);
    lines.push({ name: safeText(nameInKey(state.function)), colour: theme.colours.chosen, metric, points });
  }
  const points = pointsOf(answers.timeline, RESIDENT).filter((point) => point.value);
  // Beside the heap it has the same scale, which shows what the heap does not explain.
  const hasOwnScale = metric.adds_up || metric.raw_unit !== RESIDENT.raw_unit;
  if (points.length) {
    lines.push({ name: "resident memory", colour: theme.colours.muted, metric: RESIDENT, points, hasOwnScale });
  }
  return lines;
}

class TimelinePanel {
  canvas = byId("timeline");
  plan = null;
  drag = null; // {x, window}; the chart holds still while it lasts

  constructor(store, metrics) {
    Object.assign(this, { store, metrics });
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.canvas.addEventListener("pointermove", (event) => this.continueDrag(event));
    this.canvas.addEventListener("pointerup", (event) => this.endDrag(event));
    this.canvas.addEventListener("pointercancel", () => this.cancelDrag());
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    onClick({ "clear-window": () => this.select(null), "zoom-window": () => this.zoom() });
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  draw(view) {
    this.view = view;
    if (this.drag) return;
    const { state, scene } = view;
    const metric = findMetric(this.metrics, scene.state.metric);
    this.plan = scene.plan;
    this.bars = pointsOf(scene.answers.timeline, metric);
    this.lines = linesOf(scene, metric);
    // From the state and not the scene, so that it moves at once.
    this.selection = this.plan?.clock.selection(state.from, state.to) ?? null;
    byId("clear-window").hidden = byId("zoom-window").hidden = !this.selection;
    update(byId("ranges"), ...this.rangeButtons(state));
    update(
      byId("timeline-key"),
      ...this.describe(scene, metric).map((parts) => element("span", {}, ...parts)),
    );
    this.paint();
  }

  rangeButtons(state) {
    const ranges = RANGES.map(([label, last]) => [label, { ...NO_RANGE, last }]);
    const reset = this.plan?.clock.reset;
    if (reset) ranges.push(["Since reset", { ...NO_RANGE, start: reset }]);
    return ranges.map(([label, range]) => {
      const isShown = !differIn(["last", "start", "end"], range, state);
      return button({ onclick: () => this.store.set(range), "aria-pressed": isShown }, label);
    });
  }

  describe({ refusals }, metric) {
    if (!this.plan) return [];
    if (refusals.timeline) return refusals.profile ? [] : [[refusals.timeline]];
    const swatch = (colour) => element("span", { className: "swatch", style: `background: ${colour}` });
    const key = ({ name, colour, metric, points }) => {
      const peak = peakOf(points);
      const figure = [
        " peaks at ",
        bold(formatAmount(peak, metric.raw_unit)),
        metric.adds_up ? " a second" : "",
      ];
      return [
        swatch(colour),
        element("span", { className: "key-name" }, name),
        ...(peak ? figure : [": none"]),
      ];
    };
    const { selection } = this;
    const bars = { name: metric.title, colour: theme.colours.accent, metric, points: this.bars };
    return [
      ...[bars, ...this.lines].map(key),
      selection
        ? [bold(formatSpan(selection.to - selection.from)), " selected"]
        : ["Drag to select a window."],
    ];
  }

  paint() {
    if (!this.plan) {
      prepareCanvas(this.canvas);
      return;
    }
    const { range, clock, base, now } = this.plan;
    const selection = this.drag?.window ?? this.selection;
    const chart = new Chart(this.canvas, range);
    const sharing = this.lines.filter((line) => !line.hasOwnScale).flatMap((line) => line.points);
    const scale = chart.scaleFor([...this.bars, ...sharing]);
    chart.bars(this.bars, scale, selection);
    for (const { points, colour, hasOwnScale } of this.lines) {
      chart.line(points, hasOwnScale ? chart.scaleFor(points) : scale, colour);
    }
    if (base?.run.id === now.run.id) chart.outline(base.window, theme.colours.shrank, "base");
    if (selection) chart.outline(selection, theme.colours.text);
    if (clock.reset > range.from) chart.mark(clock.reset, "reset");
    chart.axis();
  }

  select(window, options) {
    this.store.set(window ?? cleared("from", "to"), options);
  }

  zoom() {
    if (this.selection) this.store.set({ ...NO_RANGE, start: this.selection.from, end: this.selection.to });
  }

  // Widened to whole bars, and to whole slices.
  windowAround(from, to) {
    const touched = this.bars.filter((bar) => bar.to > from && bar.from < to);
    return this.plan.clock.snap(
      touched.length ? { from: touched[0].from, to: touched.at(-1).to } : { from, to },
    );
  }

  windowBetween(...xs) {
    const { from, to } = this.plan.range;
    const { left, width } = this.canvas.getBoundingClientRect();
    const times = xs.map((x) => from + Math.min(1, Math.max(0, (x - left) / width)) * (to - from));
    return this.windowAround(Math.min(...times), Math.max(...times));
  }

  startDrag(event) {
    if (!this.plan || event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { x: event.clientX, window: null };
  }

  continueDrag({ clientX: x }) {
    if (!this.drag) return;
    this.drag.window = Math.abs(x - this.drag.x) < SHORTEST_DRAG ? null : this.windowBetween(this.drag.x, x);
    this.paint();
  }

  // A click, which has no window, clears the selection.
  endDrag(event) {
    if (!this.drag) return;
    this.continueDrag(event);
    const { window } = this.drag;
    this.cancelDrag();
    this.select(window);
  }

  cancelDrag() {
    this.drag = null;
    this.draw(this.view);
  }

  // Moves the window by its own width. The first press selects a part at that end of the range.
  move(direction) {
    const { range } = this.plan;
    const width = this.selection
      ? this.selection.to - this.selection.from
      : (range.to - range.from) / KEYBOARD_STEPS;
    const { from: before, to: after } = this.selection ?? { from: range.to, to: range.from };
    const [from, to] = direction > 0 ? [after, after + width] : [before - width, before];
    if (to > range.from && from < range.to) this.select(this.windowAround(from, to), { gesture: "timeline" });
  }

  // Moves the window's end by one bar.
  stretch(direction) {
    const { from, to } = this.selection;
    const ends = this.bars.map((bar) => this.plan.clock.snap(bar).to).filter((end) => end > from);
    const end = direction > 0 ? ends.find((found) => found > to) : ends.findLast((found) => found < to);
    if (end) this.select({ from, to: end }, { gesture: "timeline" });
  }

  press(event) {
    if (!this.plan || event.altKey || event.ctrlKey || event.metaKey) return;
    const step = (direction) =>
      event.shiftKey && this.selection ? this.stretch(direction) : this.move(direction);
    const action = {
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      Enter: () => this.zoom(),
      Escape: this.drag ? () => this.cancelDrag() : this.selection && (() => this.select(null)),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
