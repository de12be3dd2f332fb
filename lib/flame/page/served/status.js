// Says how current the page is, pauses it, and gives ways to take its figures elsewhere.

const shellWord = (text) => (/^[\w@=:,./+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// The gprofctl command that gives the scene's figures.
function commandFor({ state, plan }) {
  const { now, base } = plan;
  const window = (prefix, { from, to }) => [
    `--${prefix}from`,
    formatMoment(from),
    `--${prefix}to`,
    formatMoment(to),
  ];
  const subject = isComparing(plan)
    ? [
        "diff",
        `@${base.run.id}`,
        `@${now.run.id}`,
        ...window("base-", base.window),
        !state.totals && "--per-second",
      ]
    : ["flat", `@${now.run.id}`];
  const filters = filtersOf(pick(state, FILTERS)).flatMap(([option, value]) => [`--${option}`, value]);
  const metric = state.metric ? ["--metric", safeText(state.metric)] : [];
  return ["gprofctl", ...subject, ...window("", now.window), ...metric, ...filters]
    .filter(Boolean)
    .map(shellWord)
    .join(" ");
}

class StatusPanel {
  keys = { p: () => this.togglePause() };

  constructor(store, loader) {
    Object.assign(this, { store, loader });
    onClick({ pause: () => this.togglePause(), refresh: () => loader.refresh() });
    byId("command").addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || !byId("command").open) return;
      event.preventDefault();
      byId("command").open = false;
    });
  }

  togglePause() {
    const { plan } = this.loader.scene;
    if (this.store.state.paused !== null) this.store.set({ paused: null });
    else if (plan?.now.run.live) this.store.set({ paused: plan.clock.life.to });
  }

  draw({ state, scene }) {
    const { plan } = scene;
    const { trouble, isBehind } = this.loader;
    const run = plan?.now.run;
    const isPaused = state.paused !== null;
    document.body.classList.toggle("loading", isBehind);
    document.body.classList.toggle("out-of-date", trouble !== "");

    byId("condition").className = run && !trouble ? runCondition(run) : "";
    update(byId("condition"), byId("condition").className);
    byId("pause").hidden = !isPaused && !run?.live;
    setPressed(byId("pause"), isPaused);
    update(byId("pause"), isPaused ? `Paused at ${formatClock(state.paused)}` : "Pause");
    update(byId("notice"), ...(trouble ? this.describeTrouble(trouble, scene) : this.offerNewerRun(scene)));

    byId("download").hidden = byId("command").hidden = !plan;
    if (!plan) return;
    byId("download").href = addressOf("page/pprof", sideParameters(scene.state, plan.now));
    update(byId("command-text"), commandFor(scene));
  }

  describeTrouble(trouble, { list }) {
    const since = formatClock(Math.floor(parseTime(list.now)));
    return [bold(trouble), ` This page is from ${since}, and will catch up by itself.`];
  }

  // For when a service has been restarted under the page.
  offerNewerRun({ plan, list }) {
    if (!plan || plan.now.run.live) return [];
    const { run } = plan.now;
    const newer = list.runs.find(({ name, live, id }) => live && name === run.name && id > run.id);
    if (!newer) return [];
    const change = { ...cleared("start", "end", "from", "to", "paused"), run: newer.id };
    return ["This run has ended. ", stateLink(this.store, change, {}, `Follow the live one, @${newer.id}`)];
  }
}
