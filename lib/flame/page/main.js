// Starts the page on the data that it came with: a profile, two to compare, or a list of runs.

theme.start();
const viewer = new Viewer();
{
  const data = JSON.parse(byId("data").textContent);
  if (data.list) new RunBrowser(viewer, data.list);
  else viewer.show(new Model(data));
}
byId("graph").focus({ preventScroll: true });
