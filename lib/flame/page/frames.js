// The tree that the graph draws: top down or inverted, whole or by thread.

class Frame {
  now = 0;
  base = 0;
  selfNow = 0;
  selfBase = 0;
  below = [];
  ready = false;

  // `owner` is a function, a thread or the whole profile.
  constructor(owner, parent) {
    this.owner = owner;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    parent?.below.push(this);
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
    if (!this.ready) {
      this.expand();
      this.below.sort((a, b) => b.weight - a.weight || (a.owner.name < b.owner.name ? -1 : 1));
      this.ready = true;
    }
    return this.below;
  }

  expand() {}

  add(time) {
    if (time.side === "now") this.now += time.ns;
    else this.base += time.ns;
  }
}

// Inverted stacks share little, and there can be millions of frames. So a frame keeps the times that
// pass through it, with the node that each goes on to, and finds its callers when it is drawn.
class InvertedFrame extends Frame {
  times = [];
  nextNodes = [];

  constructor(owner, parent, nodes) {
    super(owner, parent);
    this.nodes = nodes;
  }

  pass(time, nextNode) {
    this.add(time);
    if (nextNode < 0) return;
    this.times.push(time);
    this.nextNodes.push(nextNode);
  }

  expand() {
    const callers = new Map();
    this.nextNodes.forEach((node, i) => {
      const fn = this.nodes.fn[node];
      let caller = callers.get(fn);
      if (!caller) callers.set(fn, (caller = new InvertedFrame(fn, this, this.nodes)));
      caller.pass(this.times[i], this.nodes.parent[node]);
    });
    this.times = this.nextNodes = null;
  }
}

function growInverted(owner, parent, times, nodes) {
  const top = new InvertedFrame(owner, parent, nodes);
  for (const time of times) top.pass(time, time.node);
  return top;
}

function growTopDown(owner, parent, times, nodes) {
  const top = new Frame(owner, parent);
  const frames = new Map([[-1, top]]);
  const made = [];
  const missing = [];
  for (const time of times) {
    let node = time.node;
    let frame;
    for (; !(frame = frames.get(node)); node = nodes.parent[node]) missing.push(node);
    while (missing.length) {
      node = missing.pop();
      frame = new Frame(nodes.fn[node], frame);
      frames.set(node, frame);
      made.push(frame);
    }
    frame.add(time);
  }
  for (const frame of made) {
    frame.selfNow = frame.now;
    frame.selfBase = frame.base;
  }
  for (const frame of made.reverse()) addToParent(frame);
  return top;
}

function addToParent(frame) {
  frame.parent.now += frame.now;
  frame.parent.base += frame.base;
}

function buildFrames(model, { inverted, byThread }) {
  const grow = inverted ? growInverted : growTopDown;
  const everything = { name: "all", detail: "Every sample in the profile" };
  if (!byThread) return grow(everything, null, model.times, model.nodes);

  const root = new Frame(everything, null);
  const timesOf = new Map(model.threads.map((thread) => [thread, []]));
  for (const time of model.times) timesOf.get(time.thread).push(time);
  for (const [thread, times] of timesOf) addToParent(grow(thread, root, times, model.nodes));
  return root;
}
