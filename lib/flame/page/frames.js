// The tree that the graph draws: top down or inverted, whole or by thread.
// A frame holds the times that pass through it, and finds its children only when it is laid out.

class Frame {
  // `owner` is a function, a thread or the whole profile.
  constructor(owner, parent, times) {
    this.owner = owner;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.times = times;
    [this.now, this.base] = sumSides(times);
    this.found = null;
  }

  // A comparison gives room to both sides, so that what has gone is seen too.
  get weight() {
    return this.now + this.base;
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
}

function sumSides(times) {
  let now = 0;
  let base = 0;
  for (const time of times) {
    if (time.side === "now") now += time.ns;
    else base += time.ns;
  }
  return [now, base];
}

// Times are in depth-first order, so a node's own come first, and each child's lie together.
class TopDownFrame extends Frame {
  constructor(owner, parent, times, nodes, node = -1) {
    super(owner, parent, times);
    this.nodes = nodes;
    this.node = node;
  }

  // As [now, base].
  get self() {
    return sumSides(this.times.filter((time) => time.node === this.node));
  }

  findChildren() {
    const { times, nodes } = this;
    const children = [];
    let end = 0;
    while (times[end]?.node === this.node) end++;
    for (let child = nodes.firstChild[this.node + 1]; end < times.length; child = nodes.nextSibling[child]) {
      const start = end;
      while (end < times.length && nodes.entered[times[end].node] < nodes.left[child]) end++;
      if (end > start)
        children.push(new TopDownFrame(nodes.fn[child], this, times.slice(start, end), nodes, child));
    }
    return children;
  }
}

// `nextNodes` has, for each time, the node that its stack goes on to on the way to the root.
class InvertedFrame extends Frame {
  constructor(owner, parent, times, nodes, nextNodes = times.map((time) => time.node)) {
    super(owner, parent, times);
    this.nodes = nodes;
    this.nextNodes = nextNodes;
  }

  findChildren() {
    const { nodes } = this;
    const callers = new Map();
    this.nextNodes.forEach((node, i) => {
      if (node < 0) return;
      let caller = callers.get(nodes.fn[node]);
      if (!caller) callers.set(nodes.fn[node], (caller = { times: [], nextNodes: [] }));
      caller.times.push(this.times[i]);
      caller.nextNodes.push(nodes.parent[node]);
    });
    return Array.from(
      callers,
      ([fn, { times, nextNodes }]) => new InvertedFrame(fn, this, times, nodes, nextNodes),
    );
  }
}

class ThreadsFrame extends Frame {
  constructor(owner, model, FrameKind) {
    super(owner, null, model.times);
    this.model = model;
    this.FrameKind = FrameKind;
  }

  findChildren() {
    const timesOf = new Map(this.model.threads.map((thread) => [thread, []]));
    for (const time of this.times) timesOf.get(time.thread).push(time);
    return Array.from(
      timesOf,
      ([thread, times]) => new this.FrameKind(thread, this, times, this.model.nodes),
    );
  }
}

function buildFrames(model, { inverted, byThread }) {
  const FrameKind = inverted ? InvertedFrame : TopDownFrame;
  const everything = { name: "all", detail: "Every sample in the profile" };
  if (byThread) return new ThreadsFrame(everything, model, FrameKind);
  return new FrameKind(everything, null, model.times, model.nodes);
}
