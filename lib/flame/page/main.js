// Starts the page on the data that it came with: a profile, two to compare, or a daemon's runs.
// A panel changes the store, and never itself or another. After each change all of them draw the view.

function startPage(data) {
  const store = new Store(() => {
    loader?.followState();
    draw();
  });
  const loader = data.list ? new Loader(store, data, draw) : null;
  const fileScene = loader ? null : sceneOfFile(data);

  const graph = new GraphPanel(store);
  const panels = [
    new HeaderPanel(),
    new Toolbar(store, graph),
    new FunctionPanel(store, !!loader),
    new TablePanel(store),
  ];
  if (loader) {
    panels.push(
      new StatusPanel(store, loader),
      new RunsPanel(store),
      new TimelinePanel(store, data.metrics),
      new HeatMapPanel(store),
      new FiltersPanel(store, data.metrics),
      new ComparePanel(store),
    );
  }
  panels.push(graph); // last, since it takes the room that the others leave

  function draw() {
    const focused = document.activeElement;
    const view = makeView(store.state, loader?.scene ?? fileScene);
    for (const panel of panels) panel.draw(view);
    // A control that has just gone must not take the keyboard's place in the page with it.
    const { activeElement: now } = document;
    if (focused !== document.body && (now === document.body || now.disabled || now.closest("[hidden]")))
      graph.focus();
  }

  for (const part of document.querySelectorAll("[data-served]")) part.hidden = !loader;
  listenForKeys(store, panels);
  addEventListener("themechange", draw);
  draw();
  loader?.followState();
  graph.focus();
}

theme.start();
startPage(JSON.parse(byId("data").textContent));
