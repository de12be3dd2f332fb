// The figures of the frame under the pointer or the keyboard's cursor.

const TOOLTIP_GAP = 16;

function figureTable(headings, rows) {
  const row = (cellTag, [label, ...cells]) =>
    element("tr", {}, element("th", {}, label), ...cells.map((cell) => element(cellTag, {}, cell)));
  return element("table", {}, row("th", ["", ...headings]), ...rows.map((cells) => row("td", cells)));
}

function formatCalls({ calls, recursiveCalls }) {
  if (calls === null) return "not counted";
  return formatCount(calls) + (recursiveCalls ? ` + ${formatCount(recursiveCalls)} recursive` : "");
}

// An inverted frame is a path by which time was reached, and has no time of its own.
function describeFrame(frame, model) {
  const time = (ns) => timeWithShare(ns, model.total.now);
  if (!frame.isFunction) return figureTable([], [["Total", time(frame.now)]]);
  const whole = frame.owner.now;
  const rows = [
    ["Total", time(frame.now), time(whole.total)],
    ["Self", frame.self ? time(frame.self[0]) : "", time(whole.self)],
    ["Calls", "", formatCalls(whole)],
  ];
  if (whole.calls && whole.hasTimePerCall) {
    rows.push(["Total per call", "", formatTime(whole.perCall(whole.total))]);
    rows.push(["Self per call", "", formatTime(whole.perCall(whole.self))]);
  }
  return figureTable(["Here", "Whole function"], rows);
}

function describeChange(frame, model) {
  const row = (label, base, now, format) => [
    label,
    format(base),
    format(now),
    changeElement(base, now, format),
  ];
  const rows = [row("Total here", frame.base, frame.now, formatTime)];
  if (frame.isFunction) {
    const { base, now } = frame.owner;
    if (frame.self) rows.push(row("Self here", frame.self[1], frame.self[0], formatTime));
    rows.push(row("Function's self", base.self, now.self, formatTime));
    rows.push(row("Function's total", base.total, now.total, formatTime));
    rows.push(row("Function's calls", base.calls, now.calls, formatCount));
    rows.push(row("Total per call", base.perCall(base.total), now.perCall(now.total), formatTime));
  }
  const change = Math.abs(frame.now - frame.base);
  const noisy = change > 0 && change <= model.noise(frame.base, frame.now);
  const remark = noisy ? "The change here is within sampling noise." : "";
  return element("div", {}, figureTable(["Base", "New", "Change"], rows), element("p", {}, remark));
}

class Tooltip {
  box = byId("tooltip");
  frame = null;

  show(frame, model, position) {
    this.box.hidden = !frame;
    if (frame && frame !== this.frame) {
      this.box.replaceChildren(
        element("h2", {}, frame.owner.name),
        element("p", {}, frame.owner.detail ?? frame.owner.module?.path ?? ""),
        (model.isDiff ? describeChange : describeFrame)(frame, model),
      );
    }
    this.frame = frame;
    if (frame) this.place(position);
  }

  place({ x, y }) {
    const { offsetWidth: width, offsetHeight: height } = this.box;
    const fitsBelow = y + TOOLTIP_GAP + height < innerHeight;
    this.box.style.left = `${Math.max(0, Math.min(x + TOOLTIP_GAP, innerWidth - width - TOOLTIP_GAP))}px`;
    this.box.style.top = `${Math.max(0, fitsBelow ? y + TOOLTIP_GAP : y - TOOLTIP_GAP - height)}px`;
  }
}
