"""The main paths through the pages, in Firefox."""

import pytest

from harness import eventually
from readers.firefox import Firefox
from readers.page import BURST, RARE, STEADY, drag_between, header_window, redness, shown, total


@pytest.fixture(scope="module")
def firefox(module_rig, incident):
    browser = Firefox(module_rig)
    yield browser
    browser.close()


@pytest.fixture
def browser(firefox):
    yield firefox
    assert firefox.problems == []


def test_a_file(browser, incident):
    incident.rig.ctl("flame", "orders")
    browser.go((incident.rig.dir / "flame.html").as_uri())
    browser.click_box(browser.boxes(BURST)[0])
    browser.reload()
    assert STEADY not in browser.names() and browser.text("#function-name") == BURST
    browser.press("/", *RARE, "Enter")
    assert browser.text("#tooltip h2") == RARE and RARE in browser.names()
    browser.travel(-3)
    assert STEADY in browser.names() and not browser.text("#matched")

    browser.tab_to("#table-body tr", STEADY)
    browser.press("Tab", "Enter", "i")
    assert browser.text("#function-name") == BURST and "Inverted" in browser.texts("[aria-pressed=true]")


def test_the_front_page_on_old_history(browser, incident):
    browser.go(incident.address)
    browser.click("#ranges button", "1 h")
    drag_between(browser, incident.burst_at - 30, incident.burst_at + 30)
    browser.click("#zoom-window")
    drag_between(browser, incident.burst_at, incident.burst_at + 6)
    assert header_window(browser) == (incident.burst_at - 1, incident.burst_at + 9)
    assert total(browser) == shown(6.02)

    browser.click("#compare")
    browser.click("#ranges button", "1 min")
    assert redness(browser.boxes(BURST)[0]) < -60
    assert browser.overflowing("html, #table-panel, #table-body td") == []
    browser.press("c")
    browser.click("#ranges button", "All")
    browser.click("#filter-thread")
    browser.press(*"worker", "Enter")
    assert total(browser) == shown(2.01)


def test_it_follows_a_live_run(browser, incident):
    service = incident.rig.start_service()
    service.do("grind 0.1")
    browser.go(incident.address)
    service.do("crunch 0.1")
    eventually(lambda: "crunch" in browser.names(), "the page to follow")
    service.finish()
