"""The pages that `flame` and `diff --flame` write, in Chromium."""

import json
import re
from datetime import datetime

import pytest

from harness import about, eventually, wire
from harness.wire import FakeAgent
from readers.chromium import PHONE
from readers.odd_names import SHOWN_CALLER, profile_odd_names
from readers.page import MadeUpProgram, header_times, redness, seconds, shown
from readers.web import Web


@pytest.fixture(scope="module")
def shop(module_rig):
    rig = module_rig
    rig.profile(rig.compile("exports/shop.c", "-pg"), run_options=("--wall",))
    assert "flame.html" in rig.ctl("flame").stderr
    return rig


@pytest.fixture
def page(browser, shop):
    browser.go((shop.dir / "flame.html").as_uri())
    return browser


@pytest.fixture(scope="module")
def two_shops(shop):
    """Two saved profiles, between which time moved from checkout to browse."""
    for name, work in (("base.gprof", (0.1, 0.6)), ("new.gprof", (0.6, 0.1))):
        shop.profile(shop.dir / "shop", *work, run_options=("--name", "store", "-o", name))
    shop.ctl("diff", "store~1", "store", "--flame", "diff.html")
    return shop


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


def test_it_needs_nothing_else_and_agrees_with_flat(page, shop):
    fetched = [url for url in page.requests if not url.startswith("data:")]
    assert fetched == [(shop.dir / "flame.html").as_uri()]
    assert page.text("h1") == "shop"
    assert seconds(page.text("#summary")) == shown(shop.json("flat", "shop")["total_seconds"])
    assert {"all", "main", "checkout", "browse", "price", "reindex"} <= set(page.names())
    table = page.rows("#table-body tr")
    totals = {name: seconds(total) for name, _, _, total, *_ in table if not total.startswith("0 ")}
    flat = shop.functions("shop").items()
    assert totals == {name: shown(row["total_seconds"]) for name, row in flat if row["total_seconds"]}


def test_a_tooltip_has_times_and_exact_calls(page, shop):
    price = shop.functions("shop")["price"]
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
    browser.go((rig.dir / "flame.html").as_uri())
    figures = tooltip_of(browser, browser.boxes("grind")[0])
    assert figures["Calls"][1] == "1" and "Total per call" not in figures and "Counted for" in figures
    assert re.search(r"^( *\d+\.\d\d){3} +1 +grind$", rig.ctl("report", "-b", "-p").stdout, re.M)


def test_clicking_zooms_in_and_out(page):
    whole = page.names()
    page.click_box(page.boxes("browse")[0])
    assert "checkout" not in page.names()
    assert page.boxes("price")[0]["x"] == page.boxes("all")[0]["x"]
    page.click_box(page.boxes("main")[0])
    assert "checkout" in page.names() and "reindex" not in page.names()
    page.click("#reset-zoom")
    assert page.names() == whole and page.has_focus("#graph")


@pytest.mark.parametrize("query, pattern", [("PRIC", "price"), ("parse_", "parse_*"),
                                            ('"descend"', "descend"), ("^parse_(item|list)$", "parse_*")])
def test_search_marks_matches_and_counts_each_sample_once(page, shop, query, pattern):
    page.press("/", *query)
    part, whole = (shop.json("flat", "shop", *focus)["total_seconds"] for focus in (("--focus", pattern), ()))
    assert percent(page.text("#matched")) == pytest.approx(100 * part / whole, abs=0.051)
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
    assert seconds(figures["Total"][0]) == shown(shop.functions("shop")["price"]["self_seconds"])


def test_grouping_by_thread(page, shop):
    tids = {thread["name"]: thread["tid"] for thread in shop.json("threads", "shop")["threads"]}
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


def test_the_table_sorts(page, shop):
    def names():
        return page.texts("#table-body .name")

    assert names()[0] == "price"
    page.click("#table-head button", "Calls")
    assert names()[0] == "price" and set(names()[1:3]) == {"parse_item", "parse_list"}
    page.click("#table-head button", "Function")
    assert names() == sorted(shop.functions("shop"))
    page.click("#table-head button", "Function")
    assert names() == sorted(shop.functions("shop"), reverse=True)
    page.click("#table-head button", "Self")
    assert names()[0] == "price"


def test_light_and_dark(page, shop):
    def brightness():
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", background)[0]), sum(bytes.fromhex(page.boxes("main")[0]["colour"][1:]))

    light = brightness()
    page.click("#theme")
    dark = brightness()
    assert light[0] > 200 > 50 > dark[0] and light[1] > dark[1]
    page.reload()
    assert brightness() == dark
    page.evaluate("localStorage.clear()")
    page.go((shop.dir / "flame.html").as_uri(), scheme="dark")
    assert brightness() == dark


def test_it_follows_the_window_size(page):
    wide = page.boxes("reindex")[0]["x"]
    page.resize(900, 700)
    eventually(lambda: page.boxes("reindex")[0]["x"] < wide - 200, "a narrower graph")


def test_wall_time_and_an_empty_selection(browser, shop):
    shop.ctl("flame", "shop", "--metric", "wall", "--focus", "wait_for_stock", "-o", "wall.html")
    browser.go((shop.dir / "wall.html").as_uri())
    assert "wall time" in browser.text("#summary") and "wait_for_stock" in browser.names()
    shop.ctl("flame", "shop", "--focus", "no_such_function", "-o", "empty.html")
    browser.go((shop.dir / "empty.html").as_uri())
    browser.press("ArrowDown", "Enter", "i", "t", "n")
    assert "no CPU time" in browser.text("#message") and browser.text("#summary").startswith("No CPU time")
    assert "no_such_function" in browser.text("#notes")


def test_a_diff_is_coloured_by_change(browser, two_shops):
    rig = two_shops
    browser.go((rig.dir / "diff.html").as_uri())
    assert redness(browser.boxes("browse")[0]) > 60
    assert redness(browser.boxes("checkout")[0]) < -60
    assert abs(redness(browser.boxes("reindex")[0])) < 15
    base, new, change = tooltip_of(browser, browser.boxes("browse")[0])["Total here"]
    assert (seconds(base), seconds(new)) == (about(0.1), about(0.6)) and change.startswith("+")
    browser.click("#table-head button", "Total change")
    assert set(browser.texts("#table-body .name")[:2]) == {"browse", "checkout"}

    rig.ctl("diff", "store~1", "store", "--per-second", "--flame", "rate.html")
    browser.go((rig.dir / "rate.html").as_uri())
    flat = rig.json("flat", "store~1")
    stretch = datetime.fromisoformat(flat["to"]) - datetime.fromisoformat(flat["from"])
    assert seconds(browser.text("#summary")) == shown(flat["total_seconds"] / stretch.total_seconds())


def test_odd_names_stay_text(browser, rig):
    address = Web(rig).address
    profile_odd_names(rig)
    rig.ctl("flame")
    for url in ((rig.dir / "flame.html").as_uri(), f"http://{address}/"):
        browser.go(url)
        eventually(lambda: SHOWN_CALLER in browser.names(), "the function")
        browser.press("t")
        assert row_of(browser, 1)[0].startswith(r'<hr>"\x1b[2J\xff;\x0a (')
        browser.hover(browser.boxes(SHOWN_CALLER)[0])
        assert browser.text("#tooltip h2") == SHOWN_CALLER
        browser.click_box(browser.boxes(SHOWN_CALLER)[0])
        browser.reload()
        assert browser.text("#function-name") == SHOWN_CALLER and SHOWN_CALLER in browser.text("#status")
        assert browser.text("h1") == '<hr id="stray">'
        assert browser.evaluate("document.querySelectorAll('hr').length") == 0
        assert browser.problems == []
    assert SHOWN_CALLER + " peaks" in browser.text("#timeline-key")

    rig.ctl("diff", "@1", "@1", "--functions", "*stray*", "--ignore", "</script><hr>", "--flame", "diff.html")
    browser.go((rig.dir / "diff.html").as_uri())
    assert SHOWN_CALLER in browser.texts("#table-body .name") and "</script><hr>" in browser.text("#sides")
    assert browser.evaluate("document.querySelectorAll('hr').length") == 0


def test_the_address_keeps_the_view(page):
    def view():
        return page.boxes(), page.texts("[aria-pressed=true], #status, #matched, [aria-sort], #details")

    views = [view()]
    for step in (lambda: page.press("i"), lambda: page.press("t"),
                 lambda: page.click_box(page.boxes("price")[0]), lambda: page.press("/", *"check"),
                 lambda: page.click("#table-head button", "Total")):
        step()
        page.hover({"x": 1, "y": 1})
        views.append(view())
        assert views[-1] != views[-2]
    for earlier in reversed(views[:-1]):
        page.travel(-1)
        assert view() == earlier
    page.travel(len(views) - 1)
    assert view() == views[-1]
    page.go(page.address)
    assert view() == views[-1]


def test_the_table_by_keyboard(page):
    names = page.texts("#table-body .name")
    page.tab_to("#table-body tr")
    page.press("Tab")
    assert page.has_focus("tr", names[1])
    page.press("ArrowDown", "Enter")
    assert page.has_focus("tr", names[2]) and page.text("#function-name") == names[2]
    page.press("i")
    assert row_of(page, 1)[0] == "price"
    page.press("Escape")
    assert not page.text("#function-panel")
    page.press("f")
    assert page.has_focus("#graph")


def test_search_goes_to_a_function_that_is_narrow_or_outside_the_zoom(browser, rig):
    rig.start_daemon()
    others = [f"other_{number}" for number in range(79)]
    program = MadeUpProgram(rig, "wide", "narrow", *others)
    with FakeAgent(rig) as agent:
        program.load(agent)
        agent.send(wire.thread(), program.sample("wide", 100_000), program.sample("narrow"),
                   *(program.sample(name, 2000) for name in others))
    rig.ctl("flame")
    browser.go((rig.dir / "flame.html").as_uri())
    for name in ("narrow", "wide"):
        assert name not in browser.names()
        browser.press("/", *name, "Enter")
        assert browser.text("#tooltip h2") == name and name in browser.names()

    browser.press("/", "Escape")
    browser.click("#more-rows")
    assert len(browser.texts("#table-body tr")) == 82 and browser.has_focus("tr")


@pytest.mark.parametrize("name", ["price", "parse_list", "descend"])
def test_callers_and_callees_are_those_of_graph(page, shop, name):
    page.press("/", *name)
    page.click("#table-body .name", name)
    arcs = shop.json("graph", "shop")["arcs"]
    for table, own, other in (("callers", "callee", "caller"), ("callees", "caller", "callee")):
        rows = [row for row in page.rows(f"#arcs .{table} tr")[1:] if row != ["none"]]
        assert {name: (total != "0" and seconds(total), calls) for name, total, calls in rows} == {
            arc[other]: (shown(arc["seconds"]), "–" if arc["calls"] is None else str(arc["calls"]))
            for arc in arcs if arc[own] == name}
    caller = page.texts(".callers button")[-1]
    page.click(".callers button", caller)
    assert page.text("#function-name") == caller
    page.click("#close-function")
    assert not page.text("#function-panel") and page.has_focus("#graph")


def test_the_times_in_the_header_give_the_same_figures(browser, rig):
    service = rig.start_service()
    service.do("grind 0.3")
    rig.ctl("reset")
    service.do("crunch 0.3")
    rig.ctl("flame")
    service.do("grind 0.3")
    browser.go((rig.dir / "flame.html").as_uri(), zone="Asia/Kolkata")
    start, end = header_times(browser)
    flat = rig.json("flat", "--from", start, "--to", end)
    assert end.endswith("+05:30") and f"{flat['samples']} samples" in browser.text("#summary")


def test_a_page_names_its_selection(browser, two_shops):
    two_shops.ctl("flame", "shop", "--thread", "indexer", "--focus", "re*", "-o", "part.html")
    browser.go((two_shops.dir / "part.html").as_uri())
    assert browser.texts("#sides .chip") == ["thread indexer", "focus re*"]
    browser.go((two_shops.dir / "diff.html").as_uri())
    assert browser.text("h1") == "store~1 → store"
    assert browser.texts("#sides .side") == ["Base store~1", "New store"]


@pytest.mark.parametrize("options", [(), ("--per-second", "--functions", "[bcp]*")])
def test_a_diffs_table_is_the_answer_of_diff(browser, two_shops, options):
    answer = two_shops.json("diff", "base.gprof", "new.gprof", *options, "--flame", "table.html")
    browser.go((two_shops.dir / "table.html").as_uri())
    assert browser.overflowing("#table-panel, #table-body td:not(.name, .module), #table-head th") == []
    rows = browser.rows("#table-body tr")
    assert [row[0] for row in rows] == [function["name"] for function in answer["functions"]]
    for row, function in zip(rows, answer["functions"]):
        for field, cells in (("self", row[-9:-6]), ("total", row[-6:-3])):
            base, new = (function[side][f"{field}_seconds"] for side in ("base", "new"))
            assert [cell != "0" and seconds(cell) for cell in cells] == shown([base, new, new - base])
            assert cells[2].startswith("~") == (function[f"{field}_within_noise"] and new != base)
    assert ("functions [bcp]*" in browser.text("#sides")) == bool(options)


def test_on_a_phone_a_tap_shows_figures_and_a_diff_fits(browser, two_shops):
    for file, label in (("flame.html", "Whole function"), ("diff.html", "Change")):
        browser.go((two_shops.dir / file).as_uri(), size=PHONE)
        box = browser.boxes("checkout")[0]
        browser.touch((box["x"], box["y"]))
        assert label in browser.text("#tooltip") and not browser.text("#function-panel")
        assert browser.overflowing("html, #tooltip, #status, #legend, #table-panel, #table-body td") == []
        browser.touch((box["x"], box["y"]))
        assert "Zoomed to checkout" in browser.text("#status") and "price" in browser.text(".callees")
        assert browser.overflowing("html, #status, #function-panel") == []
    assert {"grew", "shrank"} <= set(browser.texts("#legend li"))
    assert browser.rows("#table-head")[0] == ["Function", "Self change", "Total change", "Calls change"]


def test_a_new_metric_needs_only_its_row(browser, shop):
    before, data, after = re.split(r'(?s)(?<=type="application/json">)(.*?)(?=</script>)',
                                   (shop.dir / "flame.html").read_text())
    data = json.loads(data)
    data["metrics"].append({"name": "lent", "title": "lent memory", "unit": "bytes", "raw_unit": "bytes"})
    data["profile"].update(metric="lent", functions=[[name, -1, None, 0, 1] for name in ("takes", "frees")],
                           nodes=[0, 0, 0, 1], amounts=[0, -1, 2_000_000, 1, -1, -5_000_000], arcs=[])
    (shop.dir / "bytes.html").write_text(before + json.dumps(data) + after)
    browser.go((shop.dir / "bytes.html").as_uri())
    assert browser.text("#summary").startswith("−3.00 MB of lent memory")
    assert row_of(browser, 1) == ["frees", "takes"]
    assert redness(browser.boxes("takes")[0]) > 60 > -60 > redness(browser.boxes("frees")[0])
