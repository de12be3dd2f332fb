// What follows from a state and a scene, worked out once for all the panels.
//
// Every scene has a `model` or else a `message`, and `sides`: for "now", and "base" in a comparison,
// {name, target, window, filters}. A served page's scene has more, which served/loader.js gives it.

const findMetric = (metrics, name) => metrics.find((metric) => metric.name === name) ?? metrics[0];

// The keys of a request that do not narrow it, or that the header shows in its own way.
const NOT_FILTERS = ["command", "target", "metric", "last", "from", "to", "for", "count", "detail"];

// Each is [option, value], where the value of a flag is "".
function filtersOf(request) {
  return Object.entries(request)
    .filter(([key, value]) => value && !NOT_FILTERS.includes(key))
    .flatMap(([key, value]) => {
      const option = key === "labels" ? "label" : key.replaceAll("_", "-");
      return [value].flat().map((one) => [option, one === true ? "" : safeText(one)]);
    });
}

// The scene of a page that is a file, which has its figures in it.
function sceneOfFile({ metrics, profile, request = {}, base, base_request: baseRequest, diff }) {
  // Rounded up, these select the same slices again: each belongs to the window in which it ends.
  const seconds = (ns) => Math.ceil(ns / 1e6) / 1000;
  const side = (data, asked) => ({
    name: data.name || "Profile",
    target: safeText(asked.target ?? ""),
    window: { from: seconds(data.from_ns), to: seconds(data.to_ns) },
    filters: filtersOf(asked),
  });
  const sides = { now: side(profile, request), ...(base && { base: side(base, baseRequest) }) };
  return { model: new Model(findMetric(metrics, profile.metric), profile, base, diff), message: "", sides };
}

const rootOf = remembered(buildFrames);
const matchesOf = remembered((model, query) => (query ? findFunctions(model, query) : null));

// Without a model there is no `root`, `zoomed` or `chosen` either. `matches` is null unless searching.
function makeView(state, scene) {
  const { model } = scene;
  const root = model && rootOf(model, state.inverted, state.byThread);
  return {
    state,
    scene,
    model,
    root,
    zoomed: root?.follow(state.zoom) ?? null,
    matches: model && matchesOf(model, state.search.trim()),
    chosen: (model && state.function && findByKey(model.functions, state.function)) || null,
  };
}
