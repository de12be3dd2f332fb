// Finds functions by name, and the frames in which they are.

const MOST_FRAMES_FOUND = 200;

// The functions that a query names, as a Set.
function findFunctions(model, query) {
  const find = (test) => new Set(model.functions.filter((fn) => test(fn.name)));
  const exact = /^"(.+)"$/s.exec(query);
  if (exact) return find((name) => name === exact[1]);
  const lower = query.toLowerCase();
  const found = find((name) => name.toLowerCase().includes(lower));
  if (found.size || !/[|^$*+?\\]/.test(query)) return found;
  try {
    const pattern = new RegExp(query, "i");
    return find((name) => pattern.test(name));
  } catch {
    return found; // half typed
  }
}

// By node, whether its stack passes through any of these functions.
function stacksThrough(model, functions) {
  const { parent, fn } = model.nodes;
  const inside = new Uint8Array(parent.length);
  for (let node = 0; node < parent.length; node++) {
    inside[node] = (parent[node] >= 0 && inside[parent[node]]) || functions.has(fn[node]);
  }
  return inside;
}

// The share of one side that is in those stacks, each counted once.
function shareThrough(model, functions, side) {
  const inside = stacksThrough(model, functions);
  let sum = 0;
  for (const entry of model.entries) {
    if (entry.side === side && inside[entry.node]) sum += Math.abs(entry.amount);
  }
  return formatShare(sum, model.weight[side]);
}

// The frames of these functions anywhere in a tree, widest first. A frame is never wider than its
// parent, so the search always opens the widest that waits, and can stop early.
function findFrames(model, root, functions) {
  const inside = stacksThrough(model, functions);
  const found = [];
  const waiting = [root]; // the widest last
  while (waiting.length && found.length < MOST_FRAMES_FOUND) {
    const frame = waiting.pop();
    if (functions.has(frame.owner)) found.push(frame);
    for (const child of frame.children) {
      if (child.entries.some((entry) => inside[entry.node])) insertByWeight(waiting, child);
    }
  }
  return found;
}

function insertByWeight(frames, frame) {
  let low = 0;
  for (let high = frames.length; low < high;) {
    const middle = (low + high) >> 1;
    if (frames[middle].weight <= frame.weight) low = middle + 1;
    else high = middle;
  }
  frames.splice(low, 0, frame);
}
