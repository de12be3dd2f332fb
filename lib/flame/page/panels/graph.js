// The flame graph: its colours, its footer, and moving through it by pointer, finger and keyboard.

const LEGEND_MODULES = 5;
const READABLE_WIDTH = 100;

// The parts of a frame that were added and taken away, for a metric that can be negative.
const gainOf = (frame) => (frame.weight + frame.now) / 2;
const lossOf = (frame) => (frame.weight - frame.now) / 2;

function fillOf(frame, { model, matches }) {
  if (model.isDiff) return changeFill(frame.base, frame.now, model.noise(frame.base, frame.now));
  if (model.showsChange) return changeFill(lossOf(frame), gainOf(frame), 0);
  if (matches?.has(frame.owner)) return theme.fill(MATCH_HUE, 1);
  return moduleFill(frame.owner.module, (frame.owner.shade ??= shadeOf(frame.owner.name)));
}

function legendOf(model) {
  const entries = model.showsChange
    ? [
        ["grew", changeFill(0, 1, 0)],
        [model.isDiff ? "same, or within noise" : "same", changeFill(1, 1, 0)],
        ["shrank", changeFill(1, 0, 0)],
      ]
    : model.busiestModules.slice(0, LEGEND_MODULES).map((module) => [module.name, moduleFill(module)]);
  return entries.map(([name, colour]) =>
    element("li", {}, element("span", { className: "swatch", style: `background: ${colour}` }), name),
  );
}

function figuresOf(frame, model) {
  if (model.isDiff) return `: ${model.format(frame.base)} → ${model.format(frame.now)}`;
  return `: ${model.format(frame.now)}, ${formatShare(frame.now, model.weight.now)} of all`;
}

class GraphPanel {
  canvas = new GraphCanvas();
  tooltip = new Tooltip();
  view = null;
  cursor = null; // the frame that the pointer or the keyboard is on
  mouse = null; // where the mouse is, while it is what moved the cursor
  remark = ""; // about the latest step through the matches
  findFrames = remembered((model, root, matches, chosen) =>
    findFrames(model, root, matches ?? new Set([chosen])),
  );
  keys = { n: () => this.goToMatch(1), N: () => this.goToMatch(-1) };

  constructor(store) {
    this.store = store;
    const { scroller, canvas } = this.canvas;
    canvas.addEventListener("pointerdown", (event) => (this.isTouch = event.pointerType === "touch"));
    canvas.addEventListener("pointermove", (event) => event.pointerType === "touch" || this.hover(event));
    canvas.addEventListener("pointerleave", () => this.mouse && this.point(null));
    canvas.addEventListener("click", (event) => this.click(event));
    scroller.addEventListener("blur", () => this.point(null));
    scroller.addEventListener("keydown", (event) => this.press(event));
    addEventListener("scroll", () => this.paint(), { capture: true });
    new ResizeObserver(() => this.draw(this.view)).observe(scroller);
  }

  focus() {
    this.canvas.scroller.focus({ preventScroll: true });
  }

  draw(view) {
    const { state, scene, model, root, zoomed } = view;
    const { inverted, byThread } = this.view?.state ?? state;
    const isSameShape = inverted === state.inverted && byThread === state.byThread;
    this.view = view;
    const message = scene.message || (model.entries.length ? "" : `There is no ${model.metric.title} here.`);
    byId("message").hidden = !message;
    update(byId("message"), message);
    update(byId("legend"), ...(message ? [] : legendOf(model)));

    this.canvas.layOut(zoomed);
    if (!isSameShape) this.canvas.scroller.scrollTop = 0;
    // A new profile has new frames.
    const cursor = this.mouse
      ? this.canvas.frameAt(this.mouse)
      : this.cursor && root?.follow(this.cursor.path);
    this.cursor = cursor && isSameShape && this.canvas.boxOf(cursor) ? cursor : null;
    this.paint();
  }

  styleOf(frame) {
    const { matches, zoomed, chosen } = this.view;
    if (!frame) return { fill: theme.colours.line, faded: matches !== null };
    const outline = frame.owner === chosen ? theme.colours.chosen : null;
    return {
      fill: fillOf(frame, this.view),
      faded: matches ? !matches.has(frame.owner) : frame.depth < zoomed.depth,
      outline: frame === this.cursor ? theme.colours.text : outline,
    };
  }

  paint() {
    this.canvas.paint((frame) => this.styleOf(frame));
    this.showCursor();
  }

  showCursor() {
    const { cursor, view } = this;
    this.tooltip.show(cursor, view.model, cursor && (this.mouse ?? this.canvas.positionOf(cursor)));
    update(byId("status"), ...(this.canvas.rows.length ? this.describeCursor() : []));
  }

  describeCursor() {
    const { state, model, zoomed } = this.view;
    if (this.cursor) return [this.remark, bold(this.cursor.owner.name), figuresOf(this.cursor, model)];
    if (this.remark) return [this.remark];
    if (zoomed.depth < state.zoom.length) {
      return [bold(safeText(nameInKey(state.zoom.at(-1)))), " is not here, so the zoom stops short of it."];
    }
    if (zoomed.parent) return ["Zoomed to ", bold(zoomed.owner.name), figuresOf(zoomed, model)];
    const isTouch = matchMedia("(pointer: coarse)").matches;
    return [isTouch ? "Tap a box for its figures, and again to zoom." : "Click to zoom. Press ? for keys."];
  }

  point(frame, { mouse = null, remark = "" } = {}) {
    const hasMoved = frame !== this.cursor;
    Object.assign(this, { cursor: frame, mouse, remark });
    if (hasMoved) this.paint();
    else this.showCursor();
  }

  hover({ clientX: x, clientY: y }) {
    const frame = this.canvas.frameAt({ x, y });
    this.canvas.canvas.style.cursor = frame ? "pointer" : "";
    this.point(frame, { mouse: { x, y } });
  }

  // A finger cannot hover, so its first tap only points.
  click({ clientX: x, clientY: y }) {
    const frame = this.canvas.frameAt({ x, y });
    const onlyPoints = !frame || (this.isTouch && frame !== this.cursor);
    this.point(onlyPoints ? frame : null);
    if (!onlyPoints) this.open(frame);
  }

  open(frame) {
    this.store.set({ zoom: frame.path, function: frame.isFunction ? frame.owner.key : "" });
  }

  // Puts the cursor on a frame, first zooming as little as it takes to show it this wide.
  moveTo(frame, leastWidth = NARROWEST_BOX, remark = "") {
    if (!frame) return;
    if (!(this.canvas.boxOf(frame)?.width >= leastWidth)) {
      const heaviest = (frame.weight * this.canvas.width) / leastWidth;
      let outer = frame;
      while (outer.parent?.weight <= heaviest) outer = outer.parent;
      this.store.set({ zoom: outer.path }, { gesture: "moving" });
    }
    this.canvas.scrollTo(frame);
    this.point(frame, { remark });
  }

  // Steps through the search's matches, or else the chosen function's frames, widest first.
  goToMatch(step) {
    const { model, root, matches, chosen } = this.view;
    if (!(matches ? matches.size : chosen)) return;
    const frames = this.findFrames(model, root, matches, chosen);
    if (!frames.length) {
      this.point(null, { remark: "That was called, but is in no sample, so it has no box." });
      return;
    }
    const current = frames.indexOf(this.cursor);
    const next =
      (current < 0 ? Math.min(step, 0) + frames.length : current + step + frames.length) % frames.length;
    const count = frames.length < MOST_FRAMES_FOUND ? frames.length : `the widest ${frames.length}`;
    this.canvas.scroller.focus();
    this.moveTo(frames[next], READABLE_WIDTH, `${next + 1} of ${count}, `);
  }

  neighbour(frame, step) {
    const frames = this.canvas.rows[frame.depth].map((box) => box.frame).filter(Boolean);
    return frames[frames.indexOf(frame) + step];
  }

  childInView(frame) {
    return frame.depth < this.view.zoomed.depth
      ? this.canvas.rows[frame.depth + 1][0].frame
      : frame.children[0];
  }

  openAndMoveTo(frame) {
    if (!frame) return;
    this.open(frame);
    this.moveTo(frame);
  }

  press(event) {
    if (!this.canvas.rows.length || event.altKey || event.ctrlKey || event.metaKey) return;
    const { zoomed } = this.view;
    const from = this.cursor ?? zoomed;
    const action = {
      ArrowUp: () => this.moveTo(from.parent ?? from),
      ArrowDown: () => this.moveTo(this.childInView(from)),
      ArrowLeft: () => this.moveTo(this.neighbour(from, -1)),
      ArrowRight: () => this.moveTo(this.neighbour(from, 1)),
      Home: () => this.moveTo(zoomed),
      Enter: () => this.openAndMoveTo(from),
      Backspace: () => this.openAndMoveTo(zoomed.parent),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
