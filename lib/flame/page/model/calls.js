// A function's callers and callees, with the figures that gprofctl graph gives their arcs.

// `direction` is "callers" or "callees". Each is {fn, now, base}, where a side is {total, calls}.
function findArcs(model, chosen, direction) {
  const arcs = new Map();
  const arcTo = (fn) => {
    const side = () => ({ total: 0, calls: null });
    if (!arcs.has(fn)) arcs.set(fn, { fn, now: side(), base: side(), countedUntil: 0 });
    return arcs.get(fn);
  };
  const otherEnd = (caller, callee) =>
    direction === "callers" ? callee === chosen && caller : caller === chosen && callee;

  const { parent, fn, entered, left } = model.nodes;
  const otherEndAt = (node) => parent[node] >= 0 && otherEnd(fn[parent[node]], fn[node]);
  const nodes = [...parent.keys()].filter(otherEndAt).sort((a, b) => entered[a] - entered[b]);
  for (const node of nodes) {
    const arc = arcTo(otherEndAt(node));
    // A sample counts once, however often the arc is on its stack.
    if (entered[node] < arc.countedUntil) continue;
    arc.countedUntil = left[node];
    for (const [side, totals] of Object.entries(model.nodeTotals)) arc[side].total += totals[node];
  }
  for (const { caller, callee, side, calls } of model.arcs) {
    const other = otherEnd(caller, callee);
    if (other) arcTo(other)[side].calls += calls;
  }
  const weight = ({ now, base }) => Math.abs(now.total) + Math.abs(base.total);
  return [...arcs.values()].sort((a, b) => weight(b) - weight(a) || b.now.calls - a.now.calls);
}
