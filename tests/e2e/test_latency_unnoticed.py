"""A timed function's callers notice nothing, however it is left, and what is left out is counted."""

import pytest

pytestmark = pytest.mark.x86_64

CHAIN = ("timed_outer", "timed_middle", "timed_leaf")


def run_way(rig, way, *flags):
    """Returns the program's output, and each function's calls that were timed, unreturned and untimed."""
    program = rig.compile("timing/ways_out.cc", "-foptimize-sibling-calls", *flags)
    output = rig.profile(program, way, run_options=["--time", "timed_*", "--rate", "1000"]).stdout
    return output, {row["name"]: (row["calls"], row["unreturned_calls"] + row["interrupted_calls"],
                                  row["untimed_calls"]) for row in rig.json("latency")["functions"]}


@pytest.mark.parametrize("way, returned, unreturned", [
    ("exceptions", 1, 100), ("jumps", 1, 100), ("thread_ends", 1, 2), ("forks", 2, 0),
    ("coroutines_interleave", 100, 0), ("backtraces", 1, 0)])
def test_ways_out_of_a_chain_of_tail_calls(rig, way, returned, unreturned):
    _, calls = run_way(rig, way)
    assert calls == dict.fromkeys(CHAIN, (returned, unreturned, 0))


def test_coroutines_that_copy_their_stacks_return_to_the_right_place(rig):
    _, calls = run_way(rig, "stacks_are_copied")
    assert sum(calls["timed_leaf"]) == 2


def test_arguments_results_and_errno_pass_untouched(rig):
    _, calls = run_way(rig, "arguments")
    assert {calls[name] for name in ("timed_big", "timed_varargs", "timed_wide")} == {(100, 0, 0)}


def test_calls_past_the_limit_on_depth_run_untimed_and_are_counted(rig):
    timed, unreturned, untimed = run_way(rig, "recursion")[1]["timed_descend"]
    assert timed > 15000 and unreturned == 0 and timed + untimed == 50000
    assert "ran untimed" in rig.ctl("latency").stdout


def test_threads_that_contend_for_the_table_lose_no_call(rig):
    output, calls = run_way(rig, "threads_at_many_depths")
    assert calls["timed_descend"] == (int(output), 0, 0)


def test_endless_tail_calls_need_no_more_memory_or_stack(rig):
    _, calls = run_way(rig, "endless_tail_calls")
    assert (sum(calls["timed_even"]), sum(calls["timed_odd"])) == (1000001, 1000000)


def test_a_signal_handler_may_call_what_it_interrupts(rig):
    output, calls = run_way(rig, "signal_handlers")
    assert calls["timed_descend"] == (int(output), 0, 0)


def test_exceptions_pass_with_an_unwinder_that_is_linked_in(rig):
    _, calls = run_way(rig, "exceptions", "-static-libgcc", "-static-libstdc++")
    assert calls["timed_leaf"] == (1, 100, 0)
