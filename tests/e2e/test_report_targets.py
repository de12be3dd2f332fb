"""`gprofctl report` on runs and saved files, where callers' shares are measured."""

import re

import pytest

from gprof_files import flat_rows, graph_entries
from harness import about


@pytest.fixture(scope="module")
def report(module_rig):
    module_rig.profile(module_rig.compile("gprof/office.c", "-pg"))
    return lambda *arguments: module_rig.ctl("report", "-b", *arguments).stdout


def test_shares_are_measured_and_it_says_so(report):
    text = report("office")
    graph = graph_entries(text)
    assert (graph["memo"].children, graph["thesis"].children) == (about(0.1), about(0.5))
    assert graph["print_pages"].callers["thesis"][::2] == (about(0.5), "1/2")
    assert "measured" in text and "propagated" not in text


def test_recursion_cycles_and_callers_in_libraries(report):
    graph = graph_entries(report())
    assert graph["unfold"].called == "1+9"
    assert graph["<cycle 1 as a whole>"][1:3] == (about(0.2), "1+6")
    assert graph["ask"].children == graph["reply"].children == about(0.2)
    assert [caller.calls for caller in graph["compare"].callers.values()] == ["4/4"]
    assert graph["_start"].callers == {} and graph["_start"].children == about(0.8)


def test_flat_profile_agrees_with_flat(module_rig, report):
    assert flat_rows(report("-p")) == {
        name: (pytest.approx(row["self_seconds"], abs=0.0051), row["calls"] or 0)
        for name, row in module_rig.functions().items() if row["self_seconds"] or row["calls"]}


def test_symspecs(report):
    assert list(flat_rows(report("-pstaple"))) == ["staple"]
    assert "staple" not in flat_rows(report("-Poffice.c:staple"))
    only = graph_entries(report("-qmemo"))
    assert {"memo", "print_pages"} <= only.keys() and not {"main", "thesis"} & only.keys()
    assert "memo" not in graph_entries(report("-e", "memo"))


def test_time_is_left_out_by_stack(report):
    without = report("-E", "thesis")
    assert graph_entries(without)["print_pages"].self == about(0.1)
    assert flat_rows(without)["print_pages"].seconds == about(0.6)
    assert graph_entries(report("-F", "thesis"))["print_pages"].self == about(0.5)


def test_a_static_function_leaves_its_time_to_its_caller(report):
    rows = flat_rows(report("-a"))
    assert "staple" not in rows and rows["ask"] == (about(0.2), 4)


def test_unused_functions_lines_counts_and_source(report):
    assert flat_rows(report("-z", "-p"))["never_called"] == (0, 0)
    lines = {name: row for name, row in flat_rows(report("-l")).items() if name.startswith("staple")}
    assert len(lines) > 1 and all(re.fullmatch(r"staple \(office\.c:\d+ @ \w+\)", name) for name in lines)
    assert (sum(row.seconds for row in lines.values()), sum(row.calls for row in lines.values())) == (
        about(0.2), 1)
    assert re.search(r"office\.c:\d+: \(compare:0x\w+\) 4 executions", report("-C"))
    source = report("-A")
    assert re.search(r" 2 -> .*print_pages|print_pages.*\n +2 -> \{", source) and "##### -> " in source


def test_a_saved_file_and_a_selection(module_rig, report):
    module_rig.ctl("save", "-o", "office.gprof")
    assert flat_rows(report("office.gprof")) == flat_rows(report())
    assert flat_rows(report("--focus", "thesis"))["print_pages"].seconds == about(0.5)


def test_a_run_too_short_to_sample(rig):
    program = rig.compile("gprof/ledger.cc", "-pg")
    rig.profile(program, run_options=("--rate", "1"))
    text = rig.ctl("report", "-b", "--no-demangle").stdout
    if rig.json("flat")["samples"] == 0:  # One run in a thousand is sampled even so.
        assert "too short" in text
    assert flat_rows(text)["_ZN5books6Ledger3addEi"].calls == 2
