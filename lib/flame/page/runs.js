// The page as gprofd serves it: a list of runs, and the chosen one's timeline and graph.
// What is chosen lives in the address's fragment, so links and the back button work.

const SPANS = [
  ["All", ""],
  ["1 d", "86400"],
  ["1 h", "3600"],
  ["10 min", "600"],
  ["1 min", "60"],
];
const METRICS = [
  ["CPU", ""],
  ["Wall", "wall"],
];
const NO_RUNS = "There are no runs to show.\nStart one with: gprofctl run -- PROGRAM";

// Relative, for a proxy, and without the password that the page's own address may hold.
function addressOf(path, parameters) {
  const address = new URL(path, location.origin + location.pathname);
  address.search = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return address;
}

async function fetchJson(path, parameters, signal) {
  const response = await fetch(addressOf(path, parameters), { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

class RunBrowser {
  timeline = new Timeline((selection) => this.choose({ from: "", to: "", ...selection }));
  listedSpan = ""; // what the list's timelines cover; null when they are stale
  loading = null;

  constructor(viewer, list) {
    this.viewer = viewer;
    this.list = list;
    byId("runs").hidden = byId("time").hidden = false;
    this.addButtons("spans", SPANS, (last) => ({ last, from: "", to: "" }));
    this.addButtons("metrics", METRICS, (metric) => ({ metric }));
    byId("clear-window").addEventListener("click", () => this.timeline.select(null));
    byId("refresh").addEventListener("click", () => {
      this.listedSpan = null;
      this.load();
    });
    addEventListener("hashchange", () => this.load());
    addEventListener("themechange", () => this.showList());
    this.load();
  }

  get choice() {
    const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    return { run: "", last: "", metric: "", from: "", to: "", ...given };
  }

  // The live ones first, or a host's short jobs would bury its services.
  get runs() {
    return [...this.list.runs].sort((a, b) => b.live - a.live);
  }

  get run() {
    const { run: id } = this.choice;
    return id ? this.runs.find((run) => String(run.id) === id) : this.runs[0];
  }

  fragmentFor(change) {
    const choice = { ...this.choice, run: this.choice.run || this.run?.id, ...change };
    return `#${new URLSearchParams(Object.entries(choice).filter(([, value]) => value))}`;
  }

  choose(change) {
    location.hash = this.fragmentFor(change);
  }

  addButtons(id, options, changeFor) {
    for (const [label, value] of options) {
      byId(id).append(element("button", { value, onclick: () => this.choose(changeFor(value)) }, label));
    }
  }

  // A later choice abandons the requests of an earlier one.
  async load() {
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    document.body.classList.add("loading");
    try {
      const { last } = this.choice;
      if (last !== this.listedSpan) this.list = await fetchJson("page/runs", { last }, signal);
      this.listedSpan = last;
      this.showList();
      this.showTimeline();
      if (!this.choice.run && !this.run) throw new Error(NO_RUNS);
      this.viewer.show(new Model({ profile: await fetchJson("page/profile", this.selection(), signal) }));
    } catch (error) {
      if (signal.aborted) return;
      this.viewer.clear(
        error instanceof TypeError ? `gprofd does not answer: ${error.message}` : error.message,
      );
    }
    document.body.classList.remove("loading");
  }

  selection() {
    const { run, last, metric, from, to } = this.choice;
    const stretch = from && to ? { from: `@${from}`, to: `@${to}` } : { last: last && `${last}s` };
    return { target: `@${run || this.run.id}`, metric, ...stretch };
  }

  showList() {
    const { runs, run: chosen } = this;
    const items = runs.map((run) => this.listItem(run, run === chosen));
    byId("run-list").replaceChildren(...items);
    items.forEach((item, i) => drawSparkline(item.querySelector("canvas"), seriesOf(runs[i])));
    byId("run-note").textContent = this.list.omitted ? `and ${plural(this.list.omitted, "older run")}` : "";
  }

  listItem(run, isChosen) {
    const started = Date.parse(run.started) / 1000;
    const today = formatDay(started) === formatDay(Date.now() / 1000);
    const labels = Object.entries(run.labels ?? {}).map(([key, value]) => `${key}=${value}`);
    const link = element(
      "a",
      { href: this.fragmentFor({ run: run.id, from: "", to: "" }), title: [run.name, ...labels].join("\n") },
      element("span", { className: "run-name" }, run.name),
      element("small", { className: run.live ? "live" : "" }, run.live ? "live" : "ended"),
      element("small", {}, `@${run.id} · ${today ? formatClock(started) : formatDay(started)}`),
      element("small", {}, `${formatTime(run.cpu_seconds * SECOND)} CPU`),
      element("small", { className: "labels" }, labels.join(" ")),
      element("canvas"),
    );
    link.setAttribute("aria-current", isChosen);
    return element("li", {}, link);
  }

  showTimeline() {
    const { last, metric, from, to } = this.choice;
    const selection = from && to ? { from: Number(from), to: Number(to) } : null;
    const series = this.run ? seriesOf(this.run) : null;
    this.timeline.show(series, selection);
    this.viewer.setTitle(this.run?.name ?? "gprofd");
    for (const button of byId("spans").children) setPressed(button, button.value === last);
    for (const button of byId("metrics").children) setPressed(button, button.value === metric);
    byId("clear-window").hidden = !selection;
    byId("download").hidden = !this.run;
    if (this.run) byId("download").href = addressOf("page/pprof", this.selection());
    byId("window").replaceChildren(...describeTimeline(series, selection));
  }
}

function describeTimeline(series, selection) {
  if (selection) return [bold(formatSpan(selection.to - selection.from)), " selected"];
  if (!series) return [];
  const cores = (Math.max(...series.cpuSeconds) * series.cpuSeconds.length) / (series.to - series.from);
  return ["CPU peaks at ", bold(formatShare(cores, 1)), " of a core. Drag to select a window."];
}
