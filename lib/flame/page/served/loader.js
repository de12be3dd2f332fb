// Keeps a scene up to date with the state and the daemon. A scene is all that the daemon said about one
// state at one moment. It is replaced whole, so no part of the screen is ever older than another.

const POLL_MS = 2000;
const LONGEST_POLL_MS = 60000;
const IDLE_RATIO = 5; // to the time that a load takes, so that an open page costs the daemon little
const SLOW_MS = 3000;
const GIVE_UP_MS = 120000;
const REUSE_MS = 30000;
const LOADING = "Loading…";
const NO_RUNS = "There are no runs yet.\nStart one with: gprofctl run -- PROGRAM";

const FIGURE_FIELDS = fieldsWhere((field) => field.changes === "figures");
const LOADED_FIELDS = fieldsWhere((field) => field.changes);
const differIn = (names, a, b) => encodeParameters(pick(a, names)) !== encodeParameters(pick(b, names));

// The daemon answered, and said no.
class Refusal extends Error {}

async function fetchJson(address, signal) {
  const response = await fetch(address, { signal });
  if (response.ok) return response.json();
  const reason = (await response.text()).trim();
  // Anything but plain text is from a proxy.
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw isOurs ? new Refusal(reason) : new Error(`HTTP ${response.status}`);
}

// The live ones first, or a host's short jobs would bury its services.
const liveFirst = (runs) => [...runs].sort((a, b) => b.live - a.live);

class Loader {
  trouble = ""; // why the scene may be out of date
  asked = null; // the state of the latest load
  answers = new Map(); // by address, {answer, time}
  lastDuration = 0;
  usualDuration = 0;
  buildModel = remembered((...parts) => new Model(...parts));

  // `onChange` is called when `scene` or `trouble` has changed.
  constructor(store, { list, metrics }, onChange) {
    Object.assign(this, { store, metrics, onChange });
    this.scene = this.emptyScene(store.state, list, LOADING);
    document.addEventListener("visibilitychange", () => document.hidden || this.load());
  }

  emptyScene(state, list, message) {
    return { state, list, message, plan: null, model: null, sides: {}, answers: {}, refusals: {} };
  }

  // Whether the scene's figures are of another choice than the reader's.
  get isBehind() {
    return differIn(FIGURE_FIELDS, this.scene.state, this.store.state);
  }

  followState() {
    if (!this.asked || differIn(LOADED_FIELDS, this.asked, this.store.state)) this.load();
  }

  refresh() {
    this.answers.clear();
    this.load();
  }

  // A later load abandons an earlier one.
  async load() {
    this.loading?.abort();
    clearTimeout(this.pollTimer);
    const loading = (this.loading = new AbortController());
    const state = (this.asked = this.store.state);
    const started = performance.now();
    const slowAfter = SLOW_MS + 2 * this.usualDuration;
    const timers = [
      setTimeout(() => this.report("gprofd is slow to answer, and may be suspended.", LOADING), slowAfter),
      setTimeout(() => loading.abort(), GIVE_UP_MS),
    ];
    const outcome = await this.fetchScene(state, loading.signal).then(
      (scene) => ({ scene }),
      (error) => ({ error }),
    );
    timers.forEach(clearTimeout);
    if (loading !== this.loading) return;
    this.pollLater(outcome.scene ? performance.now() - started : 0);
    if (outcome.scene) {
      this.scene = outcome.scene;
      this.report("");
    } else {
      this.answers.clear();
      const { error } = outcome;
      this.report(error instanceof Refusal ? `gprofd refuses: ${error.message}.` : "gprofd does not answer.");
    }
  }

  // One slow load, as after a suspension, does not slow the polling.
  pollLater(duration) {
    this.usualDuration = Math.min(duration, this.lastDuration);
    this.lastDuration = duration;
    const delay = Math.min(LONGEST_POLL_MS, Math.max(POLL_MS, IDLE_RATIO * this.usualDuration));
    this.pollTimer = setTimeout(() => document.hidden || this.load(), delay);
  }

  // Old figures stay, as long as they are the ones that the controls describe.
  report(trouble, message = "Waiting for gprofd…") {
    this.trouble = trouble;
    if (trouble && (this.isBehind || !this.scene.plan)) {
      this.scene = this.emptyScene(this.store.state, this.scene.list, message);
    }
    this.onChange();
  }

  async fetchScene(state, signal) {
    const fetchRuns = (parameters) => fetchJson(addressOf("page/runs", parameters), signal);
    const list = await fetchRuns({ name_contains: state.runName, limit: state.runLimit || null });
    const empty = (message) => this.emptyScene(state, list, message);
    if (state.run === null) {
      // The address names the run from now on, so that it opens the same one later.
      if (list.runs.length) this.store.set({ run: liveFirst(list.runs)[0].id }, { replace: true });
      return empty(state.runName ? "No run has such a name." : NO_RUNS);
    }
    const findRun = async (id) => list.runs.find((run) => run.id === id) ?? (await fetchRuns({ id })).runs[0];
    const [run, baseRun] = await Promise.all([
      findRun(state.run),
      state.base === null ? null : findRun(state.base),
    ]);
    if (!run || baseRun === undefined) {
      return empty(
        `There is no run @${run ? state.base : state.run}. It may have expired, or been forgotten.`,
      );
    }
    const plan = this.makePlan(state, run, baseRun, list);
    const scene = { ...empty(""), plan, ...(await this.fetchAnswers(state, plan, signal)) };
    return { ...scene, ...this.describe(scene) };
  }

  makePlan(state, run, baseRun, list) {
    const clock = new RunClock(run, list, state.paused);
    const range = clock.range(state);
    const selection = clock.selection(state.from, state.to);
    const plan = { clock, range, selection, now: { run, window: selection ?? range }, base: null };
    if (baseRun) {
      const baseClock = new RunClock(baseRun, list);
      plan.base = {
        run: baseRun,
        window: baseClock.selection(state.baseFrom, state.baseTo) ?? baseClock.life,
      };
    }
    return plan;
  }

  // A window's figures change only if data comes late, so an answer is used again for a while.
  async fetchAnswers(state, plan, signal) {
    const [answers, refusals, used] = [{}, {}, new Map()];
    const ask = async ([name, query]) => {
      const request = query(state, plan);
      if (!request) return;
      const address = addressOf(...request);
      // A daemon with a new history gives the same ids to other runs.
      const key = `${address} ${plan.now.run.started} ${plan.base?.run.started}`;
      try {
        let known = this.answers.get(key);
        if (!known || performance.now() - known.time > REUSE_MS) {
          known = { answer: await fetchJson(address, signal), time: performance.now() };
        }
        used.set(key, known);
        answers[name] = known.answer;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refusals[name] = error.message;
      }
    };
    await Promise.all(Object.entries(QUERIES).map(ask));
    this.answers = used;
    return { answers, refusals };
  }

  describe({ plan, answers, refusals }) {
    const side = ({ run, window }) => ({
      name: safeText(run.name),
      target: `@${run.id}`,
      window,
      filters: [],
    });
    const sides = isComparing(plan)
      ? { now: side(plan.now), base: side(plan.base) }
      : { now: side(plan.now) };
    const message = refusals.profile ?? refusals.baseProfile ?? refusals.diff;
    if (message) return { sides, message };
    const metric = findMetric(this.metrics, answers.profile.metric);
    return { sides, model: this.buildModel(metric, answers.profile, answers.baseProfile, answers.diff) };
  }
}
