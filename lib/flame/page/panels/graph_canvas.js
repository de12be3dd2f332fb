// Lays out a tree of frames, and paints it on a canvas.
// Only frames wide enough to see are laid out, and only the rows in view are painted.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1.5;
const NARROWEST_LABEL = 32;
const LABEL_INSET = 5;

class GraphCanvas {
  scroller = byId("graph");
  extent = byId("graph-extent");
  canvas = byId("graph-canvas");
  // By depth, boxes {frame, x, width} from left to right. One with no frame is many narrow ones.
  rows = [];
  width = 0;

  // `zoomed` is the frame that fills the width, or null for an empty graph.
  layOut(zoomed) {
    this.width = this.scroller.clientWidth;
    this.rows = [];
    if (zoomed?.weight) {
      for (let frame = zoomed; frame; frame = frame.parent) {
        this.rows[frame.depth] = [{ frame, x: 0, width: this.width }];
      }
      const scale = this.width / zoomed.weight;
      for (let row = this.rows.at(-1); (row = this.rowUnder(row, scale)).length;) this.rows.push(row);
    }
    this.extent.style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.scroller.clientHeight)}px`;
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

  boxOf(frame) {
    return this.rows[frame.depth]?.find((box) => box.frame === frame);
  }

  // Positions {x, y} are in the browser's window.
  frameAt({ x, y }) {
    const corner = this.scroller.getBoundingClientRect();
    const depth = Math.floor((y - corner.top + this.scroller.scrollTop) / ROW_HEIGHT);
    const box = this.rows[depth]?.findLast((found) => found.x <= x - corner.left);
    return box && x - corner.left < box.x + box.width ? box.frame : null;
  }

  positionOf(frame) {
    const corner = this.scroller.getBoundingClientRect();
    const y = corner.top + (frame.depth + 0.5) * ROW_HEIGHT - this.scroller.scrollTop;
    return { x: corner.left + (this.boxOf(frame)?.x ?? 0), y };
  }

  scrollTo(frame) {
    const top = frame.depth * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(top, Math.max(lowest, this.scroller.scrollTop));
  }

  // `styleOf` gives a frame's {fill, faded, outline}.
  paint(styleOf) {
    const { clientHeight: height, scrollTop } = this.scroller;
    this.canvas.style.width = `${this.width}px`;
    this.canvas.style.height = `${height}px`;
    const context = prepareCanvas(this.canvas, this.width, height);
    context.font = `12px ${theme.colours.sans}`;
    context.lineWidth = 2;
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + height) / ROW_HEIGHT));
    for (let depth = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)); depth < end; depth++) {
      for (const box of this.rows[depth])
        paintBox(context, box, depth * ROW_HEIGHT - scrollTop, styleOf(box.frame));
    }
  }
}

function paintBox(context, { frame, x, width }, y, { fill, faded, outline }) {
  const left = Math.round(x);
  const size = Math.max(1, Math.round(x + width) - left - (width >= 3 ? 1 : 0));
  context.globalAlpha = faded ? 0.35 : 1;
  context.fillStyle = fill;
  if (size > 6 && context.roundRect) {
    context.beginPath();
    context.roundRect(left, y, size, ROW_HEIGHT - 1, 3);
    context.fill();
  } else {
    context.fillRect(left, y, size, ROW_HEIGHT - 1);
  }
  context.globalAlpha = 1;
  if (outline) {
    context.strokeStyle = outline;
    context.strokeRect(left + 1, y + 1, size - 2, ROW_HEIGHT - 3);
  }
  if (frame && size >= NARROWEST_LABEL) {
    context.fillStyle = faded ? theme.colours.muted : theme.colours.text;
    const label = fitText(context, frame.owner.name, size - 2 * LABEL_INSET);
    context.fillText(label, left + LABEL_INSET, y + ROW_HEIGHT / 2);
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
