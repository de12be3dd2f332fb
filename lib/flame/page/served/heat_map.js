// The calls of one timed function, by when they ended and how long they took. Dragging over a patch
// selects the samples that were taken inside those calls.

const DURATION_LABEL_SPACING = 22;
const NO_CALLS = cleared("slower_than", "faster_than", "inside");

// As a DURATION, which gprofctl takes too. Rows end on whole microseconds.
function durationText(seconds) {
  const us = Math.round(seconds * 1e6);
  if (!us) return "";
  return us % 1e6 === 0 ? `${us / 1e6}s` : us % 1e3 === 0 ? `${us / 1e3}ms` : `${us}us`;
}

// The limits of the rows, from the lowest that has calls to the highest, with the empty ones between.
function rowLimits(cells) {
  const all = [0];
  const highest = cells.reduce((most, cell) => Math.max(most, cell.high), 0);
  for (let decade = 1; all.at(-1) < highest; decade *= 10)
    all.push(...[1, 2, 3, 5, 7].map((digit) => (digit * decade) / 1e6));
  const lowest = cells.reduce((least, cell) => Math.min(least, cell.low), highest);
  return all.filter((limit) => limit >= lowest && limit <= highest);
}

class HeatMapPanel {
  canvas = byId("heat-map");
  plan = null;
  drag = null; // {x, y, patch}; the map holds still while it lasts

  constructor(store) {
    this.store = store;
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.canvas.addEventListener("pointermove", (event) => this.continueDrag(event));
    this.canvas.addEventListener("pointerup", (event) => this.endDrag(event));
    this.canvas.addEventListener("pointercancel", () => this.cancelDrag());
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    byId("timed-function").addEventListener("change", ({ target }) =>
      store.set({ ...NO_CALLS, timed: target.value }),
    );
    onClick({ "clear-calls": () => store.set({ ...NO_CALLS, ...cleared("from", "to") }) });
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  draw(view) {
    this.view = view;
    if (this.drag) return;
    const { state, scene } = view;
    const functions = scene.answers.latency?.functions ?? [];
    this.timed = functions.find((found) => found.heat_map?.length);
    this.plan = this.timed ? scene.plan : null;
    byId("calls").hidden = !this.plan;
    if (!this.plan) return;
    this.cells = this.timed.heat_map.map((cell) => ({
      from: parseTime(cell.from),
      to: parseTime(cell.to),
      low: cell.from_seconds,
      high: cell.up_to_seconds,
      calls: cell.calls,
    }));
    this.limits = rowLimits(this.cells);
    const choices = functions.filter((found) => found.calls).map(({ name }) => name);
    update(byId("timed-function"), ...choices.map((value) => element("option", { value }, safeText(value))));
    showValue(byId("timed-function"), this.timed.name);
    byId("clear-calls").hidden = !state.inside;
    update(byId("heat-map-key"), ...this.describe().map((parts) => element("span", {}, ...parts)));
    this.paint();
  }

  describe() {
    const figure = (name, key) => [`${name} `, bold(formatTime(this.timed[key] * SECOND))];
    return [
      [bold(plural(this.timed.calls, "call"))],
      figure("median", "p50_seconds"),
      figure("99%", "p99_seconds"),
      figure("max", "max_seconds"),
      ["Drag over calls to see what they did."],
    ];
  }

  // A patch is {from, to, first, end}: a window, and the positions of its rows' limits.
  get chosen() {
    const { state } = this.view;
    if (!state.inside) return null;
    const position = (text) => this.limits.findIndex((limit) => durationText(limit) === text);
    const end = state.faster_than ? position(state.faster_than) : -1;
    return {
      ...(this.plan.clock.selection(state.from, state.to) ?? this.plan.range),
      first: Math.max(0, position(state.slower_than)),
      end: end < 0 ? this.limits.length - 1 : end,
    };
  }

  // The shade follows the logarithm, or one slow call among a million would not show.
  paint() {
    if (!this.plan) return;
    const chart = new Chart(this.canvas, this.plan.range);
    const { context } = chart;
    const yOf = (row) => Math.round(chart.height * (1 - row / (this.limits.length - 1)));
    const area = ({ from, to }, first, end) => [
      chart.xOf(from),
      yOf(end),
      Math.max(2, chart.xOf(to) - chart.xOf(from)),
      Math.max(1, yOf(first) - yOf(end)),
    ];
    const density = (cell) => Math.log1p(cell.calls / Math.max(1, cell.to - cell.from));
    const densest = this.cells.reduce((most, cell) => Math.max(most, density(cell)), 0);
    context.fillStyle = theme.colours.accent;
    for (const cell of this.cells) {
      const row = this.limits.indexOf(cell.low);
      context.globalAlpha = 0.2 + (0.8 * density(cell)) / densest;
      context.fillRect(...area(cell, row, row + 1));
    }
    Object.assign(context, { globalAlpha: 1, fillStyle: theme.colours.text, strokeStyle: theme.colours.text });
    let labelled = Infinity;
    this.limits.slice(0, -1).forEach((limit, row) => {
      if (!limit || labelled - yOf(row) < DURATION_LABEL_SPACING || yOf(row) < 10) return;
      labelled = yOf(row);
      context.fillRect(0, labelled - 1, 4, 1);
      context.fillText(formatTime(limit * SECOND), 6, labelled - 6);
    });
    const patch = this.drag?.patch ?? this.chosen;
    if (patch) context.strokeRect(...area(patch, patch.first, patch.end));
    chart.axis();
  }

  // Widened to whole cells, and to whole slices.
  patchBetween(...corners) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const { range, clock } = this.plan;
    const within = (share) => Math.min(1, Math.max(0, share));
    const rowCount = this.limits.length - 1;
    const times = corners.map(({ x }) => range.from + within((x - left) / width) * (range.to - range.from));
    const rows = corners.map(({ y }) =>
      Math.min(rowCount - 1, Math.floor(within(1 - (y - top) / (height - AXIS_HEIGHT)) * rowCount)),
    );
    const window = { from: Math.min(...times), to: Math.max(...times) };
    for (const { from, to } of this.cells) {
      if (from < window.from && to > window.from) window.from = from;
      if (from < window.to && to > window.to) window.to = to;
    }
    return { ...clock.snap(window), first: Math.min(...rows), end: Math.max(...rows) + 1 };
  }

  // The top row has no upper limit, so that slower calls which come later are in it.
  select({ first, end, ...window }, options) {
    const calls = {
      inside: globFor(safeText(this.timed.name)),
      slower_than: durationText(this.limits[first]),
      faster_than: end < this.limits.length - 1 ? durationText(this.limits[end]) : "",
    };
    this.store.set({ ...window, ...calls }, options);
  }

  startDrag({ button: pressed, pointerId, clientX: x, clientY: y }) {
    if (!this.plan || pressed !== 0) return;
    this.canvas.setPointerCapture(pointerId);
    this.drag = { x, y, patch: null };
  }

  continueDrag({ clientX: x, clientY: y }) {
    if (!this.drag) return;
    this.drag.patch = this.patchBetween(this.drag, { x, y });
    this.paint();
  }

  // A click selects one cell.
  endDrag(event) {
    if (!this.drag) return;
    this.continueDrag(event);
    const { patch } = this.drag;
    this.cancelDrag();
    this.select(patch);
  }

  cancelDrag() {
    this.drag = null;
    this.draw(this.view);
  }

  // The arrows move the least duration, down from the top row. The timeline has the keys for time.
  press(event) {
    const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!this.plan || (!step && event.key !== "Escape")) return;
    event.preventDefault();
    const end = this.limits.length - 1;
    const first = Math.min(end - 1, Math.max(0, (this.chosen?.first ?? end) + step));
    if (step) this.select({ first, end }, { gesture: "heat map" });
    else if (this.drag) this.cancelDrag();
    else this.store.set(NO_CALLS);
  }
}
