// Works out which stretches of a run the state means. A window is {from, to}, in seconds since the epoch.
//
// A stored slice belongs to the window in which it ends. The page asks only for windows whose edges are
// edges of slices too, so that what it draws, what it measures and the times that it shows all agree.

// Rounded up, so that the slice which the reset ended stays before it.
const resetOf = (run) => (run.reset ? (Date.parse(run.reset) + 1) / 1000 : null);

class RunClock {
  // `steps` is how wide slices are from each age on, youngest first. `now` is the daemon's.
  constructor(run, { steps, now }, paused = null) {
    this.steps = steps;
    this.now = parseTime(now);
    this.reset = resetOf(run);
    // A live run is shown up to the last whole second, whose figures no longer change.
    const end = run.live ? Math.floor(this.now) : Math.floor(parseTime(run.ended)) + 1;
    const from = Math.floor(parseTime(run.timeline?.from ?? run.started));
    this.life = { from, to: Math.max(from + 1, Math.min(end, paused ?? end)) };
  }

  // The edge of a slice at or beside a time. `round` is Math.floor or Math.ceil.
  edge(time, round) {
    const { width } = this.steps.findLast(({ age }) => age <= this.now - time) ?? this.steps[0];
    const edge = round(time / width) * width;
    const crossesReset = this.reset >= Math.min(edge, time) && this.reset <= Math.max(edge, time);
    return crossesReset ? this.reset : edge;
  }

  // The least window of whole slices that holds this one. One that misses the run is left as it is,
  // for the daemon to say when there is data.
  snap({ from, to }) {
    const snapped = {
      from: Math.max(this.edge(from, Math.floor), this.life.from),
      to: Math.min(this.edge(to, Math.ceil), this.life.to),
    };
    return snapped.from < snapped.to ? snapped : { from, to };
  }

  // What the timeline shows.
  range({ last, start, end }) {
    const to = end ?? Math.max(this.life.to, (start ?? 0) + 0.001);
    const from = last ? to - last : (start ?? this.life.from);
    return from < to ? this.snap({ from, to }) : this.life;
  }

  // Null unless both ends are given, and in order.
  selection(from, to) {
    return from !== null && to !== null && from < to ? this.snap({ from, to }) : null;
  }
}

const sameWindow = (a, b) => a.from === b.from && a.to === b.to;
