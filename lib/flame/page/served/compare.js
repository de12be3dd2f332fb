// Keeps what is shown as the base, so that the next window or run to be chosen is compared with it.

const NO_BASE = cleared("base", "baseFrom", "baseTo", "totals");

const asBase = ({ run, window }) => ({ base: run.id, baseFrom: window.from, baseTo: window.to });

class ComparePanel {
  keys = { c: () => this.toggle() };

  constructor(store) {
    this.store = store;
    onClick({
      compare: () => this.toggle(),
      "per-second": () => store.toggle("totals"),
      swap: () => this.swap(),
    });
  }

  toggle() {
    if (this.store.state.base !== null) this.store.set(NO_BASE);
    else if (this.plan) this.store.set(asBase(this.plan.now));
  }

  swap() {
    const { now, base } = this.plan;
    const range = base.run.id === now.run.id ? {} : { ...NO_RANGE, paused: null };
    this.store.set({ ...range, ...asBase(now), run: base.run.id, ...base.window });
  }

  draw({ state, scene: { plan } }) {
    this.plan = plan;
    const hasBoth = plan !== null && isComparing(plan);
    setPressed(byId("compare"), state.base !== null);
    setPressed(byId("per-second"), !state.totals);
    byId("compare").disabled = !plan && state.base === null;
    byId("per-second").hidden = byId("swap").hidden = !hasBoth;
    byId("compare-hint").hidden = !plan?.base || hasBoth;
  }
}
