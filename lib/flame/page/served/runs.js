// The list of runs, which can be searched by name and extended to older ones.

const RUNS_AT_A_TIME = 40;

// What belongs to one run, and means nothing in another.
const OF_ONE_RUN = cleared("start", "end", "from", "to", "paused", "thread", "process", "label", "zoom");

function runCondition(run) {
  if (!run.live) return "ended";
  return run.paused ? "not recording" : "live";
}

// A link that the browser can also copy, or open in a new tab.
function stateLink(store, change, properties, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    store.set(change);
  };
  return element("a", { href: store.addressFor(change), onclick, ...properties }, ...children);
}

// CPU time as bars, and resident memory as a line.
function paintSparkline(canvas, timeline) {
  const values = timeline?.cpu_seconds ?? [];
  const sizes = timeline?.resident_bytes ?? [];
  const context = prepareCanvas(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const peak = Math.max(...values);
  context.fillStyle = theme.colours.line;
  context.fillRect(0, height - 1, width, 1);
  context.fillStyle = theme.colours.accent;
  context.globalAlpha = 0.7;
  values.forEach((value, i) => {
    const size = value > 0 ? Math.max(1, (height * value) / peak) : 0;
    const [left, right] = [i, i + 1].map((edge) => Math.round((edge * width) / values.length));
    context.fillRect(left, height - size, right - left, size);
  });
  const largest = Math.max(...sizes);
  Object.assign(context, { strokeStyle: theme.colours.muted, lineWidth: 1, globalAlpha: 1 });
  context.beginPath();
  sizes.forEach((size, i) => {
    if (size) context.lineTo(((i + 1) * width) / sizes.length, height - ((height - 1) * size) / largest);
  });
  context.stroke();
}

// An ended run's is the last that it had.
function formatUsage(run) {
  const cpu = run.cpu_seconds ? `${formatTime(run.cpu_seconds * SECOND)} CPU` : "no CPU";
  const size = run.resident_bytes ?? run.timeline?.resident_bytes?.at(-1);
  return size ? `${cpu} · ${formatAmount(size, "bytes")}` : cpu;
}

class RunsPanel {
  nameBox = byId("run-name");
  keys = { r: () => this.nameBox.focus() };

  constructor(store) {
    this.store = store;
    enableArrowKeys(byId("run-list"));
    this.nameBox.addEventListener("input", () =>
      store.set({ runName: this.nameBox.value, runLimit: null }, { gesture: "run name" }),
    );
    this.nameBox.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      event.preventDefault();
      byId("run-list").querySelector("a")?.focus();
    });
    onClick({ "older-runs": () => store.set({ runLimit: this.listed + RUNS_AT_A_TIME }) });
  }

  draw({ state, scene: { list, plan } }) {
    const runs = liveFirst(list.runs);
    if (plan && !state.runName && !runs.some((run) => run.id === plan.now.run.id)) runs.unshift(plan.now.run);
    this.listed = list.runs.length;
    showValue(this.nameBox, state.runName);
    update(byId("run-list"), ...runs.map((run) => this.item(run, state)));
    byId("run-list")
      .querySelectorAll("canvas")
      .forEach((canvas, i) => paintSparkline(canvas, runs[i].timeline));
    byId("no-runs").hidden = runs.length > 0;
    byId("older-runs").hidden = !list.omitted;
    update(byId("older-runs"), `Show older runs (${formatCount(list.omitted)})`);
  }

  item(run, state) {
    const started = Math.floor(parseTime(run.started));
    const name = safeText(run.name);
    const labels = Object.entries(run.labels ?? {}).map(([key, value]) => safeText(`${key}=${value}`));
    const isChosen = run.id === state.run;
    const link = stateLink(
      this.store,
      isChosen ? {} : { ...OF_ONE_RUN, run: run.id },
      { title: [name, ...labels].join("\n"), "data-key": run.id, "aria-current": isChosen },
      element("span", { className: "run-name" }, name),
      element(
        "small",
        { className: runCondition(run) },
        run.id === state.base && "base · ",
        runCondition(run),
      ),
      element("small", {}, `@${run.id} · ${isToday(started) ? formatClock(started) : formatDay(started)}`),
      element("small", {}, formatUsage(run)),
      element("small", { className: "labels" }, labels.join(" ")),
      element("canvas", {}),
    );
    return element("li", {}, link);
  }
}
