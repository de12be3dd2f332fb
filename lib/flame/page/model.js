// One profile, or two being compared, as functions, threads and a tree of stacks.
// lib/flame/data.c describes the input.

// What one side says of a function. Calls are null where nothing counted them.
class Figures {
  self = 0;
  total = 0;
  calls = null;
  recursiveCalls = 0;
  hasTimePerCall = false;

  perCall(ns) {
    return this.calls && this.hasTimePerCall ? ns / this.calls : null;
  }
}

class Model {
  modules = new Map();
  functions = [];
  threads = [];
  // A node's parent comes before it, and is -1 for a root.
  nodes = { parent: [], fn: [] };
  // Each is some time of one side ("now" or "base") at one node on one thread. In depth-first order.
  times = [];

  constructor({ profile, base = null, per_second: perSecond = false }) {
    this.isDiff = base !== null;
    this.perSecond = perSecond;
    this.sides = this.isDiff ? { now: profile, base } : { now: profile };
    this.total = {};
    this.period = {};
    // Two sides share functions, threads and nodes by name, as gprofctl diff does.
    this.shared = { functions: new Map(), threads: new Map(), nodes: new Map() };
    for (const [side, data] of Object.entries(this.sides)) this.addSide(side, data);
    this.shared = null;
    this.walkNodes();
    this.sumTotals();
    this.colourModules();
  }

  share(kind, key, make) {
    if (!this.isDiff) return make();
    const known = this.shared[kind];
    if (!known.has(key)) known.set(key, make());
    return known.get(key);
  }

  addSide(side, data) {
    const seconds = (data.to_ns - data.from_ns) / SECOND;
    const scale = this.perSecond && seconds > 0 ? 1 / seconds : 1;
    const callScale = this.perSecond ? scale / data.counted_share : 1;
    const modules = data.modules.map((module) => this.addModule(module));
    const functions = data.functions.map(([name, module, calls, recursiveCalls]) => {
      const fn = this.share("functions", name, () => this.addFunction(name, modules[module]));
      if (calls !== null) fn[side].calls += calls * callScale;
      fn[side].recursiveCalls += recursiveCalls * callScale;
      fn[side].hasTimePerCall = data.has_time_per_call;
      return fn;
    });
    const nodes = this.addNodes(data.nodes, functions);
    const threads = [];
    let total = 0;
    for (let i = 0; i < data.times.length; i += 3) {
      const id = data.times[i + 1];
      const thread = (threads[id + 1] ??= this.addThread(data.threads[id]));
      const time = { node: nodes[data.times[i]], thread, side, ns: data.times[i + 2] * scale };
      this.nodes.fn[time.node][side].self += time.ns;
      this.times.push(time);
      total += time.ns;
    }
    this.total[side] = total;
    this.period[side] = data.samples ? total / data.samples : 0;
  }

  addModule({ path, executable }) {
    const name = path.slice(path.lastIndexOf("/") + 1);
    if (!this.modules.has(path)) this.modules.set(path, { path, name, executable, ns: 0, hue: 0 });
    return this.modules.get(path);
  }

  addFunction(name, module = null) {
    const base = this.isDiff ? new Figures() : null;
    const fn = { id: this.functions.length, name, module, now: new Figures(), base };
    this.functions.push(fn);
    return fn;
  }

  addThread({ name, pid, tid } = { name: "[no thread]" }) {
    return this.share("threads", name, () => {
      const thread = { name: name || "[unnamed]", detail: "Threads of this name" };
      if (!this.isDiff && pid !== undefined) {
        thread.name += tid ? ` (${tid})` : "";
        thread.detail = `${tid ? `Thread ${tid}` : "Short-lived threads"} of process ${pid}`;
      }
      this.threads.push(thread);
      return thread;
    });
  }

  addNodes(list, functions) {
    const ids = new Int32Array(list.length / 2);
    for (let i = 0; i < ids.length; i++) {
      const parent = list[2 * i] ? ids[i - list[2 * i]] : -1;
      const fn = functions[list[2 * i + 1]];
      ids[i] = this.share("nodes", (parent + 1) * 2 ** 26 + fn.id, () => {
        this.nodes.parent.push(parent);
        return this.nodes.fn.push(fn) - 1;
      });
    }
    return ids;
  }

  // Adds to `nodes` their links downwards, when a depth-first walk enters and leaves each, and whether
  // it is the outermost of its function, which is where a recursive function's time counts.
  walkNodes() {
    const { parent, fn } = this.nodes;
    const [nextSibling, entered, left, outermost] = [0, 0, 0, 0].map(() => new Int32Array(parent.length));
    const firstChild = new Int32Array(parent.length + 1).fill(-1); // by node + 1
    for (let node = parent.length - 1; node >= 0; node--) {
      nextSibling[node] = firstChild[parent[node] + 1];
      firstChild[parent[node] + 1] = node;
    }
    const depths = new Int32Array(this.functions.length);
    for (let node = firstChild[0], clock = 0; node >= 0;) {
      entered[node] = clock++;
      outermost[node] = depths[fn[node].id]++ === 0;
      let next = firstChild[node + 1];
      for (; next < 0 && node >= 0; node = parent[node]) {
        left[node] = clock;
        depths[fn[node].id]--;
        next = nextSibling[node];
      }
      node = next;
    }
    Object.assign(this.nodes, { firstChild, nextSibling, entered, left, outermost });
    this.times.sort((a, b) => entered[a.node] - entered[b.node]);
  }

  sumTotals() {
    const { parent, fn, outermost } = this.nodes;
    for (const side of Object.keys(this.sides)) {
      const totals = new Float64Array(parent.length);
      for (const time of this.times) if (time.side === side) totals[time.node] += time.ns;
      for (let node = parent.length - 1; node >= 0; node--) {
        if (parent[node] >= 0) totals[parent[node]] += totals[node];
        if (outermost[node]) fn[node][side].total += totals[node];
      }
    }
  }

  // Programs are warm, and the busiest libraries get the hues that are furthest apart.
  colourModules() {
    for (const fn of this.functions) {
      if (fn.module) fn.module.ns = Math.max(fn.module.ns, fn.now.total);
    }
    this.busiestModules = [...this.modules.values()].filter((module) => module.ns);
    this.busiestModules.sort((a, b) => b.executable - a.executable || b.ns - a.ns);
    let libraries = 0;
    for (const module of this.busiestModules) {
      module.hue = module.executable ? PROGRAM_HUE : LIBRARY_HUES[libraries++ % LIBRARY_HUES.length];
    }
  }

  // Two standard deviations of the difference between two sampled times.
  noise(base, now) {
    return 2 * Math.sqrt(base * this.period.base + now * this.period.now);
  }

  // The functions that a query names, as a Set.
  search(query) {
    const find = (test) => new Set(this.functions.filter((fn) => test(fn.name)));
    const exact = /^"(.+)"$/s.exec(query);
    if (exact) return find((name) => name === exact[1]);
    const lower = query.toLowerCase();
    const found = find((name) => name.toLowerCase().includes(lower));
    if (found.size || !/[|^$*+?\\]/.test(query)) return found;
    try {
      const pattern = new RegExp(query, "i");
      return find((name) => pattern.test(name));
    } catch {
      return found; // half typed
    }
  }

  // The time of the stacks that pass through any of these functions, each counted once.
  timeThrough(functions, side) {
    const { parent, fn } = this.nodes;
    const inside = new Uint8Array(parent.length);
    for (let node = 0; node < parent.length; node++) {
      inside[node] = (parent[node] >= 0 && inside[parent[node]]) || functions.has(fn[node]);
    }
    let ns = 0;
    for (const time of this.times) if (time.side === side && inside[time.node]) ns += time.ns;
    return ns;
  }
}
