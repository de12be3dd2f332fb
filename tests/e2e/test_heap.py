"""The heap profiler sees every allocator's blocks once, and does its host no harm."""

import itertools
import sys
import time

import pytest

from harness import PROGRAMS, Service, accepts_connections, eventually, unused_port
from readers.heap import HEAP, INTERVAL, megabytes, own, start_blocks

pytestmark = pytest.mark.x86_64

ALLOCATORS = {"glibc": [], "jemalloc": ["-l:libjemalloc.so.2"], "tcmalloc": ["-l:libtcmalloc_minimal.so.4"],
              "mimalloc": ["-l:libmimalloc.so.2"]}
FORMS = ["by_malloc", "by_calloc", "by_realloc", "by_aligned_alloc", "by_memalign", "by_posix_memalign",
         "by_growing"]


def notes(rig, metric, *arguments):
    return " ".join(rig.json("flat", *arguments, "--metric", metric)["notes"])


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_form_counts_once_when_switched_on_live(rig, allocator):
    service = start_blocks(rig, *ALLOCATORS[allocator], run_options=())
    service.do("by_malloc 10")
    rig.ctl("set", "--heap", "on", "--heap-interval", INTERVAL)
    service.do(*(f"{form} 20" for form in FORMS), "by_reallocarray 20", "by_strdup 20", "churn 100",
               "churn_in_libc 50")
    held, totals = own(rig, "heap"), own(rig, "heap", field="total_bytes")
    assert {form: held[form] for form in FORMS} == {form: megabytes(20) for form in FORMS}
    assert totals["by_reallocarray"] == megabytes(20) and totals["by_strdup"] == megabytes(20)
    assert totals["churn"] == totals["churn_in_libc"] == 0
    allocated = own(rig, "alloc")
    assert allocated["churn"] == megabytes(100) and allocated["by_growing"] == megabytes(30)
    assert own(rig, "alloc", field="total_bytes")["churn_in_libc"] > 20e6
    assert "not hooked" not in notes(rig, "heap")
    service.do("drop")
    assert own(rig, "heap", field="total_bytes")["main"] < 5 * INTERVAL


@pytest.mark.parametrize("flags", [*ALLOCATORS.values(), ["-static-libstdc++"]],
                         ids=[*ALLOCATORS, "static"])
def test_new_and_delete(rig, flags):
    program = rig.compile("heap/objects.cc", "-std=c++17", "-Wl,--no-as-needed", *flags)
    throws = flags != ALLOCATORS["mimalloc"]  # Debian's is built as C, and aborts.
    rig.profile(program, *["throw"][:throws], run_options=HEAP)
    held, allocated = own(rig, "heap"), own(rig, "alloc")
    for form in ("by_new", "by_new_array", "by_new_nothrow", "by_new_aligned"):
        assert held[form] == megabytes(20), form
    for form in ("delete_sized", "delete_array", "delete_aligned"):
        assert (allocated[form], held[form]) == (megabytes(20), 0), form
    assert "when profiling ended" in notes(rig, "heap")


def test_rust(rig):
    rig.run("rustc", "-O", "-o", "boxes", PROGRAMS / "heap/boxes.rs")
    rig.profile("./boxes", run_options=HEAP)
    held = own(rig, "heap")
    assert (held["leak_boxes"], held["drop_boxes"]) == (megabytes(20), 0)
    assert own(rig, "alloc")["drop_boxes"] == megabytes(20)


def test_a_program_that_is_its_own_allocator(rig):
    rig.profile(rig.compile("heap/own_allocator.c", "-fno-builtin"), run_options=HEAP)
    assert own(rig, "heap")["keep_half"] == megabytes(20)
    assert own(rig, "alloc")["keep_half"] == megabytes(40)


def test_an_allocator_that_is_loaded_later_is_seen_from_its_first_block(rig):
    script = "import ctypes; ctypes.CDLL('libmimalloc.so.2').mi_malloc(90000000)"
    rig.profile(sys.executable, "-S", "-c", script, run_options=("--heap",))
    assert rig.json("flat", "--metric", "heap")["total_bytes"] >= 90e6


def test_redis_agrees_with_its_own_count(rig):
    port = unused_port()
    rig.start_profiled("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                       "--enable-debug-command", "yes", "--logfile", "redis.log")
    eventually(lambda: accepts_connections(port))
    rig.ctl("set", "--heap", "on", "--heap-interval", INTERVAL)
    rig.run("redis-cli", "-p", port, "debug", "populate", 5000, "key", 8000)
    assert own(rig, "heap", field="total_bytes")["debugCommand"] == megabytes(40.4)
    rig.run("redis-cli", "-p", port, "flushall", "sync")
    assert own(rig, "heap", field="total_bytes")["debugCommand"] < 5 * INTERVAL


def test_an_attached_thread_stays_one_thread_through_its_first_sample(rig):
    service = Service(rig.start(rig.compile("heap/blocks.c", "-fno-builtin")))
    rig.ctl("attach", "--wall", "--heap", service.pid)
    for _ in range(30):  # It must run between two looks at wall time, before any question ends the round.
        service.do("large 20", "drop")
        time.sleep(0.01)
    assert own(rig, "alloc")["large"] == 600e6
    assert [thread["tid"] for thread in rig.json("threads")["threads"]].count(service.pid) == 1


def test_estimates_hold_for_any_size_in_bytes_and_objects(rig):
    service = start_blocks(rig)
    service.do("large 200", "by_malloc 20", "fail_to_grow", "tiny 10")
    held, objects = own(rig, "heap"), own(rig, "heap-objects", field="self_objects")
    assert (held["large"], objects["large"]) == (200e6, 10)
    assert (held["tiny"], objects["tiny"] * 10) == (megabytes(10), megabytes(10))
    assert objects["by_malloc"] * 2000 == megabytes(20)
    assert own(rig, "alloc-objects", field="self_objects")["tiny"] * 10 == megabytes(10)
    row = rig.functions("--metric", "heap")["by_malloc"]
    assert row["self_error_bytes"] == pytest.approx(2 * (20e6 * INTERVAL) ** 0.5, rel=0.2)


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_samples_from_one_place_keep_their_own_callers_labels_and_titles(rig, flag):
    rig.profile(rig.compile("heap/callers.c", flag), run_options=HEAP)
    for side, title in itertools.product(("left", "right"), "AB"):
        held = own(rig, "heap", "--label", f"side={side}", "--process", title, field="total_bytes")
        assert (held["first"], held["second"]) == (megabytes(15), megabytes(5)), (side, title)


def test_a_forked_child_starts_from_nothing(rig):
    service = start_blocks(rig)
    service.do("by_malloc 20", "fork", "drop", "by_calloc 10")
    child, = (process["pid"] for process in rig.json("list")["runs"][0]["processes"]
              if process["pid"] != service.pid)
    held = own(rig, "heap", child)
    assert (held["by_malloc"], held["by_calloc"]) == (0, megabytes(10))
    held = own(rig, "heap")
    assert (held["by_malloc"], held["by_calloc"]) == (megabytes(20), megabytes(10))
    service.do("exit")
    eventually(lambda: own(rig, "heap")["by_calloc"] == 0, "the child's blocks to go with it")
    assert own(rig, "heap", child)["by_calloc"] == megabytes(10)


def test_switching_off_pausing_and_changing_the_interval(rig):
    service = start_blocks(rig)
    service.do("by_malloc 20")
    rig.ctl("set", "--heap-interval", "8KiB")
    service.do("by_calloc 10")
    held = own(rig, "heap")
    assert (held["by_malloc"], held["by_calloc"]) == (megabytes(20), megabytes(10, 9000))
    rig.ctl("pause")
    service.do("drop", "by_realloc 10")
    rig.ctl("resume")
    service.do("by_memalign 10")
    rig.ctl("set", "--heap", "off")
    service.do("drop", "by_malloc 10")
    held = own(rig, "heap")
    assert [held[form] for form in ("by_malloc", "by_realloc", "by_memalign")] == [0, 0, megabytes(10)]
    assert "switched off" in notes(rig, "heap")
    rig.ctl("reset")
    rig.ctl("set", "--heap", "on")
    service.do("large 20")
    assert own(rig, "heap")["by_memalign"] == own(rig, "growth")["by_memalign"] == 0
    assert own(rig, "growth")["large"] == 20e6


def test_handlers_constructors_and_destructors_of_threads(rig):
    rig.profile(rig.compile("heap/hazards.c"), "odd_places", run_options=HEAP)
    held = own(rig, "heap")
    assert [held[f"in_{place}"] for place in ("constructor", "handler", "destructor")] == [megabytes(10)] * 3


def test_a_handler_that_allocates_in_the_middle_of_a_sample(rig):
    program = rig.compile("heap/interrupted.c", "-fno-builtin")
    rig.profile(program, run_options=("--heap", "--heap-interval", 1024))
    held, allocated = own(rig, "heap"), own(rig, "alloc")
    for place in ("in_program", "in_handler"):
        assert (held[place], allocated[place]) == (megabytes(10, 1024), megabytes(100, 1024)), place


def test_forking_beside_busy_threads(rig):
    rig.profile(rig.compile("heap/hazards.c"), "fork", run_options=("--heap", "--heap-interval", "1KiB"))
    assert own(rig, "alloc")["exchange"] > 0 and own(rig, "heap")["exchange"] == 0


def test_switching_beside_busy_threads(rig):
    program = rig.start_profiled(rig.compile("heap/hazards.c"), "threads", run_options=HEAP)
    assert program.read_line() == "ready"
    for value in (False, True) * 8:
        assert "error" not in rig.request(command="set", heap=value)
    program.finish()
    assert own(rig, "alloc")["exchange"] > 0 and own(rig, "heap")["exchange"] == 0


def test_running_out_of_memory(rig):
    rig.profile(rig.compile("heap/hazards.c"), "exhaust", run_options=HEAP)
    assert own(rig, "alloc")["exhaust"] > 50e6 and own(rig, "heap")["exhaust"] == 0


def test_a_full_table_counts_its_losses(rig):
    rig.profile(rig.compile("heap/hazards.c"), "hoard", run_options=("--heap", "--heap-interval", "1KiB"))
    held, allocated = (rig.json("flat", "--metric", metric) for metric in ("heap", "alloc"))
    assert held["samples"] > 120000 and "--heap-interval" in " ".join(held["notes"])
    assert held["samples"] + held["lost_samples"] == pytest.approx(allocated["samples"], abs=20)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizers(rig, sanitizer):
    service = start_blocks(rig, f"-fsanitize={sanitizer}")
    service.do("by_malloc 10", "churn 10")
    assert own(rig, "heap")["by_malloc"] == megabytes(10)
    service.do("drop")
    assert own(rig, "heap")["by_malloc"] == 0
    service.finish()
