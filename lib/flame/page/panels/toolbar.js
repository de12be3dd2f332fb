// The controls over the graph: its direction and grouping, the table, and the search.

function describeMatches(model, matches) {
  if (!matches) return [];
  if (!matches.size) return ["No function matches"];
  const share = (side) => bold(shareThrough(model, matches, side));
  const before = model.isDiff ? [share("base"), " → "] : [];
  return [...before, share("now"), ` is in ${plural(matches.size, "matching function")}`];
}

// Leaves the caret alone while the reader types.
function showValue(input, value) {
  if (input.value !== value) input.value = value;
}

class Toolbar {
  searchBox = byId("search");
  showMatches = remembered((model, matches) => update(byId("matched"), ...describeMatches(model, matches)));

  constructor(store, graph) {
    // A path in one tree means nothing in another.
    const reshape = (name, value = !store.state[name]) =>
      value !== store.state[name] && store.set({ [name]: value, zoom: [] });
    onClick({
      "top-down": () => reshape("inverted", false),
      inverted: () => reshape("inverted", true),
      "by-thread": () => reshape("byThread"),
      "show-table": () => store.toggle("hideTable"),
      "reset-zoom": () => store.set({ zoom: [] }),
    });
    this.keys = {
      i: () => reshape("inverted"),
      t: () => reshape("byThread"),
      f: () => store.toggle("hideTable"),
      "/": () => {
        this.searchBox.focus();
        this.searchBox.select();
      },
    };
    this.searchBox.addEventListener("input", () =>
      store.set({ search: this.searchBox.value }, { gesture: "search" }),
    );
    this.searchBox.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") graph.goToMatch(shiftKey ? -1 : 1);
      if (key === "Escape") store.set({ search: "" });
    });
  }

  draw({ state, model, matches }) {
    setPressed(byId("top-down"), !state.inverted);
    setPressed(byId("inverted"), state.inverted);
    setPressed(byId("by-thread"), state.byThread);
    setPressed(byId("show-table"), !state.hideTable);
    byId("reset-zoom").disabled = !state.zoom.length;
    showValue(this.searchBox, state.search);
    this.showMatches(model, matches);
  }
}
