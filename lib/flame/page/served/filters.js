// Chooses the metric, and narrows the figures as gprofctl's selection does.

const MOST_SUGGESTIONS = 200;

// The others have a button that shows them.
const FILTERS_WITH_CHIPS = FILTERS.filter((name) => name !== "metric" && FIELDS[name].read !== FLAG);

// The fields that have a box to type in, and what a profile suggests for each.
const SUGGESTIONS = {
  thread: (profile) => profile.threads.map((thread) => thread.name),
  process: (profile) => profile.processes,
  label: (profile) => profile.labels,
};

class FiltersPanel {
  // By field. A filtered profile has only what matched, so they are kept while the run is shown.
  suggestionsOf = remembered(() =>
    Object.fromEntries(Object.keys(SUGGESTIONS).map((name) => [name, new Set()])),
  );

  constructor(store, metrics) {
    Object.assign(this, { store, metrics });
    for (const name of Object.keys(SUGGESTIONS)) {
      const input = byId(`filter-${name}`);
      input.addEventListener("change", () => this.add(name, input));
      input.addEventListener("keydown", ({ key }) => {
        if (key === "Enter") this.add(name, input);
        if (key === "Escape") input.value = "";
      });
    }
    byId("filter-state").addEventListener("change", ({ target }) => store.set({ state: target.value }));
    onClick({ "hide-idle": () => store.toggle("hide_idle") });
  }

  add(name, input) {
    const value = input.value.trim();
    const known = this.store.state[name];
    input.value = "";
    if (value) this.store.set({ [name]: Array.isArray(known) ? [...new Set([...known, value])] : value });
  }

  draw({ state, scene }) {
    const shown = findMetric(this.metrics, state.metric);
    const offered = this.metrics.filter((metric) => !metric.is_variant || metric === shown);
    update(byId("metrics"), ...offered.map((metric) => this.metricButton(metric, metric === shown)));
    const states = shown.states
      .split("|")
      .filter(Boolean)
      .map((name) => element("option", { value: name }, name));
    byId("filter-state").hidden = !states.length;
    update(byId("filter-state"), element("option", { value: "" }, "any state"), ...states);
    showValue(byId("filter-state"), state.state);
    setPressed(byId("hide-idle"), state.hide_idle);
    byId("hide-idle").hidden = !states.length;
    update(byId("filters"), ...FILTERS_WITH_CHIPS.flatMap((name) => this.chips(name, state)));
    if (scene.answers.profile) this.suggest(scene.plan.now.run.started, scene.answers.profile);
  }

  metricButton(metric, isShown) {
    const change = {
      metric: metric === this.metrics[0] ? "" : metric.name,
      ...(!isShown && cleared("state", "hide_idle")),
    };
    return button(
      { title: metric.title, onclick: () => this.store.set(change), "aria-pressed": isShown },
      metric.name,
    );
  }

  chips(name, state) {
    const values = [state[name]].flat().filter(Boolean);
    return values.map((value) => {
      const onclick = () =>
        this.store.set({ [name]: FIELDS[name].read(values.filter((other) => other !== value)) });
      const remove = button({ onclick, "aria-label": `Remove the filter ${name} ${safeText(value)}` }, "×");
      return filterChip([name.replace("_", "-"), safeText(value)], remove);
    });
  }

  suggest = remembered((run, profile) => {
    for (const [name, known] of Object.entries(this.suggestionsOf(run))) {
      for (const value of SUGGESTIONS[name](profile))
        if (value && known.size < MOST_SUGGESTIONS) known.add(value);
      update(byId(`${name}-choices`), ...[...known].sort().map((value) => element("option", { value })));
    }
  });
}
