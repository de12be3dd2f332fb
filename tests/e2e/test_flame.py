"""The flame graph page in a real browser: as a file, as a comparison, and as the daemon serves it."""

import re
import time
from datetime import datetime

import pytest

from harness import about, eventually, unused_port
from readers.browser import Browser
from readers.odd_names import SHOWN_CALLER, profile_odd_names

SECONDS_IN = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


@pytest.fixture(scope="module")
def chromium(module_rig):
    browser = Browser(module_rig)
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.settle()
    assert chromium.problems == []


@pytest.fixture(scope="module")
def shop(module_rig):
    rig = module_rig
    rig.profile(rig.compile("exports/shop.c", "-pg"), run_options=("--wall",))
    assert "flame.html" in rig.ctl("flame").stderr
    return rig


@pytest.fixture
def page(browser, shop):
    browser.open((shop.dir / "flame.html").as_uri())
    return browser


def seconds(text):
    """The first time in a text."""
    number, unit = re.search(r"([\d.]+) (s|ms|µs|ns)\b", text).groups()
    return float(number) * SECONDS_IN[unit]


def shown(value):
    """The page gives three significant digits."""
    return pytest.approx(value, rel=0.006)


def percent(text):
    return float(re.search(r"([\d.]+)%", text)[1])


def tooltip_of(page, box):
    page.hover(box)
    rows = [row.split("\t") for row in page.texts("#tooltip tr")]
    return {label: cells for label, *cells in rows}


def row_of(page, depth):
    boxes = page.boxes()
    y = sorted({box["y"] for box in boxes})[depth]
    return [box["text"] for box in boxes if box["y"] == y]


def redness(box):
    red, _, blue = bytes.fromhex(box["colour"][1:])
    return red - blue


def test_it_needs_nothing_else_and_agrees_with_flat(page, shop):
    fetched = [url for url in page.requests if not url.startswith("data:")]
    assert fetched == [(shop.dir / "flame.html").as_uri()]
    assert page.text("h1") == "shop"
    assert seconds(page.text("#summary")) == shown(shop.json("flat")["total_seconds"])
    assert {"all", "main", "checkout", "browse", "price", "reindex"} <= set(page.names())
    table = [line.split("\t") for line in page.texts("#table-body tr")]
    totals = {name: seconds(total) for name, _, _, total, *_ in table if not total.startswith("0 ")}
    flat = shop.functions().items()
    assert totals == {name: shown(row["total_seconds"]) for name, row in flat if row["total_seconds"]}


def test_a_tooltip_has_times_and_exact_calls(page, shop):
    price = shop.functions()["price"]
    figures = tooltip_of(page, page.boxes("price")[0])
    assert page.text("#tooltip h2") == "price"
    assert [seconds(cell) for cell in figures["Total"]] == [about(0.9), shown(price["total_seconds"])]
    assert seconds(figures["Self"][1]) == shown(price["self_seconds"])
    assert figures["Calls"][1] == "4"
    assert seconds(figures["Total per call"][1]) == shown(price["total_seconds"] / 4)
    assert tooltip_of(page, page.boxes("descend")[0])["Calls"][1] == "1 + 60 recursive"
    page.hover({"x": 1, "y": 1})
    assert not page.text("#tooltip")


def test_calls_from_a_part_of_the_window_give_no_time_per_call(browser, rig):
    flags = rig.run("pkg-config", "--variable=count_cflags", "gprof-agent").stdout.split()
    service = rig.start_service(flags=flags)
    rig.ctl("count", "on")
    service.do("grind 0.05")
    rig.ctl("count", "off")
    service.do("grind 0.5")
    rig.ctl("flame")
    browser.open((rig.dir / "flame.html").as_uri())
    figures = tooltip_of(browser, browser.boxes("grind")[0])
    assert figures["Calls"][1] == "1" and "Total per call" not in figures
    assert re.search(r"^( *\d+\.\d\d){3} +1 +grind$", rig.ctl("report", "-b", "-p").stdout, re.M)


def test_clicking_zooms_in_and_out(page):
    whole = page.names()
    page.click_box(page.boxes("browse")[0])
    assert "checkout" not in page.names()
    assert page.boxes("price")[0]["x"] == page.boxes("all")[0]["x"]
    page.click_box(page.boxes("main")[0])
    assert "checkout" in page.names() and "reindex" not in page.names()
    page.click("#reset-zoom")
    assert page.names() == whole


@pytest.mark.parametrize("query, pattern", [("PRIC", "price"), ("parse_", "parse_*"),
                                            ('"descend"', "descend"), ("^parse_(item|list)$", "parse_*")])
def test_search_marks_matches_and_counts_each_sample_once(page, shop, query, pattern):
    page.press("/", *query)
    share = shop.json("flat", "--focus", pattern)["total_seconds"] / shop.json("flat")["total_seconds"]
    assert percent(page.text("#matched")) == pytest.approx(100 * share, abs=0.051)
    marked = {box["text"] for box in page.boxes() if not box["faded"]}
    assert marked == set(page.texts("#table-body .name"))
    assert marked and all(name.startswith(pattern.rstrip("*")) for name in marked)
    page.press("Escape")
    assert not any(box["faded"] for box in page.boxes())


def test_a_search_may_find_nothing(page):
    page.press("/", *"(*[", "Enter")
    assert page.text("#matched") == "No function matches"


def test_inverted_starts_from_self_time(page, shop):
    page.click("#inverted")
    assert row_of(page, 1)[0] == "price"
    assert row_of(page, 2)[:2] == ["checkout", "browse"]
    figures = tooltip_of(page, page.boxes("price")[0])
    assert seconds(figures["Total"][0]) == shown(shop.functions()["price"]["self_seconds"])


def test_grouping_by_thread(page, shop):
    tids = {thread["name"]: thread["tid"] for thread in shop.json("threads")["threads"]}
    labels = [f"shop ({tids['shop']})", f"indexer ({tids['indexer']})"]
    page.click("#by-thread")
    assert row_of(page, 1) == labels
    page.press("i")
    assert row_of(page, 1) == labels
    page.click_box(page.boxes(labels[1])[0])
    assert row_of(page, 2)[0] == "reindex"


def test_the_keyboard_alone_is_enough(page):
    page.press("/", *"checkout", "Enter")
    assert page.text("#tooltip h2") == "checkout"
    page.press("Escape", "ArrowUp")
    assert page.text("#tooltip h2") == "main"
    page.press("ArrowDown", "ArrowRight")
    assert page.text("#tooltip h2") == "browse"
    page.press("Enter")
    assert "checkout" not in page.names()
    page.press("Backspace")
    assert "checkout" in page.names() and "reindex" not in page.names()
    page.press("Escape")
    assert "reindex" in page.names()
    page.press("?")
    assert "Zoom in" in page.text("#help")
    page.press("Escape", "f")
    assert not page.text("#help") and not page.text("#table-panel")


def test_a_deep_stack_scrolls_into_view(page):
    page.press("/", *"descend", "Enter", *["ArrowDown"] * 60)
    page.settle()
    assert set(page.names()) <= {"descend", "clock_gettime", "__vdso_clock_gettime"}
    assert seconds(page.texts("#tooltip tr")[2]) == about(0.2)


def test_the_table_sorts_and_marks_a_function(page, shop):
    def names():
        return page.texts("#table-body .name")

    assert names()[0] == "price"
    page.click("#table-head button", "Calls")
    assert names()[0] == "price" and set(names()[1:3]) == {"parse_item", "parse_list"}
    page.click("#table-head button", "Function")
    assert names() == sorted(shop.functions())
    page.click("#table-head button", "Function")
    assert names() == sorted(shop.functions(), reverse=True)
    page.click("#table-head button", "Self")
    page.click("#table-body .name", "reindex")
    assert [box["text"] for box in page.boxes() if not box["faded"]] == ["reindex"]


def test_light_and_dark(page, shop):
    def brightness():
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", background)[0]), sum(bytes.fromhex(page.boxes("main")[0]["colour"][1:]))

    light = brightness()
    page.click("#theme")
    dark = brightness()
    assert light[0] > 200 > 50 > dark[0] and light[1] > dark[1]
    page.open((shop.dir / "flame.html").as_uri(), scheme="dark")
    assert brightness() == dark


def test_it_follows_the_window_size(page):
    wide = page.boxes("reindex")[0]["x"]
    page.resize(900, 700)
    eventually(lambda: page.boxes("reindex")[0]["x"] < wide - 200, "a narrower graph")


def test_wall_time_and_an_empty_selection(browser, shop):
    shop.ctl("flame", "--metric", "wall", "--focus", "wait_for_stock", "-o", "wall.html")
    browser.open((shop.dir / "wall.html").as_uri())
    assert "wall time" in browser.text("#summary") and "wait_for_stock" in browser.names()
    shop.ctl("flame", "--focus", "no_such_function", "-o", "empty.html")
    browser.open((shop.dir / "empty.html").as_uri())
    browser.press("ArrowDown", "Enter", "i", "t", "n")
    assert "no CPU time" in browser.text("#message")
    assert "no_such_function" in browser.text("#notes")


def test_a_diff_is_coloured_by_change(browser, rig):
    program = rig.compile("exports/shop.c", "-pg")
    rig.profile(program, 0.1, 0.6)
    rig.profile(program, 0.6, 0.1)
    rig.ctl("diff", "shop~1", "shop", "--flame", "diff.html")
    browser.open((rig.dir / "diff.html").as_uri())
    assert redness(browser.boxes("browse")[0]) > 60
    assert redness(browser.boxes("checkout")[0]) < -60
    assert abs(redness(browser.boxes("reindex")[0])) < 15
    base, new, change = tooltip_of(browser, browser.boxes("browse")[0])["Total here"]
    assert (seconds(base), seconds(new)) == (about(0.1), about(0.6)) and change.startswith("+")
    browser.click("#table-head button", "Change in total")
    assert set(browser.texts("#table-body .name")[:2]) == {"browse", "checkout"}

    rig.ctl("diff", "shop~1", "shop", "--per-second", "--flame", "rate.html")
    browser.open((rig.dir / "rate.html").as_uri())
    flat = rig.json("flat", "shop~1")
    stretch = datetime.fromisoformat(flat["to"]) - datetime.fromisoformat(flat["from"])
    assert seconds(browser.text("#summary")) == shown(flat["total_seconds"] / stretch.total_seconds())


def test_odd_names_stay_text(browser, rig):
    address = f"127.0.0.1:{unused_port()}"
    rig.start_daemon("--http", address)
    profile_odd_names(rig)
    rig.ctl("flame")
    for url in ((rig.dir / "flame.html").as_uri(), f"http://{address}/"):
        browser.open(url)
        eventually(lambda: SHOWN_CALLER in browser.names(), "the function")
        browser.press("t")
        assert row_of(browser, 1)[0].startswith(r'<hr>"\x1b[2J\xff;\x0a (')
        browser.hover(browser.boxes(SHOWN_CALLER)[0])
        assert browser.text("#tooltip h2") == SHOWN_CALLER
        assert browser.text("h1") == '<hr id="stray">'
        assert browser.evaluate("document.querySelectorAll('hr').length") == 0
        assert browser.problems == []


def test_dragging_on_the_served_timeline_selects_a_window(browser, rig):
    (rig.dir / "token").write_text("a-token-for-this-test")
    address = f"127.0.0.1:{unused_port()}"
    rig.start_daemon("--http", address, "--http-token-file", "token")
    url = f"http://anyone:a-token-for-this-test@{address}/"
    browser.open(url)
    eventually(lambda: "gprofctl run" in browser.text("#message"), "advice on an empty daemon")

    other = rig.start_service("--name", "other")
    other.do("thread helper grind 0.1")
    other.finish()
    service = rig.start_service()
    service.do("grind 0.3")
    first_end = time.time()
    service.do("nap 4", "crunch 0.3")
    service.finish()

    def wait_for(*names):
        eventually(lambda: {"grind", "crunch"} & set(browser.names()) == set(names), f"a graph of {names}")

    browser.click("#refresh")
    wait_for("grind", "crunch")
    assert browser.texts(".run-name") == ["service", "other"]
    timeline = rig.request(command="list", name="service", points=240)["runs"][0]["timeline"]
    start, end = (datetime.fromisoformat(timeline[key]).timestamp() for key in ("from", "to"))
    area = browser.rectangle("#timeline")
    y = area["y"] + 20
    in_the_nap = (area["x"] + area["width"] * (first_end + 2 - start) / (end - start), y)

    browser.drag(in_the_nap, (area["right"] + 5, y))
    wait_for("crunch")
    assert seconds(browser.text("#summary")) == about(0.3)
    browser.drag(in_the_nap, (area["left"] - 5, y))
    wait_for("grind")
    browser.evaluate("history.back()")
    wait_for("crunch")
    browser.click("#clear-window")
    wait_for("grind", "crunch")

    browser.click(".run-name", "other")
    wait_for("grind")
    assert browser.text("h1") == "other" and "thread_main" in browser.names()
