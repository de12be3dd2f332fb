// Takes a comparison's figures from the answer to `diff`, so that the page says what gprofctl says.

// Bytes that are not UTF-8 are \xNN in a profile's names, and U+FFFD in an answer's.
const withoutOddBytes = (name) => name.replace(/\\x[89a-f][0-9a-f]/g, "\ufffd");

function functionsByName(model) {
  const named = new Map();
  for (const fn of model.functions) {
    const name = withoutOddBytes(fn.name);
    if (!named.has(name)) named.set(name, []);
    named.get(name).push(fn);
  }
  return named;
}

// Returns the functions that the answer lists, in its order.
function adoptDiff(model, diff) {
  const { unit, raw_per_unit: rawPerUnit } = model.metric;
  const named = functionsByName(model);
  model.totalIsNoise = diff.total_within_noise;
  return diff.functions.map((row) => {
    const name = safeText(row.name);
    const module = model.modules.get(safeText(row.module));
    const namesakes = named.get(withoutOddBytes(name)) ?? [];
    const fn =
      namesakes.find((found) => moduleIdentity(found.module) === moduleIdentity(module)) ??
      namesakes[0] ??
      model.addFunction(name, name, module);
    for (const [figures, given] of [
      [fn.base, row.base],
      [fn.now, row.new],
    ]) {
      figures.self = given[`self_${unit}`] * rawPerUnit;
      figures.total = given[`total_${unit}`] * rawPerUnit;
      figures.calls = given.calls;
      figures.recursiveCalls = given.recursive_calls ?? 0;
    }
    fn.noise = { self: row.self_within_noise, total: row.total_within_noise };
    return fn;
  });
}
