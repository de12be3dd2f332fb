// The page's one state: all that the reader has chosen. The screen is drawn from it, and the address's
// fragment is a copy of it, so a reload, a shared link, Back and Forward all give the same view.

// How a field is read from the values that the address has for it. With none, this is its default.
const TEXT = (values) => values[0] ?? "";
const TEXTS = (values) => values.filter(Boolean);
const FLAG = (values) => values[0] === "1";
const NUMBER = (values) => (/^\d{1,10}(\.\d+)?$/.test(values[0]) ? Number(values[0]) : null);

// `changes` is "figures" if the field chooses what is measured, and "answers" if it only needs more
// from the daemon. A `filter` is sent with every query, under the field's name.
const FIELDS = {
  run: { read: NUMBER, changes: "figures" },
  metric: { read: TEXT, changes: "figures", filter: true },

  // The timeline's range: the last so many seconds, or from `start` to `end`.
  last: { read: NUMBER, changes: "figures" },
  start: { read: NUMBER, changes: "figures" },
  end: { read: NUMBER, changes: "figures" },
  // The window that is selected in it.
  from: { read: NUMBER, changes: "figures" },
  to: { read: NUMBER, changes: "figures" },
  // The time at which the reader stopped following the run.
  paused: { read: NUMBER, changes: "figures" },

  thread: { read: TEXT, changes: "figures", filter: true },
  process: { read: TEXT, changes: "figures", filter: true },
  label: { read: TEXTS, changes: "figures", filter: true },
  state: { read: TEXT, changes: "figures", filter: true },
  hide_idle: { read: FLAG, changes: "figures", filter: true },
  focus: { read: TEXTS, changes: "figures", filter: true },
  ignore: { read: TEXTS, changes: "figures", filter: true },
  slower_than: { read: TEXT, changes: "figures", filter: true },
  faster_than: { read: TEXT, changes: "figures", filter: true },
  inside: { read: TEXT, changes: "figures", filter: true },

  // The run and window to compare with, and whether to compare totals rather than rates.
  base: { read: NUMBER, changes: "figures" },
  baseFrom: { read: NUMBER, changes: "figures" },
  baseTo: { read: NUMBER, changes: "figures" },
  totals: { read: FLAG, changes: "figures" },

  runName: { read: TEXT, changes: "answers" },
  runLimit: { read: NUMBER, changes: "answers" },
  function: { read: TEXT, changes: "answers" },
  timed: { read: TEXT, changes: "answers" }, // the function of the heat map

  inverted: { read: FLAG },
  byThread: { read: FLAG },
  search: { read: TEXT },
  hideTable: { read: FLAG },
  sort: { read: TEXT },
  reversed: { read: FLAG },
  zoom: { read: TEXTS }, // the keys of the frames from the root down
};

const fieldsWhere = (test) => Object.keys(FIELDS).filter((name) => test(FIELDS[name]));

// A change that sets these fields back to their defaults.
const cleared = (...names) => Object.fromEntries(names.map((name) => [name, FIELDS[name].read([])]));

// A list repeats its name, and whatever is empty, null or false is left out.
function encodeParameters(values) {
  const parameters = new URLSearchParams();
  for (const [name, given] of Object.entries(values)) {
    for (const value of [given].flat()) {
      if (value || value === 0) parameters.append(name, value === true ? "1" : value);
    }
  }
  return String(parameters);
}

const pick = (state, names) => Object.fromEntries(names.map((name) => [name, state[name]]));

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(FIELDS).map(([name, { read }]) => [name, read(given.getAll(name))]);
  return Object.freeze(Object.fromEntries(entries));
}

class Store {
  state = readAddress();
  gesture = null;

  // `onChange` is called after each change, whether by `set` or in the address.
  constructor(onChange) {
    this.onChange = onChange;
    addEventListener("hashchange", () => {
      this.state = readAddress();
      this.gesture = null;
      onChange();
    });
  }

  addressFor(change) {
    return `#${encodeParameters({ ...this.state, ...change })}`;
  }

  // Changes in a row with the same `gesture`, such as typed letters, are one step for Back.
  // With `replace` the change is no step at all.
  set(change, { gesture = null, replace = false } = {}) {
    const address = this.addressFor(change);
    if (address === this.addressFor({})) return;
    const continues = replace || (gesture !== null && gesture === this.gesture);
    this.state = Object.freeze({ ...this.state, ...change });
    this.gesture = gesture;
    try {
      history[continues ? "replaceState" : "pushState"](null, "", address);
    } catch {
      // A sandboxed preview has no history, and browsers limit the rate of changes.
    }
    this.onChange();
  }

  toggle(name) {
    this.set({ [name]: !this.state[name] });
  }
}
