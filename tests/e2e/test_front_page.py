"""The page that gprofd serves, in Chromium: every control, on old history and on a live run."""

import re
import shlex
import time

import pytest

from harness import about, eventually, suspended, unused_port
from readers.chromium import PHONE
from readers.page import (BURST, MAIN, RARE, SEARCH, STEADY, drag_between, header_times, header_window,
                          redness, seconds, shown, total)
from readers.web import TOKEN, Web


@pytest.fixture
def page(browser, incident):
    browser.go(incident.address)
    return browser


def functions(browser):
    return set(browser.texts("#table-body .name"))


def length(browser):
    start, end = header_window(browser)
    return end - start


def assert_header_agrees_with_flat(browser, rig, target):
    start, end = header_times(browser)
    flat = rig.json("flat", target, "--from", start, "--to", end)
    assert total(browser) == shown(flat["total_seconds"])
    assert f"{flat['samples']:,} sample" in browser.text("#summary")


def run_command(browser, rig):
    """The answer to the command that the page offers."""
    browser.click("#command summary")
    program, *words = shlex.split(browser.text("#command-text"))
    browser.press("Escape")
    assert program == "gprofctl" and not browser.text("#command-text")
    return rig.json(*words)


def test_each_range_shows_that_stretch(page, incident):
    for label, wanted, step in (("1 min", 60, 10), ("10 min", 600, 10), ("1 h", 3600, 60), ("1 d", 7201, 60)):
        page.click("#ranges button", label)
        assert page.texts("#ranges [aria-pressed=true]") == [label]
        assert wanted <= length(page) <= wanted + step
        assert (BURST in functions(page), SEARCH in functions(page)) == (wanted > 600, wanted > 60)
        assert_header_agrees_with_flat(page, incident.rig, "orders")
    page.click("#ranges button", "All")
    assert total(page) == shown(14.4 + 6 + 2.01)


def test_a_drag_snaps_to_what_is_stored(page, incident):
    step = (incident.burst_at - 1, incident.burst_at + 9)
    page.click("#ranges button", "1 h")
    drag_between(page, incident.burst_at - 30, incident.burst_at + 30)
    page.click("#zoom-window")
    assert 60 <= length(page) <= 120 and not page.text("#clear-window")

    drag_between(page, incident.burst_at, incident.burst_at + 6)
    assert header_window(page) == step and "10.0 s selected" in page.text("#timeline-key")
    assert total(page) == shown(6.02)
    assert_header_agrees_with_flat(page, incident.rig, "orders")
    page.press("Escape")
    assert length(page) >= 60
    page.travel(-1)
    assert header_window(page) == step
    page.click("#clear-window")
    assert length(page) >= 60

    # An address from before the slices merged.
    page.go(f"{incident.address}#from={incident.burst_at + 1}&to={incident.burst_at + 3}")
    assert header_window(page) == step


@pytest.mark.parametrize("fragment, message", [
    ("from=x&to=y&last=z&zoom=gone&function=gone&sort=none", ""), ("from=9&to=3&start=9&end=3", ""),
    ("from=3&to=9", "has data from"), ("run=999", "no run @999"), ("base=999", "no run @999"),
    ("metric=none", '"none"'), ("label=none", "KEY=VALUE"), ("metric=wall", "no wall time")])
def test_a_wrong_address_is_explained_or_passed_over(browser, incident, fragment, message):
    browser.go(f"{incident.address}#{fragment}")
    assert message in browser.text("#message") and (MAIN in browser.names()) == (not message)


def test_older_runs_can_be_reached_and_found_by_name(page, incident):
    assert "run=13" in page.address
    assert page.texts(".run-name") == ["orders"] + ["job"] * 10
    page.click("#older-runs")
    eventually(lambda: len(page.texts(".run-name")) == 13, "the older runs")
    page.click("#run-list li:last-child a")
    assert (page.text("h1"), total(page)) == ("job", shown(0.01)) and page.has_focus("a[aria-current=true]")
    page.press("r", *"RDE")
    eventually(lambda: page.texts(".run-name") == ["orders"], "the runs of that name")

    page.go(f"{incident.address}#run=2")
    assert total(page) == shown(0.02) and "peaks at 20.0 ms" in page.text("#timeline-key")


def test_filters_narrow_the_graph_and_the_timeline(page, incident):
    assert page.evaluate("[...document.querySelectorAll('datalist option')].map((one) => one.value)")[-1] \
        == "route=/search"
    page.click("#filter-thread")
    page.press(*"work*", "Enter")
    assert functions(page) == {MAIN, SEARCH, RARE}
    page.click("#filter-label")
    page.press(*"route=/search", "Enter")
    assert functions(page) == {MAIN, SEARCH} and total(page) == shown(2)
    assert run_command(page, incident.rig)["total_seconds"] == shown(2)
    page.click("#ranges button", "1 min")
    assert "CPU time: none" in page.text("#timeline-key")
    page.click("#filters button")
    page.click("#filters button")
    assert functions(page) == {MAIN, STEADY} and "CPU time peaks" in page.text("#timeline-key")


def test_a_chosen_function_has_its_own_line_and_can_be_a_filter(page, incident):
    page.click("#ranges button", "10 min")
    page.click("#table-body .name", STEADY)
    page.wait_for_text("#timeline-key", f"{STEADY} peaks")
    everything, own = map(seconds, page.texts("#timeline-key > span")[:2])
    assert own <= 0.01 and everything > 0.1 and page.texts(".callers button") == [MAIN]
    page.click("#ignore-function")
    assert functions(page) == {MAIN, SEARCH, RARE}
    page.click("#table-body .name", RARE)
    page.click("#focus-function")
    assert functions(page) == {MAIN, RARE}
    page.reload()
    assert total(page) == shown(0.01)

    path = page.evaluate("document.getElementById('download').href").removeprefix(incident.address[:-1])
    (incident.rig.dir / "page.pb.gz").write_bytes(incident.web.get(path))
    assert "of 10ms total" in incident.rig.run("go", "tool", "pprof", "-top", "page.pb.gz").stdout


def test_two_windows_or_two_runs_are_compared(page, incident):
    page.click("#ranges button", "1 min")
    page.click("#compare")
    assert page.text("#compare-hint")
    page.click("#ranges button", "1 h")
    assert redness(page.boxes(BURST)[0]) > 60 and len(page.texts("#sides .window")) == 2
    answer = run_command(page, incident.rig)
    assert answer["per_second"]
    assert page.texts("#table-body .name") == [function["name"] for function in answer["functions"]]
    change = page.rows("#table-body tr")[0][3]
    assert seconds(change) == shown(answer["functions"][0]["new"]["self_seconds"])
    page.click("#per-second")
    page.click("#swap")
    assert redness(page.boxes(BURST)[0]) < -60
    assert [BURST, "6.00 s", "0", "−6.00 s"] in [row[:4] for row in page.rows("#table-body tr")]

    page.click(".run-name", "job")
    page.reload()
    assert page.text("h1") == "orders → job"
    page.click("#compare")
    assert page.text("h1") == "job" and not page.text("#sides")


def test_the_keyboard_alone_is_enough(page):
    page.press("r", *"job")
    eventually(lambda: "orders" not in page.texts(".run-name"), "the runs of that name")
    page.press("ArrowDown", "ArrowDown", "Enter")
    assert total(page) == shown(0.11) and page.has_focus("a[aria-current=true]")
    page.travel(-2)
    page.tab_to("#ranges button", "10 min")
    page.press("Enter")
    first, last = header_window(page)

    page.tab_to("#timeline")
    page.press("ArrowRight", "ArrowRight")
    start, end = header_window(page)
    assert first + 50 <= start <= first + 80 and 60 <= end - start <= 90
    page.press("Shift+ArrowRight")
    assert header_window(page)[0] == start and header_window(page)[1] > end
    page.press("c", "ArrowLeft")
    assert len(page.texts("#sides .side")) == 2
    page.press("c", "Escape")
    assert length(page) >= 600
    page.press("ArrowLeft", "Enter")
    assert header_window(page)[1] == last and length(page) <= 80 and page.has_focus("#timeline")

    page.tab_to("#filter-thread")
    page.press(*"nobody", "Enter")
    page.tab_to("#notes summary")
    page.press("Enter")
    assert "nobody" in page.text("#notes")
    page.tab_to("#filters button", key="Shift+Tab")
    page.press("Enter")
    assert page.has_focus("#graph") and STEADY in page.names()


def test_on_a_phone_everything_fits_and_answers_to_touch(browser, incident):
    browser.go(incident.address, size=PHONE)
    for control in (("#ranges button", "10 min"), ("#compare",), ("#table-body .name", SEARCH)):
        browser.touch(browser.centre(*control))
    area = browser.rectangle("#timeline")
    browser.touch(*((area["x"] + area["width"] * part, area["y"] + 20) for part in (0.3, 0.4, 0.5, 0.75)))
    assert re.search(r"4\.\d\d min selected", browser.text("#timeline-key"))
    assert browser.text("#function-name") and browser.text("#per-second")
    assert browser.overflowing("html, .bar, #sides, #legend, #details > *, #table-body td") == []


def test_it_follows_a_live_run_and_can_be_paused(browser, rig):
    web = Web(rig, token=True)
    browser.go(f"http://anyone:{TOKEN.replace('/', '%2F').replace(':', '%3A')}@{web.address}/")
    assert "gprofctl run" in browser.text("#message")
    service = rig.start_service()
    service.do("grind 0.3")
    eventually(lambda: "grind" in browser.names(), "the first run")
    browser.click_box(browser.boxes("main")[0])
    browser.press("/", *"crunch")
    service.do("crunch 0.3")
    eventually(lambda: total(browser) == about(0.6), "the page to follow")
    assert "Zoomed to main" in browser.text("#status") or browser.text("#tooltip h2") == "main"
    assert "1 matching" in browser.text("#matched") and browser.has_focus("#search")
    browser.wait_for_text("#condition", "live")

    browser.click("#pause")
    paused = browser.text("#summary")
    rig.ctl("pause")
    browser.wait_for_text("#condition", "not recording")
    rig.ctl("resume")
    service.do("thread late grind 0.3")
    service.finish()
    browser.wait_for_text("#condition", "ended")
    assert browser.text("#summary") == paused
    assert_header_agrees_with_flat(browser, rig, "service")
    browser.press("p")
    assert total(browser) == about(0.9)

    rig.start_service()
    browser.click("#refresh")
    browser.wait_for_text("#notice", "@2")
    browser.click("#notice a")
    assert "run=2" in browser.address and browser.text("#pause")


def test_it_says_when_the_daemon_is_away_and_recovers(browser, rig):
    address = f"127.0.0.1:{unused_port()}"
    daemon = rig.start_daemon("--http", address)
    for name, work in (("first", "grind 0.1"), ("second", "crunch 0.1")):
        service = rig.start_service("--name", name)
        service.do(work)
        service.finish()
    browser.go(f"http://{address}/")

    with suspended(daemon.pid):
        browser.click("#refresh")
        browser.wait_for_text("#notice", "suspended")
        assert browser.text("h1") == "second" and "crunch" in browser.names()
    eventually(lambda: not browser.text("#notice"), "the page to recover")

    assert daemon.stop() == 0
    browser.click("#refresh")
    browser.wait_for_text("#notice", "does not answer")  # which would else move the next click's target
    browser.click(".run-name", "first")
    assert "does not answer" in browser.text("#notice")
    assert browser.text("h1") == "gprofd" and not browser.names() and not functions(browser)
    rig.start_daemon("--http", address)
    eventually(lambda: "grind" in browser.names(), "the page to recover")
    assert browser.text("h1") == "first" and not browser.text("#notice")


def test_after_a_reset_the_graph_and_the_timeline_agree(browser, rig):
    web = Web(rig)
    service = rig.start_service()
    service.do("grind 0.2")
    rig.ctl("reset")
    reset_at = time.time()
    service.do("crunch 0.2")
    service.finish()
    browser.go(f"http://{web.address}/")
    assert {"grind", "crunch"} <= functions(browser) and header_window(browser)[0] < reset_at - 0.2
    assert "reset" in browser.evaluate("document.getElementById('timeline').labels.map(({ text }) => text)")
    browser.click("#ranges button", "Since reset")
    assert "grind" not in functions(browser) and total(browser) == shown(rig.json("flat")["total_seconds"])
    assert_header_agrees_with_flat(browser, rig, "service")


def test_wall_time_by_state_and_by_process(browser, rig):
    web = Web(rig)
    service = rig.start_service("--wall")
    service.do("grind 0.3", "nap 0.5", "thread sleeper nap 0.6")
    service.finish()
    browser.go(f"http://{web.address}/")
    assert not browser.text("#filter-state")
    browser.click("#metrics button", "wall")
    assert "2 threads" in browser.text("#summary")
    assert {"grind", "nap"} <= set(browser.names()) and "wall time peaks" in browser.text("#timeline-key")
    browser.tab_to("#filter-state")
    browser.press("b")
    assert "nap" in browser.names() and "grind" not in browser.names()
    browser.click("#hide-idle")
    command = run_command(browser, rig)
    assert "--state blocked --hide-idle" in browser.evaluate("byId('command-text').textContent")
    # On a busy machine the sleeper waits for a CPU, and then is not idle for either of them.
    assert total(browser) == shown(command["total_seconds"])
    browser.click("#metrics button", "cpu")
    assert "grind" in browser.names() and not browser.text("#filters")

    browser.click("#filter-process")
    browser.press(*"*service*", "Enter")
    assert "grind" in browser.names()
    browser.press(*"another", "Enter")
    assert not browser.names() and "another" in browser.text("#notes")
