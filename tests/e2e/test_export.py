"""Each export format, read by its real reader and held against the flat profile."""

import os
import pty
import re

import pytest

from harness import PROGRAMS, about
from readers.formats import Pprof, callgrind_annotate, callgrind_costs, flamegraph_pl
from readers.odd_names import SHOWN_CALLER, is_plain_text, profile_odd_names


@pytest.fixture(scope="module")
def shop(module_rig):
    rig = module_rig
    rig.profile(rig.compile("exports/shop.c", "-pg"), run_options=("--wall", "--label", "release=v2"))
    return rig


def exported(rig, format_name, *selection):
    rig.ctl("export", "--format", format_name, "-o", f"out.{format_name}", *selection)
    return rig.dir / f"out.{format_name}"


def flat_ns(rig, field, *selection):
    """Nonzero times by name. Functions of one name in several modules are summed, as readers do."""
    times = {}
    for row in rig.json("flat", *selection)["functions"]:
        if row[field]:
            times[row["name"]] = times.get(row["name"], 0) + row[field] * 1e9
    return pytest.approx(times, abs=100)


def line_of(text):
    lines = (PROGRAMS / "exports/shop.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("selection", [(), ("--metric", "wall"), ("--focus", "price"),
                                       ("--thread", "indexer"), ("--label", "route=/search")])
def test_totals_agree_with_flat(shop, selection):
    total = shop.json("flat", *selection)["total_seconds"]
    assert total > 0.3
    assert sum(shop.stacks(*selection).values()) == pytest.approx(total * 100, abs=0.501)
    pprof = Pprof(shop, exported(shop, "pprof", *selection))
    assert sum(pprof.column("flat").values()) == pytest.approx(total * 1e9, abs=100)
    costs = callgrind_costs(shop, exported(shop, "callgrind", *selection))
    assert sum(costs.values()) == pytest.approx(total * 1e9, abs=100)


def test_folded_stacks_run_from_root_to_leaf(shop):
    stacks = shop.stacks()
    assert list(stacks) == sorted(stacks)
    through = sum(count for stack, count in stacks.items() if "main;checkout;price" in ";".join(stack))
    assert through / 100 == about(0.9)
    assert max(stack.count("descend") for stack in stacks) == 61


def test_flamegraph_pl_draws_folded_stacks(shop):
    titles = flamegraph_pl(shop, exported(shop, "folded"))
    assert titles["all"] == sum(shop.stacks().values())
    assert titles["checkout"] / 100 == about(0.9)


def test_inline_adds_frames_to_folded_and_callgrind(shop):
    assert not any("burn" in stack for stack in shop.stacks())
    assert any(stack[-2:] == ("price", "burn") for stack in shop.stacks("--inline"))
    path = exported(shop, "callgrind", "--inline")
    assert callgrind_costs(shop, path) == flat_ns(shop, "self_seconds", "--inline")


def test_pprof_times_and_calls_are_those_of_flat(shop):
    pprof = Pprof(shop, exported(shop, "pprof"))
    assert pprof.column("flat") == flat_ns(shop, "self_seconds")
    assert pprof.column("cum") == flat_ns(shop, "total_seconds")
    assert pprof.column("cum", "-sample_index=wall") == flat_ns(shop, "total_seconds", "--metric", "wall")
    calls = pprof.column("flat", "-sample_index=calls")
    assert calls == {name: row["calls"] for name, row in shop.functions().items() if row["calls"]}
    assert (calls["price"], calls["parse_item"], calls["descend"]) == (4, 3, 1)


def test_pprof_has_mappings_lines_and_inlined_frames(shop):
    pprof = Pprof(shop, exported(shop, "pprof"))
    build_id = re.search(r"Build ID: (\w+)", shop.run("readelf", "-n", "shop").stdout)[1]
    assert f"File: shop\nBuild ID: {build_id}\nType: cpu\n" in pprof.run("-top")
    raw = pprof.run("-raw")
    assert re.search(r"/libc\.so\.6 [0-9a-f]{40} \[FN\]", raw)
    assert re.search(rf" burn \S*burn\.h:\d+ .*\n +price \S*shop\.c:{line_of('burn(seconds)')} ", raw)
    assert re.search(rf"\d.*s +{line_of('price(seconds);')}: +price\(seconds\);", pprof.run("-list=checkout"))


def test_pprof_has_thread_and_user_labels(shop):
    pprof = Pprof(shop, exported(shop, "pprof"))
    threads = {thread["name"]: thread for thread in shop.json("threads")["threads"]}
    for tag in ("thread=indexer", "route=/search", f"tid={threads['indexer']['tid']}"):
        times = pprof.column("cum", f"-tagfocus={tag}")
        assert times["reindex"] / 1e9 == about(0.4)
        assert "price" not in times
    assert pprof.column("flat", "-tagfocus=release=v2") == pprof.column("flat")


def test_pprof_keeps_overloads_apart(rig):
    (rig.dir / "overloads.cc").write_text("""
        #include "burn.h"
        namespace { DISTINCT void work(int) { burn(0.1); } DISTINCT void work(double) { burn(0.1); } }
        int main() { work(1); work(1.0); }""")
    rig.profile(rig.compile("overloads.cc"))
    names = {"(anonymous namespace)::work(int)", "(anonymous namespace)::work(double)"}
    assert names <= set(Pprof(rig, exported(rig, "pprof")).column("flat"))
    assert names <= set(callgrind_costs(rig, exported(rig, "callgrind")))


def test_callgrind_costs_are_those_of_flat_even_with_recursion(shop):
    path = exported(shop, "callgrind")
    assert callgrind_costs(shop, path) == flat_ns(shop, "self_seconds")
    inclusive = callgrind_costs(shop, path, "--inclusive=yes")
    assert inclusive.pop("[all]") / 1e9 == pytest.approx(shop.json("flat")["total_seconds"])
    assert inclusive == flat_ns(shop, "total_seconds")


def test_callgrind_has_real_call_counts_on_source_lines(shop):
    text = callgrind_annotate(shop, exported(shop, "callgrind"), "--auto=yes")
    for call, counted in (("price(seconds / 3);", "price (3x)"), ("price(seconds);", "price (1x)"),
                          ("descend(depth - 1);", "descend (60x)")):
        assert re.search(rf"{re.escape(call)}\n.*=> \S*:{re.escape(counted)}", text), call


def test_a_saved_file_exports_the_same(shop):
    shop.ctl("save", "-o", "shop.gprof")
    assert shop.stacks("shop.gprof") == shop.stacks()
    assert Pprof(shop, exported(shop, "pprof", "shop.gprof")).column("cum") == flat_ns(shop, "total_seconds")


def test_an_empty_selection_is_a_valid_file(shop):
    nothing = ("--focus", "no_such_function")
    assert shop.stacks(*nothing) == {}
    assert Pprof(shop, exported(shop, "pprof", *nothing)).column("flat") == {}
    assert "totals: 0\n" in exported(shop, "callgrind", *nothing).read_text()


def test_wrong_usage_names_the_formats(shop):
    for arguments in ((), ("--format", "svg")):
        message = shop.ctl("export", *arguments, status=2).stderr
        assert all(name in message for name in ("folded", "pprof", "callgrind"))


def test_pprof_goes_to_a_pipe_but_not_to_a_terminal(shop):
    assert shop.ctl("export", "--format", "pprof").stdout.startswith("\x1f\udc8b")
    ours, theirs = pty.openpty()
    try:
        assert "-o" in shop.ctl("export", "--format", "pprof", stdout=theirs, status=2).stderr
    finally:
        os.close(ours)
        os.close(theirs)


def test_odd_names_stay_text(rig):
    profile_odd_names(rig)
    total = rig.json("flat")["total_seconds"]

    folded = exported(rig, "folded")
    assert is_plain_text(folded.read_text())
    titles = flamegraph_pl(rig, folded)
    assert titles["all"] == round(total * 100)
    assert titles["stray leaf_12"] / 100 == about(0.2)
    assert any(stack[-2:] == ("main", SHOWN_CALLER.replace(";", ":")) for stack in rig.stacks())

    pprof = Pprof(rig, exported(rig, "pprof"))
    assert pprof.column("cum")[SHOWN_CALLER] / 1e9 == about(0.4)
    raw = pprof.run("-raw")
    assert is_plain_text(raw)
    assert all(text in raw for text in (r'thread:[<hr>"\x1b[2J\xff;\x0a]', r"\x0astray]", r"\x0afn=stray.c"))

    callgrind = exported(rig, "callgrind")
    assert is_plain_text(callgrind.read_text())
    assert callgrind_costs(rig, callgrind, "--inclusive=yes")[SHOWN_CALLER] / 1e9 == about(0.4)
    assert sum(callgrind_costs(rig, callgrind).values()) / 1e9 == pytest.approx(total)
