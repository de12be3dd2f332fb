// The chosen function: who calls it, and what it calls.

const MOST_ARCS_SHOWN = 100;

class FunctionPanel {
  // Only a served page can filter, since the daemon does that.
  constructor(store, canFilter) {
    this.store = store;
    enableArrowKeys(byId("arcs"));
    const glob = () => globFor(nameInKey(store.state.function));
    byId("function-filters").hidden = !canFilter;
    onClick({
      "close-function": () => store.set({ function: "" }),
      "focus-function": () => store.set({ focus: [glob()] }),
      "ignore-function": () =>
        store.set({ ignore: [...store.state.ignore, glob()], ...cleared("function", "zoom") }),
    });
  }

  draw({ state, model, chosen }) {
    byId("function-panel").hidden = !state.function;
    update(byId("function-name"), safeText(nameInKey(state.function)));
    this.show(model, chosen);
  }

  show = remembered((model, chosen) => {
    update(
      byId("function-figures"),
      ...(chosen ? this.figures(model, chosen) : ["It is not in these figures."]),
    );
    update(
      byId("arcs"),
      ...(chosen ? [this.arcs(model, chosen, "Callers"), this.arcs(model, chosen, "Callees")] : []),
    );
  });

  figures(model, { now, base, noise, module }) {
    const amount = (field) =>
      model.isDiff ? model.change(base[field], now[field], noise?.[field]) : bold(model.format(now[field]));
    const calls = model.isDiff ? changeInCalls(base.allCalls, now.allCalls) : bold(formatCalls(now));
    const counted = now.calls === null ? [] : [", calls ", calls];
    return [
      "Total ",
      amount("total"),
      ", self ",
      amount("self"),
      ...counted,
      module && `, in ${module.name}`,
    ];
  }

  arcs(model, chosen, title) {
    const direction = title.toLowerCase();
    const arcs = findArcs(model, chosen, direction);
    const hasCalls = model.arcs.length > 0;
    const headings = [title, "Total", hasCalls && "Calls"]
      .filter(Boolean)
      .map((text) => element("th", {}, text));
    const rows = arcs.slice(0, MOST_ARCS_SHOWN).map(({ fn, now, base }) => {
      const onclick = () => this.store.set({ function: fn.key });
      const name = button({ onclick, title: fn.name, "data-key": `${direction} ${fn.key}` }, fn.name);
      const total = model.isDiff ? model.change(base.total, now.total) : model.format(now.total);
      const calls = model.isDiff ? changeInCalls(base.calls, now.calls) : formatCount(now.calls);
      return element(
        "tr",
        {},
        ...[name, total, hasCalls && calls].filter(Boolean).map((cell) => element("td", {}, cell)),
      );
    });
    const remark = arcs.length > rows.length ? `and ${formatCount(arcs.length - rows.length)} more` : "none";
    if (!rows.length || arcs.length > rows.length)
      rows.push(element("tr", {}, element("td", { className: "noise" }, remark)));
    return element("table", { className: direction }, element("tr", {}, ...headings), ...rows);
  }
}
