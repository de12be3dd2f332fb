// The figures of the frame under the pointer or the keyboard's cursor.

const TOOLTIP_GAP = 16;
const TOOLTIP_MARGIN = 4;

function figureTable(headings, rows) {
  const row = (cellTag, [label, ...cells]) =>
    element("tr", {}, element("th", {}, label), ...cells.map((cell) => element(cellTag, {}, cell)));
  return element("table", {}, row("th", ["", ...headings]), ...rows.map((cells) => row("td", cells)));
}

function formatCalls({ calls, recursiveCalls }) {
  if (calls === null) return "not counted";
  return formatCount(calls) + (recursiveCalls ? ` + ${formatCount(recursiveCalls)} recursive` : "");
}

// An inverted frame is a path by which an amount was reached, and has none of its own.
function describeFrame(frame, model) {
  if (!frame.isFunction) return figureTable([], [["Total", model.withShare(frame.now)]]);
  const whole = frame.owner.now;
  const rows = [
    ["Total", model.withShare(frame.now), model.withShare(whole.total)],
    ["Self", frame.self ? model.withShare(frame.self[0]) : "", model.withShare(whole.self)],
    ["Calls", "", formatCalls(whole)],
  ];
  if (whole.calls && whole.hasTimePerCall) {
    rows.push(["Total per call", "", model.format(whole.perCall(whole.total))]);
    rows.push(["Self per call", "", model.format(whole.perCall(whole.self))]);
  } else if (whole.calls) {
    rows.push(["Counted for", "", `${formatShare(whole.countedShare, 1)} of the time`]);
  }
  return figureTable(["Here", "Whole function"], rows);
}

function describeChange(frame, model) {
  const row = (label, base, now, isNoise) => [
    label,
    model.format(base),
    model.format(now),
    base === null || now === null ? UNKNOWN : model.change(base, now, isNoise),
  ];
  const rows = [row("Total here", frame.base, frame.now)];
  if (frame.isFunction) {
    const { base, now, noise } = frame.owner;
    if (frame.self) rows.push(row("Self here", frame.self[1], frame.self[0]));
    const total = row("Function's total", base.total, now.total, noise?.total);
    rows.push(total, row("Function's self", base.self, now.self, noise?.self));
    if (base.calls !== null || now.calls !== null) {
      const calls = [base.allCalls, now.allCalls];
      rows.push(["Function's calls", ...calls.map(formatCount), changeInCalls(...calls)]);
      rows.push(["Total per call", ...[base, now].map((side) => model.format(side.perCall(side.total))), ""]);
    }
  }
  return figureTable(["Base", "New", "Change"], rows);
}

class Tooltip {
  box = byId("tooltip");

  fill = remembered((frame, model) => {
    this.box.replaceChildren(
      element("h2", {}, frame.owner.name),
      element("p", {}, frame.owner.detail ?? frame.owner.module?.path ?? ""),
      (model.isDiff ? describeChange : describeFrame)(frame, model),
    );
  });

  show(frame, model, position) {
    this.box.hidden = !frame;
    if (!frame) return;
    this.fill(frame, model);
    this.place(position);
  }

  place({ x, y }) {
    const { offsetWidth: width, offsetHeight: height } = this.box;
    const { clientWidth, clientHeight } = document.documentElement;
    const top = y + TOOLTIP_GAP + height < clientHeight ? y + TOOLTIP_GAP : y - TOOLTIP_GAP - height;
    const left = Math.min(x + TOOLTIP_GAP, clientWidth - width - TOOLTIP_MARGIN);
    this.box.style.left = `${Math.max(TOOLTIP_MARGIN, left)}px`;
    this.box.style.top = `${Math.max(TOOLTIP_MARGIN, top)}px`;
  }
}
