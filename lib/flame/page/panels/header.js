// Says what is shown: its name, totals, window and filters, and the notes on it.

const filterChip = ([option, value], ...more) =>
  element("li", { className: "chip" }, element("span", {}, `${option} `, value && bold(value)), ...more);

const nameWithTarget = ({ name, target }) => (target.includes(name) ? target : `${name} ${target}`);

function titleOf({ now, base }) {
  if (!now) return "gprofd";
  if (!base) return now.name;
  if (base.name !== now.name) return `${base.name} → ${now.name}`;
  return base.target === now.target ? now.name : `${nameWithTarget(base)} → ${now.target}`;
}

const lengthOf = (profile) => formatSpan((profile.to_ns - profile.from_ns) / SECOND);
const windowElement = ({ window }) => element("span", { className: "window" }, formatWindow(window));

function summarize(model, sides) {
  const { now } = model.sides;
  const { title } = model.metric;
  if (model.isDiff) {
    const totals = [bold(model.format(model.total.base)), " → ", bold(model.format(model.total.now))];
    const change = model.change(model.total.base, model.total.now, model.totalIsNoise);
    return [element("span", {}, `${title}${model.perSecond ? " a second" : ""}: `, ...totals, ", ", change)];
  }
  const total = model.entries.length
    ? [bold(model.format(model.total.now)), ` of ${title}`]
    : [`No ${title}`];
  return [
    element("span", {}, ...total, " in ", bold(lengthOf(now))),
    element("span", {}, plural(now.samples, "sample")),
    element("span", {}, plural(model.threads.length, "thread")),
    windowElement(sides.now),
  ];
}

// A line for each side of a comparison. One side alone needs a line only for its filters.
function describeSides(model, sides) {
  const chips = ({ filters }) =>
    element("ul", { className: "chips" }, ...filters.map((one) => filterChip(one)));
  if (!sides.base) {
    const { name, target, filters = [] } = sides.now ?? {};
    const named = !target || target === name || target.startsWith("@") ? [] : [["target", target]];
    const all = [...named, ...filters];
    return all.length ? [element("li", {}, "Selection", chips({ filters: all }))] : [];
  }
  return [
    ["Base", "base"],
    ["New", "now"],
  ].map(([label, which]) => {
    const side = sides[which];
    const profile = model?.sides[which];
    const size =
      profile && element("span", {}, `${plural(profile.samples, "sample")} in ${lengthOf(profile)}`);
    const heading = element("span", { className: "side" }, `${label} `, bold(nameWithTarget(side)));
    return element("li", {}, heading, windowElement(side), size, chips(side));
  });
}

// A note that both sides have is given once.
function notesOf(model) {
  const [now, base = now] = Object.values(model.sides).map((profile) => {
    const lost = `${plural(profile.lost_samples, "sample")} and ${plural(profile.lost_calls, "call")}`;
    const hasLosses = profile.lost_samples || profile.lost_calls;
    return [...(hasLosses ? [`${lost} were lost, and are not in these figures.`] : []), ...profile.notes];
  });
  return [
    ...base.map((note) => (now.includes(note) ? note : `Base: ${note}`)),
    ...now.filter((note) => !base.includes(note)).map((note) => `New: ${note}`),
  ];
}

class HeaderPanel {
  draw({ model, scene: { sides } }) {
    const title = titleOf(sides);
    update(byId("title"), title);
    document.title = sides.now ? `${title} · gprofd` : title;
    update(byId("summary"), ...(model ? summarize(model, sides) : []));
    update(byId("sides"), ...describeSides(model, sides));

    // They take one line from the graph until they are opened.
    const notes = model ? notesOf(model) : [];
    byId("notes").hidden = !notes.length;
    update(byId("first-note"), bold(plural(notes.length, "note")), ` ${notes[0] ?? ""}`);
    update(byId("other-notes"), ...notes.slice(1).map((note) => element("li", {}, note)));
  }
}
