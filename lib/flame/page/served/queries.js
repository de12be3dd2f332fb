// What the page asks the daemon. A side is {run, window}, and a plan is the part of a scene that says
// what is wanted: {now, base, range, selection, clock}.

const TIMELINE_POINTS = 360;
const HEAT_MAP_POINTS = 120;
const FILTERS = fieldsWhere((field) => field.filter);

function sideParameters(state, { run, window }) {
  return { target: `@${run.id}`, from: `@${window.from}`, to: `@${window.to}`, ...pick(state, FILTERS) };
}

function timelineParameters(state, { now, range }) {
  return { ...sideParameters(state, { run: now.run, window: range }), points: TIMELINE_POINTS };
}

// Both sides are the same until the reader has chosen the second.
const isComparing = ({ now, base }) =>
  base !== null && (base.run.id !== now.run.id || !sameWindow(base.window, now.window));

// Each gives a path and its parameters, or nothing if it is not needed. They are asked together, and
// a scene has each answer under the same name in `answers`, or why there is none in `refusals`.
const QUERIES = {
  profile: (state, plan) => ["page/profile", sideParameters(state, plan.now)],

  baseProfile: (state, plan) => isComparing(plan) && ["page/profile", sideParameters(state, plan.base)],

  diff(state, plan) {
    if (!isComparing(plan)) return null;
    const { target: base, from: base_from, to: base_to } = sideParameters(state, plan.base);
    const both = { ...sideParameters(state, plan.now), base, base_from, base_to };
    return ["page/diff", { ...both, per_second: !state.totals }];
  },

  timeline: (state, plan) => ["page/timeline", timelineParameters(state, plan)],

  // The heat map shows all calls, whichever are selected. They have no stack and no state to filter by.
  latency(state, plan) {
    const unfiltered = cleared("metric", "state", "hide_idle", "focus", "ignore");
    const parameters = timelineParameters({ ...state, ...unfiltered, ...NO_CALLS }, plan);
    const points = HEAT_MAP_POINTS;
    return plan.now.run.timed && ["page/latency", { ...parameters, points, heat_map: state.timed }];
  },

  // A stack has to match only one focus, so under another focus this would not be a part of the bars.
  functionTimeline(state, plan) {
    const focus = globFor(nameInKey(state.function));
    if (!focus || state.focus.some((other) => other !== focus)) return null;
    return ["page/timeline", { ...timelineParameters(state, plan), focus }];
  },
};

// Relative, for a proxy, and without the password that the page's own address may hold.
function addressOf(path, parameters) {
  const address = new URL(path, location.origin + location.pathname);
  address.search = encodeParameters(parameters);
  return address.href;
}
