"""Every report, selection and export works with the heap's metrics, or refuses them clearly."""

import re

import pytest

from readers.chromium import Chromium
from readers.formats import Pprof, callgrind_costs
from readers.heap import megabytes, own, resident_of, start_blocks
from readers.web import Web

pytestmark = pytest.mark.x86_64

GO_TYPES = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"


@pytest.fixture(scope="module")
def web(module_rig):
    return Web(module_rig)


@pytest.fixture(scope="module")
def service(module_rig, web):
    """Since the reset, `large` has lost 40 MB, and a thread that has ended has gained 20."""
    service = start_blocks(module_rig)
    service.do("large 100")
    module_rig.ctl("save", "-o", "before.gprof")
    module_rig.ctl("reset")
    service.do("drop", "large 60", "in_worker 20", "churn 50")
    module_rig.ctl("save", "-o", "after.gprof")
    return service


@pytest.fixture
def rig(module_rig, service):
    return module_rig


@pytest.mark.parametrize("target", ["blocks", "after.gprof"])
def test_reports(rig, target):
    rows = rig.json("flat", target, "--metric", "growth")["functions"]
    assert (rows[0]["name"], rows[-1]["name"], rows[-1]["self_bytes"]) == ("by_calloc", "large", -40e6)
    assert own(rig, "heap", target)["large"] == own(rig, "alloc", target)["large"] == 60e6
    for command in (["flat"], ["graph"], ["graph", "--tree"], ["graph", "--tree", "--invert"], ["annotate"]):
        assert "-40.0 MB" in rig.ctl(*command, target, "--metric", "growth").stdout, command
    assert "watched since" in rig.ctl("flat", target, "--metric", "heap").stdout
    points = rig.json("timeline", target, "--metric", "heap", "--focus", "large")["points"]
    assert points[-1]["bytes"] == 60e6
    assert sum(point["bytes"] for point in
               rig.json("timeline", target, "--metric", "growth", "--focus", "large")["points"]) == -40e6


@pytest.mark.parametrize("metric", ["alloc", "heap", "growth"])
def test_selections(rig, metric):
    for selection in (["--thread", "worker"], ["--focus", "work"], ["--ignore", "main"]):
        figures = own(rig, metric, *selection)
        assert (figures["by_calloc"], figures["large"]) == (megabytes(20), 0), selection


def test_diff_merge_and_top(rig):
    change = {row["name"]: row for row in
              rig.json("diff", "before.gprof", "after.gprof", "--metric", "heap")["functions"]}
    assert (change["large"]["base"]["self_bytes"], change["large"]["new"]["self_bytes"]) == (100e6, 60e6)
    assert "-40.0 MB" in rig.ctl("diff", "before.gprof", "after.gprof", "--metric", "heap").stdout
    rig.ctl("merge", "before.gprof", "after.gprof", "-o", "both.gprof")
    assert own(rig, "heap", "both.gprof")["large"] == 160e6
    assert re.search(r"-40.0 MB .* large", rig.ctl("top", "after.gprof", "--metric", "growth").stdout)


def test_exports(rig):
    rig.ctl("export", "--format", "pprof", "--metric", "growth", "-o", "growth.pb.gz")
    pprof = Pprof(rig, "growth.pb.gz")
    assert GO_TYPES in pprof.run("-raw")
    assert re.search(r"^ *-40000000B .* large$", pprof.run("-top", "-unit=B"), re.M)
    top = pprof.run("-top", "-nodefraction=0", "-sample_index=inuse_objects")
    assert re.search(r"^ *3 .* large$", top, re.M)

    stacks = rig.stacks("--metric", "heap")
    assert {count for stack, count in stacks.items() if stack[-1] == "large"} == {60e6}
    exported = rig.ctl("export", "--format", "callgrind", "--metric", "growth", "-o", "growth.out")
    assert "shrank, by 40.0 MB" in exported.stderr
    costs = callgrind_costs(rig, "growth.out")
    assert costs["by_calloc"] == megabytes(20) and "large" not in costs


@pytest.mark.parametrize("command", ["snapshot", "report"])
def test_gprof_s_formats_refuse_bytes(rig, command):
    assert "only time and calls" in rig.ctl(command, "--metric", "heap", status=2).stderr


@pytest.mark.parametrize("route, default", [("heap", "inuse_space"), ("allocs", "alloc_space")])
def test_routes_answer_at_once_with_go_s_types(rig, web, route, default):
    (rig.dir / "scraped").write_bytes(web.get(f"/debug/pprof/{route}?target=blocks"))
    raw = Pprof(rig, "scraped").run("-raw")
    assert "PeriodType: space bytes\nPeriod: 32768" in raw
    assert f"\n{GO_TYPES}\n".replace(f"{default}/bytes", f"{default}/bytes[dflt]") in raw
    assert re.search(r"^ *60000000B .* large$", Pprof(rig, "scraped").run("-top", "-unit=B"), re.M)


def test_a_route_with_seconds_gives_changes(rig, web):
    (rig.dir / "scraped").write_bytes(web.get("/debug/pprof/heap?target=blocks&seconds=1"))
    assert "large" not in Pprof(rig, "scraped").run("-top")


def test_the_page_has_resident_memory_beside_cpu_and_the_heap(rig, web, service):
    def megabytes_in(selector, words):
        found = re.search(words + r" ([\d.]+) MB", " ".join(browser.text(selector).split()))
        return found and float(found[1])

    points = rig.json("timeline", "blocks", "--last", "1h")["points"]
    peak = pytest.approx(max(point.get("resident_bytes") or 0 for point in points) / 1e6, rel=0.05)
    browser = Chromium(rig)
    try:
        for metric in ("cpu", "heap"):
            browser.go(f"http://{web.address}/#run=1&metric={metric}")
            assert megabytes_in("#timeline-key", "resident memory peaks at") == peak
        assert megabytes_in("#run-list", "CPU ·") == pytest.approx(resident_of(service.pid) / 1e6, rel=0.05)
        assert "large" in browser.texts("#table-body .name") and browser.problems == []
    finally:
        browser.close()


def test_bad_requests_name_the_cure(rig):
    assert "1 KiB to 64 MiB" in rig.ctl("set", "--heap-interval", "12", status=2).stderr
    rig.profile("true", run_options=("--name", "plain"))
    assert "set --heap on" in rig.ctl("flat", "plain", "--metric", "growth", status=1).stderr
