// Ties the graph, the table and the controls to one model.

const LEGEND_MODULES = 5;
const HINT = "Click to zoom. Press ? for keys.";

class Viewer {
  model = null;
  view = { inverted: false, byThread: false, table: true };
  searchBox = byId("search");
  tooltip = new Tooltip();
  table = new FunctionTable((fn) => this.toggleExactSearch(fn.name));
  graph = new Graph({
    onPoint: (frame, position) => this.point(frame, position),
    onZoom: () => (byId("reset-zoom").disabled = this.graph.zoomed === this.graph.root),
  });

  constructor() {
    const clicks = {
      "top-down": () => this.setView({ inverted: false }),
      inverted: () => this.setView({ inverted: true }),
      "by-thread": () => this.toggle("byThread"),
      "show-table": () => this.toggle("table"),
      "reset-zoom": () => this.graph.zoom(this.graph.root),
      "show-help": () => byId("help").showModal(),
    };
    for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
    this.searchBox.addEventListener("input", () => this.search());
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("themechange", () => this.showLegend());
    this.showControls();
  }

  show(model) {
    this.model = model;
    const profile = model.sides.now;
    const hasTime = model.times.length > 0;
    this.showMessage(hasTime ? "" : `There is no ${metricName(profile)} time in this profile.`);
    const baseName = model.sides.base?.name ?? profile.name;
    this.setTitle(baseName === profile.name ? profile.name : `${baseName} → ${profile.name}`);
    byId("summary").replaceChildren(...summarize(model).map((parts) => element("span", {}, ...parts)));
    this.showNotes(notesOf(model));
    this.graph.matches = this.findMatches();
    this.graph.show(model, buildFrames(model, this.view));
    this.table.show(model, this.graph.matches);
    this.showLegend();
  }

  // For when there is no profile: says why, and leaves nothing of the last one.
  clear(message) {
    this.model = this.graph.root = null;
    for (const id of ["summary", "matched", "status", "legend", "table-head", "table-body"]) {
      byId(id).replaceChildren();
    }
    byId("more-rows").hidden = byId("reset-zoom").disabled = true;
    this.showNotes([]);
    this.showMessage(message);
  }

  // They take one line from the graph until they are opened.
  showNotes(notes) {
    const [first = "", ...others] = notes;
    byId("notes").hidden = !notes.length;
    byId("notes").replaceChildren(
      element("summary", {}, bold(plural(notes.length, "note")), ` ${first}`),
      element("ul", {}, ...others.map((note) => element("li", {}, note))),
    );
  }

  setTitle(name) {
    byId("title").textContent = name || "Profile";
    document.title = `${name || "Profile"} · gprofd`;
  }

  showMessage(text) {
    byId("message").textContent = text;
    byId("message").hidden = !text;
  }

  toggle(option) {
    this.setView({ [option]: !this.view[option] });
  }

  setView(change) {
    Object.assign(this.view, change);
    this.showControls();
    if (this.model && !("table" in change)) this.graph.show(this.model, buildFrames(this.model, this.view));
  }

  showControls() {
    setPressed(byId("top-down"), !this.view.inverted);
    setPressed(byId("inverted"), this.view.inverted);
    setPressed(byId("by-thread"), this.view.byThread);
    setPressed(byId("show-table"), this.view.table);
    byId("table-panel").hidden = !this.view.table;
  }

  showLegend() {
    if (!this.model) return;
    const entries = this.model.isDiff
      ? [
          ["grew", changeFill(0, 1, 0)],
          ["unchanged", changeFill(1, 1, 0)],
          ["shrank", changeFill(1, 0, 0)],
        ]
      : this.model.busiestModules.slice(0, LEGEND_MODULES).map((module) => [module.name, moduleFill(module)]);
    const items = entries.map(([name, colour]) => {
      const swatch = element("span", { className: "swatch" });
      swatch.style.background = colour;
      return element("li", {}, swatch, name);
    });
    byId("legend").replaceChildren(...items);
  }

  point(frame, position) {
    if (!this.model) return;
    this.tooltip.show(frame, this.model, position);
    const shown = frame ?? this.graph.zoomed;
    if (!frame && shown === this.graph.root) {
      byId("status").textContent = HINT;
      return;
    }
    const figures = this.model.isDiff
      ? `${formatTime(shown.base)} → ${formatTime(shown.now)}`
      : `${formatTime(shown.now)}, ${formatShare(shown.now, this.model.total.now)} of all`;
    byId("status").replaceChildren(frame ? "" : "Zoomed to ", bold(shown.owner.name), `: ${figures}`);
  }

  // Also says how much they cover.
  findMatches() {
    const query = this.searchBox.value.trim();
    const matches = query ? this.model.search(query) : null;
    const share = (side) => bold(formatShare(this.model.timeThrough(matches, side), this.model.total[side]));
    let parts = [];
    if (matches?.size) {
      const before = this.model.isDiff ? [share("base"), " → "] : [];
      parts = [...before, share("now"), ` of the time is in ${plural(matches.size, "matching function")}`];
    } else if (matches) {
      parts = ["No function matches"];
    }
    byId("matched").replaceChildren(...parts);
    return matches;
  }

  search(query = this.searchBox.value) {
    if (query !== this.searchBox.value) this.searchBox.value = query;
    if (!this.model) return;
    this.graph.highlight(this.findMatches());
    this.table.filter(this.graph.matches);
  }

  // The table stays as it is, so that the reader can go down it row by row.
  toggleExactSearch(name) {
    if (this.searchBox.value === `"${name}"`) {
      this.search("");
    } else {
      this.searchBox.value = `"${name}"`;
      this.graph.highlight(this.findMatches());
    }
  }

  escape() {
    if (this.model && this.graph.zoomed !== this.graph.root) this.graph.zoom(this.graph.root);
    else this.search("");
  }

  actionFor(event) {
    const focusSearch = () => {
      this.searchBox.focus();
      this.searchBox.select();
    };
    const nextMatch = (step) => () => this.model && this.graph.moveToMatch(step);
    if (event.ctrlKey || event.metaKey || event.altKey) {
      // The browser's own search cannot see into the canvas.
      return event.key === "f" && !event.altKey && event.target !== this.searchBox ? focusSearch : null;
    }
    if (event.target === this.searchBox) {
      const leave = () => {
        this.search("");
        this.graph.scroller.focus();
      };
      return { Enter: nextMatch(1), Escape: leave }[event.key];
    }
    return {
      "/": focusSearch,
      "?": () => byId("help").showModal(),
      Escape: () => this.escape(),
      n: nextMatch(1),
      N: nextMatch(-1),
      i: () => this.toggle("inverted"),
      t: () => this.toggle("byThread"),
      f: () => this.toggle("table"),
      d: () => theme.set(!theme.dark),
    }[event.key];
  }

  press(event) {
    const action = byId("help").open || event.defaultPrevented ? null : this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  }
}

const metricName = (profile) => (profile.metric === "wall" ? "wall" : "CPU");

// The header's figures, each a list of texts and elements.
function summarize(model) {
  const { now, base } = model.sides;
  const time = (side) => bold(formatTime(model.total[side]));
  const stretch = (profile) => formatStretch(profile.from_ns / SECOND, profile.to_ns / SECOND);
  const length = (profile) => bold(formatSpan((profile.to_ns - profile.from_ns) / SECOND));
  if (model.isDiff) {
    const change = changeElement(model.total.base, model.total.now, formatTime);
    const unit = `${metricName(now)} time${model.perSecond ? " a second" : ""}`;
    return [
      [time("base"), " → ", time("now"), ` of ${unit}: `, change],
      ["Base: ", length(base), `, ${stretch(base)}`],
      ["New: ", length(now), `, ${stretch(now)}`],
    ];
  }
  return [
    [time("now"), ` of ${metricName(now)} time in `, length(now)],
    [plural(now.samples, "sample")],
    [plural(model.threads.length, "thread")],
    [stretch(now)],
  ];
}

function notesOf(model) {
  return Object.entries(model.sides).flatMap(([side, profile]) => {
    const notes = [...profile.notes];
    if (profile.lost_samples || profile.lost_calls) {
      const lost = `${plural(profile.lost_samples, "sample")} and ${plural(profile.lost_calls, "call")}`;
      notes.unshift(`${lost} were lost, and are not in these figures.`);
    }
    const prefix = model.isDiff ? { now: "New: ", base: "Base: " }[side] : "";
    return notes.map((note) => prefix + note);
  });
}
