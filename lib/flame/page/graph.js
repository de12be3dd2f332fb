// Draws a tree of frames on a canvas, and moves through it by pointer and keyboard.
// Only frames wide enough to see are laid out, and only the rows in view are drawn.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1.5;
const NARROWEST_LABEL = 32;
const LABEL_INSET = 5;

class Graph {
  scroller = byId("graph");
  extent = byId("graph-extent");
  canvas = byId("graph-canvas");
  model = null;
  root = null;
  zoomed = null;
  cursor = null; // the frame that the pointer or the keyboard is on
  matches = null; // a Set of functions, while searching
  // By depth, boxes {frame, x, width} from left to right. One with no frame is many narrow ones.
  rows = [];

  // `onPoint` is given a frame and where it is on screen, or null. `onZoom` is given nothing.
  constructor({ onPoint, onZoom }) {
    this.onPoint = onPoint;
    this.onZoom = onZoom;
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => this.point(null));
    this.canvas.addEventListener("click", (event) => this.click(event));
    this.scroller.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("blur", () => this.point(null));
    this.scroller.addEventListener("keydown", (event) => this.press(event));
    addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => this.root && this.layOut()).observe(this.scroller);
  }

  show(model, root) {
    this.model = model;
    this.root = root;
    this.scroller.scrollTop = 0;
    this.zoom(root);
  }

  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  zoom(frame) {
    this.zoomed = frame;
    this.cursor = null;
    this.layOut();
    this.onPoint(null);
    this.onZoom();
  }

  layOut() {
    this.width = this.scroller.clientWidth;
    this.rows = [];
    for (let frame = this.zoomed; frame; frame = frame.parent) {
      this.rows[frame.depth] = [{ frame, x: 0, width: this.width }];
    }
    const scale = this.width / this.zoomed.weight;
    for (let row = this.rows.at(-1); (row = this.rowUnder(row, scale)).length;) this.rows.push(row);
    this.extent.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.scroller.clientHeight)}px`;
    this.draw();
  }

  rowUnder(row, scale) {
    const boxes = [];
    for (let { frame, x } of row) {
      let narrow = 0;
      for (const child of frame?.children ?? []) {
        const width = child.weight * scale;
        if (width < NARROWEST_BOX) {
          narrow += width;
        } else {
          boxes.push({ frame: child, x, width });
          x += width;
        }
      }
      if (narrow >= NARROWEST_BOX) boxes.push({ frame: null, x, width: narrow });
    }
    return boxes;
  }

  draw() {
    if (!this.root) return;
    const { clientHeight: height, scrollTop } = this.scroller;
    this.canvas.style.width = `${this.width}px`;
    this.canvas.style.height = `${height}px`;
    const context = prepareCanvas(this.canvas, this.width, height);
    context.font = `12px ${theme.colours.sans}`;
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + height) / ROW_HEIGHT));
    for (let depth = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)); depth < end; depth++) {
      for (const box of this.rows[depth]) this.drawBox(context, box, depth * ROW_HEIGHT - scrollTop);
    }
  }

  fillOf(frame) {
    if (!frame) return theme.colours.line;
    if (this.model.isDiff) {
      return changeFill(frame.base, frame.now, this.model.noise(frame.base, frame.now));
    }
    if (this.matches?.has(frame.owner)) return theme.fill(MATCH_HUE, 1);
    return moduleFill(frame.owner.module, (frame.owner.shade ??= shadeOf(frame.owner.name)));
  }

  isFaded(frame) {
    if (this.matches) return !this.matches.has(frame?.owner);
    return frame !== null && frame.depth < this.zoomed.depth;
  }

  drawBox(context, { frame, x, width }, y) {
    const left = Math.round(x);
    const size = Math.max(1, Math.round(x + width) - left - (width >= 3 ? 1 : 0));
    const faded = this.isFaded(frame);
    context.globalAlpha = faded ? 0.35 : 1;
    context.fillStyle = this.fillOf(frame);
    if (size > 6 && context.roundRect) {
      context.beginPath();
      context.roundRect(left, y, size, ROW_HEIGHT - 1, 3);
      context.fill();
    } else {
      context.fillRect(left, y, size, ROW_HEIGHT - 1);
    }
    context.globalAlpha = 1;
    if (frame && frame === this.cursor) {
      context.strokeStyle = theme.colours.text;
      context.strokeRect(left + 0.5, y + 0.5, size - 1, ROW_HEIGHT - 2);
    }
    if (frame && size >= NARROWEST_LABEL) {
      context.fillStyle = faded ? theme.colours.muted : theme.colours.text;
      const label = fitText(context, frame.owner.name, size - 2 * LABEL_INSET);
      context.fillText(label, left + LABEL_INSET, y + ROW_HEIGHT / 2);
    }
  }

  frameAt(event) {
    const depth = Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    const box = this.rows[depth]?.findLast(({ x }) => x <= event.offsetX);
    return box && event.offsetX < box.x + box.width ? box.frame : null;
  }

  hover(event) {
    const frame = this.frameAt(event);
    this.canvas.style.cursor = frame ? "pointer" : "";
    this.point(frame, { x: event.clientX, y: event.clientY });
  }

  click(event) {
    const frame = this.frameAt(event);
    if (frame) this.zoom(frame);
  }

  point(frame, position) {
    if (frame !== this.cursor) {
      this.cursor = frame;
      this.draw();
    }
    this.onPoint(frame, position);
  }

  // Puts the cursor on a frame, first zooming and scrolling as far as it takes to see it.
  moveTo(frame) {
    if (!frame) return;
    const boxOf = () => this.rows[frame.depth]?.find((box) => box.frame === frame);
    if (!boxOf()) this.zoom(frame.parent);
    if (!boxOf()) this.zoom(frame);
    const top = frame.depth * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(top, Math.max(lowest, this.scroller.scrollTop));
    const corner = this.scroller.getBoundingClientRect();
    const y = corner.top + top - this.scroller.scrollTop + ROW_HEIGHT / 2;
    this.point(frame, { x: corner.left + boxOf().x, y });
  }

  neighbour(frame, step) {
    const frames = this.rows[frame.depth].map((box) => box.frame).filter(Boolean);
    return frames[frames.indexOf(frame) + step];
  }

  childInView(frame) {
    if (frame.depth < this.zoomed.depth) return this.rows[frame.depth + 1][0].frame;
    return frame.children[0];
  }

  zoomAndMoveTo(frame) {
    if (!frame) return;
    this.zoom(frame);
    this.moveTo(frame);
  }

  // Steps through the matches that are laid out, widest first.
  moveToMatch(step) {
    const boxes = this.rows.flat().filter((box) => this.matches?.has(box.frame?.owner));
    const frames = boxes.sort((a, b) => b.width - a.width).map((box) => box.frame);
    const current = frames.indexOf(this.cursor);
    this.scroller.focus();
    this.moveTo(frames.at(current < 0 ? Math.min(step, 0) : (current + step) % frames.length));
  }

  press(event) {
    if (!this.root || event.altKey || event.ctrlKey || event.metaKey) return;
    const from = this.cursor ?? this.zoomed;
    const action = {
      ArrowUp: () => this.moveTo(from.parent ?? from),
      ArrowDown: () => this.moveTo(this.childInView(from)),
      ArrowLeft: () => this.moveTo(this.neighbour(from, -1)),
      ArrowRight: () => this.moveTo(this.neighbour(from, 1)),
      Home: () => this.moveTo(this.zoomed),
      Enter: () => this.zoomAndMoveTo(from),
      Backspace: () => this.zoomAndMoveTo(this.zoomed.parent),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function fitText(context, text, width) {
  const NARROWEST_LETTER = 3;
  let label = text.slice(0, Math.ceil(width / NARROWEST_LETTER));
  let measured = context.measureText(label).width;
  if (label === text && measured <= width) return text;
  for (let length = label.length; length > 1;) {
    length = Math.max(1, Math.min(length - 1, Math.floor((length * width) / measured)));
    label = `${text.slice(0, length)}…`;
    measured = context.measureText(label).width;
    if (measured <= width) break;
  }
  return label;
}
