"""How long the flame graph page takes to open and to respond, with 100,000 frames."""

import json
import os
import re
from functools import partial
from pathlib import Path

from bench.runner import Bench, BenchError, Report, Series, interleave

PACKAGES = ["chromium"]

CHROMIUM = ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
            "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
            "--window-size=1600,1000", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
STEPS = ["open", "invert", "group by thread", "search"]

# Runs after the page's own script. The clock starts with the navigation, and reading a pixel waits for
# layout and drawing.
STOPWATCH = """<script>{
  const times = [];
  let last = 0;
  const lap = () => {
    document.body.offsetHeight;
    document.getElementById("graph-canvas").getContext("2d").getImageData(0, 0, 1, 1);
    times.push(performance.now() - last);
    last = performance.now();
  };
  lap();
  for (const id of ["inverted", "by-thread"]) {
    document.getElementById(id).click();
    lap();
  }
  document.getElementById("search").value = "step_01";
  document.getElementById("search").dispatchEvent(new Event("input"));
  lap();
  if (document.getElementById("matched").textContent) document.title = JSON.stringify(times);
}</script>"""


def count_frames(bench: Bench) -> int:
    """Distinct paths from a root. Folded stacks are sorted, so each adds what it has beyond the last."""
    frames = 0
    previous: list[str] = []
    for line in bench.ctl("export", "--format", "folded").output.splitlines():
        stack = line.rpartition(" ")[0].split(";")
        frames += len(stack) - len(os.path.commonprefix([stack, previous]))
        previous = stack
    return frames


def make_page(bench: Bench, seconds: float) -> tuple[int, Path]:
    """A page of a fresh profile, with the stopwatch in it, and its number of frames."""
    bench.run(bench.compile("branching.c"), seconds, env=bench.with_agent("branching", rate=250))
    page = bench.dir / f"flame-{seconds}.html"
    bench.ctl("flame", "-o", page)
    page.write_text(page.read_text().replace("</body>", f"{STOPWATCH}</body>"))
    return count_frames(bench), page


def time_steps(bench: Bench, page: Path) -> list[float]:
    shown = bench.run(*CHROMIUM, f"--user-data-dir={bench.dir}/browser", "--dump-dom", page.as_uri())
    title = re.search(r"<title>(\[.*\])</title>", shown.output)
    if not title:
        raise BenchError(f"{page.name} did not draw")
    return list(map(float, json.loads(title[1])))


def measure(bench: Bench, report: Report) -> None:
    bench.start_daemon()
    pages = dict(make_page(bench, seconds) for seconds in (0.1, bench.size(12, 0.5)))
    laps = interleave(bench.size(3, 1), {size: partial(time_steps, bench, pages[size]) for size in pages})
    times = {frames: [Series(step) for step in zip(*rounds)] for frames, rounds in laps.items()}

    report.heading("The flame graph page")
    report.text("Milliseconds in headless Chromium with no GPU. Opening is from navigation to a graph.")
    report.table(["Frames", "File, KB", *STEPS],
                 [[f"{frames:,}", pages[frames].stat().st_size // 1000, *times[frames]] for frames in pages])
    report.target(f"Opening a flame graph of {max(pages):,} frames", times[max(pages)][0], "ms", at_most=1000)
