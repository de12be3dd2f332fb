// The tree that the graph draws: top down or inverted, whole or by thread.
// A frame holds the entries that pass through it, and finds its children only when it is laid out.

class Frame {
  // `owner` is a function, a thread or the whole profile.
  constructor(owner, parent, entries) {
    this.owner = owner;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.entries = entries;
    [this.now, this.base, this.weight] = sumSides(entries);
    this.found = null;
  }

  get isFunction() {
    return this.owner.now !== undefined;
  }

  // The widest first.
  get children() {
    this.found ??= this.findChildren().sort(
      (a, b) => b.weight - a.weight || (a.owner.name < b.owner.name ? -1 : 1),
    );
    return this.found;
  }

  // The keys that lead here from the root, which are good in a later profile too.
  get path() {
    const keys = [];
    for (let frame = this; frame.parent; frame = frame.parent) keys.push(frame.owner.key);
    return keys.reverse();
  }

  // The frame at the end of a path, or the last that there is on the way.
  follow(path) {
    let frame = this;
    for (const key of path) {
      const child = findByKey(frame.children, key, (found) => found.owner);
      if (!child) break;
      frame = child;
    }
    return frame;
  }
}

// As [now, base, weight]. The weight gives room to both sides and both signs, so that what has gone
// is seen too.
function sumSides(entries) {
  let now = 0;
  let base = 0;
  let weight = 0;
  for (const { side, amount } of entries) {
    if (side === "now") now += amount;
    else base += amount;
    weight += Math.abs(amount);
  }
  return [now, base, weight];
}

// Entries are in depth-first order, so a node's own come first, and each child's lie together.
class TopDownFrame extends Frame {
  constructor(owner, parent, entries, nodes, node = -1) {
    super(owner, parent, entries);
    this.nodes = nodes;
    this.node = node;
  }

  // As [now, base].
  get self() {
    return sumSides(this.entries.filter((entry) => entry.node === this.node));
  }

  findChildren() {
    const { entries, nodes } = this;
    const children = [];
    let end = 0;
    while (entries[end]?.node === this.node) end++;
    for (
      let child = nodes.firstChild[this.node + 1];
      end < entries.length;
      child = nodes.nextSibling[child]
    ) {
      const start = end;
      while (end < entries.length && nodes.entered[entries[end].node] < nodes.left[child]) end++;
      if (end > start)
        children.push(new TopDownFrame(nodes.fn[child], this, entries.slice(start, end), nodes, child));
    }
    return children;
  }
}

// `nextNodes` has, for each entry, the node that its stack goes on to on the way to the root.
class InvertedFrame extends Frame {
  constructor(owner, parent, entries, nodes, nextNodes = entries.map((entry) => entry.node)) {
    super(owner, parent, entries);
    this.nodes = nodes;
    this.nextNodes = nextNodes;
  }

  findChildren() {
    const { nodes } = this;
    const callers = new Map();
    this.nextNodes.forEach((node, i) => {
      if (node < 0) return;
      let caller = callers.get(nodes.fn[node]);
      if (!caller) callers.set(nodes.fn[node], (caller = { entries: [], nextNodes: [] }));
      caller.entries.push(this.entries[i]);
      caller.nextNodes.push(nodes.parent[node]);
    });
    return Array.from(
      callers,
      ([fn, { entries, nextNodes }]) => new InvertedFrame(fn, this, entries, nodes, nextNodes),
    );
  }
}

class ThreadsFrame extends Frame {
  constructor(owner, model, FrameKind) {
    super(owner, null, model.entries);
    this.model = model;
    this.FrameKind = FrameKind;
  }

  findChildren() {
    const entriesOf = new Map(this.model.threads.map((thread) => [thread, []]));
    for (const entry of this.entries) entriesOf.get(entry.thread).push(entry);
    return Array.from(
      entriesOf,
      ([thread, entries]) => new this.FrameKind(thread, this, entries, this.model.nodes),
    );
  }
}

function buildFrames(model, inverted, byThread) {
  const FrameKind = inverted ? InvertedFrame : TopDownFrame;
  const everything = { name: "all", detail: "Every sample in the profile" };
  if (byThread) return new ThreadsFrame(everything, model, FrameKind);
  return new FrameKind(everything, null, model.entries, model.nodes);
}
