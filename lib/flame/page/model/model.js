// One profile, or two being compared, as functions, threads and a tree of stacks.
// lib/flame/data.c describes the input. Amounts are in the raw unit of the metric.

// Samples that are closer together than a usual kernel's tick are copies of each other.
const SHORTEST_PERIOD_NS = 4e6;
const NOISE_DEVIATIONS = 2;

// What one side says of a function. Calls are null where nothing counted them.
class Figures {
  self = 0;
  total = 0;
  calls = null;
  recursiveCalls = 0;
  countedShare = 1; // of the window
  hasTimePerCall = false;

  get allCalls() {
    return this.calls === null ? null : this.calls + this.recursiveCalls;
  }

  perCall(amount) {
    return this.calls && this.hasTimePerCall ? amount / this.calls : null;
  }
}

// A key is a name, then a newline and a module if several have that name. No name has a newline.
const nameInKey = (key) => key.split("\n")[0];

// Whether a name needs its module depends on the window, so the name alone is the second choice.
function findByKey(items, key, ownerOf = (item) => item) {
  const name = nameInKey(key);
  return items.find((item) => ownerOf(item).key === key) ?? items.find((item) => ownerOf(item).name === name);
}

// The names that several functions of one profile have.
function repeatedNames(profiles) {
  const repeated = new Set();
  for (const { functions } of profiles) {
    const seen = new Set();
    for (const [name] of functions) (seen.has(name) ? repeated : seen).add(name);
  }
  return repeated;
}

// What stays of a module from build to build, by which gprofctl diff also tells namesakes apart.
const moduleIdentity = (module) => (!module || module.executable ? "" : module.name.split(".so")[0]);

class Model {
  modules = new Map();
  functions = [];
  threads = [];
  // A node's parent comes before it, and is -1 for a root.
  nodes = { parent: [], fn: [] };
  // Each is an amount of one side ("now" or "base") at one node on one thread. In depth-first order.
  entries = [];
  // By side: the sum, the sum without signs, the amount of one sample, and each node's total.
  total = {};
  weight = {};
  period = {};
  nodeTotals = {};
  // Each is {caller, callee, side, calls}.
  arcs = [];

  // A comparison has a `base` too, and `diff`, which is the answer to `diff`.
  constructor(metric, profile, base = null, diff = null) {
    this.metric = metric;
    this.format = (amount) => formatAmount(amount, metric.raw_unit);
    this.isDiff = base !== null;
    this.perSecond = diff?.per_second ?? false;
    this.sides = this.isDiff ? { now: profile, base } : { now: profile };
    this.repeatedNames = repeatedNames(Object.values(this.sides));
    this.shared = { functions: new Map(), threads: new Map(), nodes: new Map() };
    for (const [side, data] of Object.entries(this.sides)) this.addSide(side, data);
    this.shared = null;
    // Then a frame is coloured by whether it grew or shrank, and not by its module.
    this.showsChange = this.isDiff || this.weight.now !== this.total.now;
    this.walkNodes();
    this.sumTotals();
    this.colourModules();
    this.listed = diff ? adoptDiff(this, diff) : this.functions;
  }

  // Two sides share their functions, threads and nodes.
  share(kind, key, make) {
    if (!this.isDiff) return make();
    const known = this.shared[kind];
    if (!known.has(key)) known.set(key, make());
    return known.get(key);
  }

  addSide(side, data) {
    const seconds = (data.to_ns - data.from_ns) / SECOND;
    const scale = this.perSecond && seconds > 0 ? 1 / seconds : 1;
    const functions = this.addFunctions(side, data, scale);
    const nodes = this.addNodes(data.nodes, functions);
    const threads = [];
    const first = this.entries.length;
    for (let i = 0; i < data.amounts.length; i += 3) {
      const id = data.amounts[i + 1];
      const thread = (threads[id + 1] ??= this.addThread(data.threads[id]));
      const entry = { node: nodes[data.amounts[i]], thread, side, amount: data.amounts[i + 2] * scale };
      this.nodes.fn[entry.node][side].self += entry.amount;
      this.entries.push(entry);
    }
    const [now, base, weight] = sumSides(this.entries.slice(first));
    this.total[side] = now + base;
    this.weight[side] = weight;
    const shortest = this.metric.raw_unit === "nanoseconds" ? SHORTEST_PERIOD_NS * scale : 0;
    this.period[side] = Math.max(shortest, data.samples ? weight / data.samples : 0);
  }

  addFunctions(side, data, scale) {
    const callScale = (countedShare) => (this.perSecond && countedShare ? scale / countedShare : scale);
    const modules = data.modules.map((module) => this.addModule(module));
    const functions = data.functions.map(([name, id, calls, recursiveCalls, countedShare]) => {
      const key = this.repeatedNames.has(name) ? `${name}\n${moduleIdentity(modules[id])}` : name;
      const fn = this.share("functions", key, () => this.addFunction(name, key, modules[id]));
      if (calls !== null) fn[side].calls += calls * callScale(countedShare);
      fn[side].recursiveCalls += recursiveCalls * callScale(countedShare);
      fn[side].countedShare = countedShare;
      fn[side].hasTimePerCall = countedShare >= data.least_share_for_time_per_call;
      return fn;
    });
    for (let i = 0; i < data.arcs.length; i += 3) {
      const [caller, callee] = [functions[data.arcs[i]], functions[data.arcs[i + 1]]];
      this.arcs.push({
        caller,
        callee,
        side,
        calls: data.arcs[i + 2] * callScale(callee[side].countedShare),
      });
    }
    return functions;
  }

  addModule({ path, executable }) {
    const name = path.slice(path.lastIndexOf("/") + 1);
    if (!this.modules.has(path)) this.modules.set(path, { path, name, executable, busiest: 0, hue: 0 });
    return this.modules.get(path);
  }

  addFunction(name, key, module = null) {
    const base = this.isDiff ? new Figures() : null;
    const fn = { id: this.functions.length, name, key, module, now: new Figures(), base, noise: null };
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
      thread.key = this.isDiff || tid ? thread.name : `${thread.name}\n${pid}`;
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
  // it is the outermost of its function, which is where a recursive function's total counts.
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
    this.entries.sort((a, b) => entered[a.node] - entered[b.node]);
  }

  sumTotals() {
    const { parent, fn, outermost } = this.nodes;
    for (const side of Object.keys(this.sides)) {
      const totals = (this.nodeTotals[side] = new Float64Array(parent.length));
      for (const entry of this.entries) if (entry.side === side) totals[entry.node] += entry.amount;
      for (let node = parent.length - 1; node >= 0; node--) {
        if (parent[node] >= 0) totals[parent[node]] += totals[node];
        if (outermost[node]) fn[node][side].total += totals[node];
      }
    }
  }

  // Programs are warm, and the busiest libraries get the hues that are furthest apart.
  colourModules() {
    for (const { module, now } of this.functions) {
      if (module) module.busiest = Math.max(module.busiest, Math.abs(now.total));
    }
    this.busiestModules = [...this.modules.values()].filter((module) => module.busiest);
    this.busiestModules.sort((a, b) => b.executable - a.executable || b.busiest - a.busiest);
    let libraries = 0;
    for (const module of this.busiestModules) {
      module.hue = module.executable ? PROGRAM_HUE : LIBRARY_HUES[libraries++ % LIBRARY_HUES.length];
    }
  }

  // The largest change that chance explains, by the rule of lib/analysis/diff.c. This is for frames
  // and arcs: the answer to `diff` says so itself for whole functions.
  noise(base, now) {
    const variance = (amount, period) => Math.max(Math.abs(amount), period) * period;
    return NOISE_DEVIATIONS * Math.sqrt(variance(base, this.period.base) + variance(now, this.period.now));
  }

  change(base, now, isNoise = Math.abs(now - base) <= this.noise(base, now)) {
    return changeElement(base, now, this.format, isNoise);
  }

  withShare(amount) {
    const share = element("span", { className: "share" }, formatShare(amount, this.weight.now));
    return element("span", {}, this.format(amount), " ", share);
  }
}
