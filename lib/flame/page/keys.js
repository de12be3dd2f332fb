// The keys that work anywhere on the page. A panel adds its own in its `keys`.

// Escape undoes the first of these that is set.
const ESCAPE_ORDER = [["zoom"], ["search"], ["function"], ["from", "to"]];

function undoOneChoice(store) {
  const names = ESCAPE_ORDER.find((names) => encodeParameters(pick(store.state, names)));
  if (names) store.set(cleared(...names));
}

function listenForKeys(store, panels) {
  const showHelp = () => byId("help").showModal();
  const actions = { "?": showHelp, d: () => theme.toggle(), Escape: () => undoOneChoice(store) };
  Object.assign(actions, ...panels.map((panel) => panel.keys));
  onClick({ "show-help": showHelp });

  function actionFor(event) {
    if (byId("help").open || event.defaultPrevented || event.altKey) return null;
    const isTyping = event.target.matches("input, select");
    // The browser's own search cannot see into the canvas.
    if (event.ctrlKey || event.metaKey) return event.key === "f" && !isTyping ? actions["/"] : null;
    if (isTyping) return event.key === "Escape" ? () => byId("graph").focus() : null;
    return actions[event.key];
  }

  addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
