"""gprofctl's reports for people, its selections, and the commands that steer a run."""

import fcntl
import os
import pty
import re
import struct
import termios
import time

import pytest

from harness import about, wire


def row_of(text, name):
    """The cells of the first line that ends with this name."""
    return next(line.split() for line in text.splitlines() if line.endswith(f" {name}"))


def on_terminal(rig, columns, *arguments):
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    child = rig.start(rig.install.gprofctl, *arguments, stdout=device)
    os.close(device)
    chunks = []
    with open(screen, "rb", buffering=0) as output, pytest.raises(OSError):
        while True:
            chunks.append(output.read(65536))
    child.finish()
    return b"".join(chunks).decode().replace("\r\n", "\n")


@pytest.fixture(scope="module")
def busy(module_rig):
    service = module_rig.start_service("--label", "version=7")
    service.do("ping 1000", "grind 0.4", "thread helper crunch 0.2", "thread helper ping 20",
               "fork crunch 0.1", "label route /cart", "grind 0.2", "label route")
    return module_rig


@pytest.fixture(scope="module")
def templates(module_rig):
    program = module_rig.compile("client/catalog.cc", "-std=c++17", "-flto")
    module_rig.profile(program, run_options=["-o", "catalog.gprof"])
    return module_rig


def test_flat_has_gprofs_columns_and_states_its_window(busy):
    text = busy.ctl("flat", "service").stdout
    assert re.match(r"service, \d{4}-\d\d-\d\d \d\d:\d\d:\d\d to ", text)
    assert all(word in text for word in ("user", "system", "cumulative", "calls", "/call"))
    share, _, own, total, calls = map(float, row_of(text, "grind")[:5])
    assert (own, total, calls) == (about(0.6), about(0.6), 2) and 55 < share < 75
    assert "1020" in row_of(text, "ping")


def test_limit_says_what_it_left_out(busy):
    text = busy.ctl("flat", "service", "--limit", "1").stdout
    assert "grind" in text and "crunch" not in text and re.search(r"And \d+ more functions", text)


def test_graph_shows_callers_and_callees(busy):
    entries = busy.ctl("graph", "service").stdout.split("\n\n")
    (grind,) = (entry for entry in entries if entry.split("\n")[0].endswith("  grind"))
    assert re.search(r" 2 +<- obey", grind)


def test_the_tree_indents_callees(busy):
    lines = busy.ctl("graph", "service", "--tree").stdout.splitlines()
    columns = [next(line.rindex(name) for line in lines if re.search(rf"[- ]{name}$", line))
               for name in ("main", "grind")]
    assert columns[0] < columns[1]


def test_threads_and_processes(busy):
    assert float(row_of(busy.ctl("threads", "service").stdout, "service")[2]) == about(0.6)
    by_process = busy.ctl("threads", "service", "--by", "process").stdout
    assert [float(line.split()[2]) for line in by_process.splitlines() if line.endswith(" service")] == [
        about(0.8), about(0.1)]


@pytest.mark.parametrize("selection, seconds, pings", [
    (["--thread", "helper"], 0.2, 20), (["--label", "version=7"], 0.9, 1020),
    (["--label", "route=/cart"], 0.2, 0), (["--focus", "crunch"], 0.3, 0),
    (["--ignore", "gr*", "--metric", "CPU"], 0.3, 1020)])
def test_a_selection_is_the_same_live_and_saved(busy, selection, seconds, pings):
    busy.ctl("save", "service", "-o", "service.gprof")
    for target in ("service", "service.gprof"):
        assert busy.json("flat", target, *selection)["total_seconds"] == about(seconds)
        assert busy.calls("ping", target, *selection) == pings


def test_a_selection_that_matches_nothing_says_what_there_is(busy):
    assert "helper" in busy.ctl("flat", "service", "--thread", "hepler").stdout
    assert "route=/cart" in busy.ctl("flat", "service", "--label", "route=/crt").stdout
    assert "--wall" in busy.ctl("flat", "service", "--metric", "wall").stdout


@pytest.mark.parametrize("command", [["flat"], ["graph"], ["graph", "--tree"], ["threads"]])
def test_templates_are_readable_in_80_columns(templates, command):
    text = on_terminal(templates, 80, *command, "catalog.gprof")
    assert max(map(len, text.splitlines())) <= 80
    assert command == ["threads"] or text.count("::restock") >= 2


def test_names_full_and_short(templates):
    assert "std::allocator<wchar_t>" in on_terminal(templates, 80, "flat", "catalog.gprof", "--names", "full")
    merged = templates.functions("catalog.gprof", "--names", "short")
    assert merged["warehouse::inventory::Catalog::restock"]["self_seconds"] == about(0.4)


@pytest.mark.parametrize("locale, peak", [("C.UTF-8", "█"), ("C", "#")])
def test_list_has_a_span_and_a_sparkline(busy, locale, peak):
    lines = busy.ctl("list", "service", env={"LC_ALL": locale, "COLUMNS": "80"}).stdout.splitlines()
    assert len(lines) == 2 and len(lines[1]) <= 80
    assert "span" in lines[0] and " live " in lines[1] and peak in lines[1]


def test_list_stays_short_after_many_crashes(rig):
    for _ in range(30):
        rig.profile("true")
    text = rig.ctl("list").stdout
    assert len(text.splitlines()) < 15 and "older runs" in text
    assert len(rig.json("list", "true", "--limit", "100")["runs"]) == 30


def test_status_and_shutdown_start_no_daemon(rig):
    assert str(rig.socket_dir) in rig.ctl("status", status=1).stderr
    rig.ctl("shutdown")
    assert rig.daemon_pid() is None
    rig.start_service().do("ping 1", "flush")
    text = rig.ctl("status").stdout
    assert f"pid {rig.daemon_pid()}" in text and "1 connected" in text


def test_steering_has_taken_effect_on_return(rig):
    service = rig.start_service("--paused")
    service.do("ping 1")
    rig.ctl("resume")
    service.do("ping 20")
    rig.ctl("pause", "service")
    service.do("ping 300")
    assert rig.calls("ping") == 20
    rig.ctl("resume", service.pid)
    rig.ctl("reset")
    rig.ctl("set", "--rate", "200", "--wall", "ON")
    service.do("ping 4000", "nap 0.5")
    assert (rig.calls("ping"), rig.json("flat")["rate"]) == (4000, 200)
    assert rig.functions("--metric", "wall")["nap"]["total_seconds"] > 0.2
    rig.ctl("detach")
    service.do("ping 50000")
    assert rig.calls("ping") == 4000
    service.finish()
    rig.ctl("forget", "service")
    assert rig.json("list")["runs"] == []


def test_count_switches_the_chosen_functions(rig):
    flags = rig.run("pkg-config", "--variable=count_cflags", "gprof-agent").stdout.split()
    service = rig.start_service(flags=flags)
    rig.ctl("count", "on", "service", "--functions", "pi*")
    service.do("ping 5", "pong 6")
    rig.ctl("count", "off")
    service.do("ping 70")
    assert (rig.calls("ping"), rig.calls("pong")) == (5, 0)


@pytest.mark.parametrize("arguments, quoted", [
    (["falt"], "falt"), (["flat", "--lsat", "5s"], "--lsat"), (["flat", "-x"], "-x"),
    (["flat", "--last"], "DURATION"), (["flat", "--last", "5"], "5"), (["flat", "--last", "0s"], "0s"),
    (["flat", "--json=yes"], "--json"), (["flat", "a", "b"], '"b"'), (["flat", "--metric", "luck"], "luck"),
    (["flat", "--label", "route"], "route"), (["flat", "--for", "1s", "--last", "1s"], "--for"),
    (["flat", "--from", "10:00", "--to", "09:00"], "09:00"), (["flat", "--count"], "--for"),
    (["flat", "--functions", "f"], "--focus"), (["flat", "--limit", "few"], "few"), (["save"], "-o"),
    (["set"], "--rate"), (["count", "maybe"], "maybe"), (["forget"], "TARGET"), (["diff", "a"], "BASE NEW"),
    (["diff", "a", "b", "--fail-above", "nan"], "nan"), (["run"], "PROGRAM"),
    (["flat", "\x1b[2J", "\x1b[2J"], "\\x1b[2J")])
def test_wrong_usage_is_explained_before_any_daemon_starts(rig, arguments, quoted):
    result = rig.ctl(*arguments, status=2)
    assert quoted in result.stderr and "--help" in result.stderr and not result.stdout
    assert rig.daemon_pid() is None


def test_every_command_has_help_that_fits(rig):
    overview = rig.ctl("--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview.partition("Commands:")[2], re.MULTILINE)
    assert len(commands) >= 23
    for command in commands:
        text = rig.ctl(command, "--help").stdout
        assert text.startswith(f"Usage: gprofctl {command}") and max(map(len, text.splitlines())) <= 80


def test_a_full_disk_under_stdout_is_a_failure(busy):
    with open("/dev/full", "w") as full:
        assert "No space" in busy.ctl("flat", "service", stdout=full, status=1).stderr


def test_a_programs_text_cannot_start_a_line_of_a_message(rig):
    rig.start_daemon()
    with wire.FakeAgent(rig) as agent:
        agent.send(wire.thread(), wire.sample(), wire.note("one\ngprofctl: two"))
    assert r"one\x0agprofctl: two" in rig.ctl("export", "--format", "folded").stderr


def test_a_reports_own_times_select_it_again_when_processes_overlap(rig):
    rig.start_daemon()
    start = int(time.time()) - 100
    with wire.FakeAgent(rig, started=start - 1) as one, wire.FakeAgent(rig, token=one.token) as other:
        for second in range(start, start + 4):
            for agent, end in ((one, second + 0.5), (other, second + 0.75)):
                agent.send(wire.thread(), wire.sample(), end=end, length=1)
                agent.sync()
    first = rig.json("flat", "--from", f"@{start + 2}", "--to", f"@{start + 4}")
    again = rig.json("flat", "--from", first["from"], "--to", first["to"])
    assert (first["samples"], again["samples"]) == (4, 4)
