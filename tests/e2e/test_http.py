"""gprofd's HTTP interface: who may use it, what it serves, and how it bears bad clients."""

import base64
import contextlib
import json
import os
import socket
from datetime import datetime

import pytest

from harness import about, eventually
from readers.formats import Pprof
from readers.web import TOKEN, Web, fetch

PATHS = ["/", "/metrics", "/targets", "/debug/pprof/profile?target=service&last=1m", "/page/runs",
         "/page/profile?target=service", "/page/pprof?target=service"]
OTHER_USER = 61606


def read_to_end(peer):
    received = b""
    with contextlib.suppress(ConnectionResetError):
        while more := peer.recv(65536):
            received += more
    return received


def open_sockets(daemon):
    count = 0
    for name in os.listdir(f"/proc/{daemon.pid}/fd"):
        with contextlib.suppress(OSError):
            count += os.readlink(f"/proc/{daemon.pid}/fd/{name}").startswith("socket:")
    return count


# Who may use it


def test_it_is_off_unless_asked_for(rig):
    daemon = rig.start_daemon()
    assert f"pid={daemon.pid}," not in rig.run("ss", "-Hltnp").stdout
    daemon.stop()
    assert f"pid={Web(rig).daemon.pid}," in rig.run("ss", "-Hltnp").stdout


@pytest.mark.parametrize("address", ["0.0.0.0:6060", ":6060", "[::]:6060"])
def test_only_loopback_is_allowed_without_a_token(rig, address):
    refusal = rig.run(rig.install.gprofd, "--check", "--http", address, status=2).stderr
    assert address in refusal and "--http-token-file" in refusal
    (rig.dir / "token").write_text(TOKEN)
    rig.run(rig.install.gprofd, "--check", "--http", address, "--http-token-file", "token")


def test_it_does_not_start_without_its_token_or_its_port(rig):
    def refusal(*arguments):
        result = rig.run(rig.install.gprofd, "--http", *arguments, status=None)
        assert result.returncode in (1, 2)
        return result.stderr

    assert "absent" in refusal("127.0.0.1:0", "--http-token-file", "absent")
    (rig.dir / "blank").write_text(" \n")
    assert "one line" in refusal("127.0.0.1:0", "--http-token-file", "blank")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal(f"127.0.0.1:{taken.getsockname()[1]}")


def test_the_host_header_must_mean_this_machine(rig):
    web = Web(rig)
    rig.start_service()
    for path in PATHS:
        web.get(path, Host="localhost:9")
        assert b"service" not in web.get(path, status=403, Host=f"127.0.0.1.elsewhere.example:{web.port}")
    with web.connect(b"GET /metrics HTTP/1.0\r\n\r\n") as peer:
        assert b" 403 " in read_to_end(peer).partition(b"\r\n")[0]


def test_with_a_token_every_request_needs_it(rig):
    def basic(password):
        return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()

    web = Web(rig, token=True)
    rig.start_service()
    for path in [*PATHS, "/no/such/path"]:
        refused = fetch(web.port, path)
        assert refused.status == 401 and refused.getheader("WWW-Authenticate").startswith("Basic realm=")
        for wrong in (f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Bearer ", basic(""), TOKEN):
            web.get(path, status=401, Authorization=wrong)
    for path in PATHS:
        web.get(path, Host="any.name.example")
        web.get(path, Authorization=basic(TOKEN))
    assert TOKEN not in web.daemon.log


@pytest.mark.root
@pytest.mark.parametrize("token", [False, True])
def test_other_users_runs_need_the_token(rig, token):
    web = Web(rig, "--system", token=token)
    rig.start_service("--name", "mine").do("grind 0.05", "flush")
    rig.start_service("--name", "theirs", uid=OTHER_USER).do("grind 0.05", "flush")
    theirs = next(run for run in rig.json("list")["runs"] if run["name"] == "theirs")
    for path in ("/", "/metrics", "/targets", "/page/runs"):
        assert b'"mine"' in web.get(path), path
        assert (b'"theirs"' in web.get(path)) == token, path
    for target in ("theirs", f"@{theirs['id']}", theirs["processes"][0]["pid"]):
        for path in ("/debug/pprof/profile?last=1m&", "/page/profile?"):
            web.get(f"{path}target={target}", status=200 if token else 404)


def test_it_is_read_only(rig):
    web = Web(rig)
    service = rig.start_service()
    service.do("ping 7")
    for method in ("POST", "PUT", "DELETE", "PATCH"):
        response = fetch(web.port, "/", method)
        assert (response.status, response.getheader("Allow")) == (405, "GET, HEAD")
    for path in PATHS:
        web.get(path + ("&" if "?" in path else "?") + "command=reset&count=true")
    assert rig.calls("ping") == 7

    rig.ctl("save", "-o", "saved.gprof")
    web.get(f"/page/profile?target={rig.dir}/saved.gprof", status=404)


def test_head_has_the_headers_alone(rig):
    web = Web(rig)
    with web.connect(b"HEAD /targets HTTP/1.1\r\nHost: localhost\r\n\r\n") as peer:
        head, _, body = read_to_end(peer).partition(b"\r\n\r\n")
    assert body == b"" and f"Content-Length: {len(web.get('/targets'))}\r\n".encode() in head


# pprof


def test_go_tool_pprof_gets_the_next_stretch_alone(rig):
    web = Web(rig)
    service = rig.start_service()
    service.do("crunch 0.3")
    service.child.write_line("grind 600")
    pprof = Pprof(rig, f"http://{web.address}/debug/pprof/profile?target=service&seconds=2")
    times = pprof.column("flat")
    assert 0 < times["grind"] / 1e9 and "crunch" not in times

    (rig.dir / "scraped").write_bytes(web.get("/debug/pprof/profile?seconds=1&seconds=9&unknown=1"))
    raw = Pprof(rig, "scraped").run("-raw")
    assert "PeriodType: cpu nanoseconds\nPeriod: 10000000\n" in raw
    assert "Duration: 1" in raw and "cpu/nanoseconds[dflt] calls/count\n" in raw


def test_an_idle_service_is_an_empty_profile_and_not_an_error(rig):
    web = Web(rig)
    rig.start_service().do("grind 0.2")
    times = Pprof(rig, f"http://{web.address}/debug/pprof/profile?target=service&seconds=1").column("flat")
    assert "grind" not in times


def test_a_past_stretch_and_a_selection(rig):
    web = Web(rig)
    service = rig.start_service()
    service.do("thread one grind 0.3", "thread two crunch 0.2")
    service.finish()
    started = int(datetime.fromisoformat(rig.json("list")["runs"][0]["started"]).timestamp())
    address = f"http://{web.address}/debug/pprof/profile?target=service&from=@{started}"
    assert sum(Pprof(rig, address).column("flat").values()) / 1e9 == pytest.approx(
        rig.json("flat")["total_seconds"])
    for selection in ("thread=two", "focus=crunch&focus=absent", "ignore=grind"):
        times = Pprof(rig, f"{address}&{selection}").column("cum")
        assert times["crunch"] / 1e9 == about(0.2) and "grind" not in times


def test_errors_say_what_is_wrong(rig):
    web = Web(rig)
    rig.start_service()
    for query in ("seconds=0", "seconds=-1", "seconds=1.5", "seconds=soon", "seconds=" + "9" * 30):
        assert b"1 to 3600" in web.get(f"/debug/pprof/profile?{query}", status=400)
    for query in ("seconds=1&last=1m", "last=5", "metric=luck", "target"):
        web.get(f"/debug/pprof/profile?{query}", status=400)
    assert b"/debug/pprof/profile" in web.get("/debug/pprof/mutex", status=404)
    assert b"\x1b" not in web.get("/debug/pprof/profile?target=%1b%5b2J%ff", status=404)
    unknown = Pprof(rig, f"http://{web.address}/debug/pprof/profile?target=absent").call("-top", status=None)
    assert "absent" in unknown.stderr and "service" in unknown.stderr


# Bad clients


def test_bad_requests_cost_only_their_connection(rig):
    web = Web(rig)
    requests = [b"\x16\x03\x01\x02\x00\r\n\r\n", b"GET\r\n\r\n", b"GET /" + b"a" * 20000,
                b"GET / HTTP/1.1\r\n" + b"Header: value\r\n" * 2000,
                b"GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"]
    for request in requests:
        with web.connect(request) as peer:
            assert b" 200 " not in read_to_end(peer).partition(b"\r\n")[0]
    with web.ask("/metrics") as half_closed:
        half_closed.shutdown(socket.SHUT_WR)
        assert b"gprofd_agents 0\n" in read_to_end(half_closed)


def test_idle_clients_make_way_and_are_ended(rig):
    web = Web(rig)
    before = open_sockets(web.daemon)
    with contextlib.ExitStack() as cleanup:
        idle = [cleanup.enter_context(web.connect(b"GET / HT")) for _ in range(600)]
        web.get("/metrics")
        assert open_sockets(web.daemon) <= before + 513
        assert [read_to_end(peer) for peer in idle] == [b""] * 600


def test_waiting_scrapers_are_capped_delay_no_ingest_and_may_leave(rig):
    web = Web(rig)
    service = rig.start_service()
    service.do("flush")
    before = open_sockets(web.daemon)
    with contextlib.ExitStack() as cleanup:
        for _ in range(256):
            cleanup.enter_context(web.ask("/debug/pprof/profile?target=service&seconds=3600"))
        eventually(lambda: fetch(web.port, "/page/profile").status == 503, "the cap to be reached")
        for path in ("/metrics", "/targets", "/"):
            assert fetch(web.port, path).status == 200
        service.do("ping 1000", "flush")
        assert rig.calls("ping") == 1000
    eventually(lambda: open_sockets(web.daemon) <= before, "the connections to close")
    assert json.loads(web.get("/targets"))


def test_clients_that_do_not_read_delay_nobody_and_do_not_hold_up_shutdown(rig):
    web = Web(rig)
    service = rig.start_service()
    with contextlib.ExitStack() as cleanup:
        for _ in range(20):
            peer = cleanup.enter_context(socket.socket())
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 100)  # which keeps the send buffer small
            peer.connect(("127.0.0.1", web.port))
            peer.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        cleanup.enter_context(web.ask("/debug/pprof/profile?seconds=3600"))
        service.do("ping 5", "flush")
        assert rig.calls("ping") == 5
        web.get("/")
        assert web.daemon.stop() == 0


def test_it_recovers_from_running_out_of_descriptors(rig):
    web = Web(rig)
    rig.run("prlimit", f"--pid={web.daemon.pid}", "--nofile=64")
    with contextlib.ExitStack() as cleanup:
        for _ in range(80):
            cleanup.enter_context(web.connect())
        eventually(lambda: "cannot accept an HTTP connection" in web.daemon.log, "accept to fail")
    web.get("/metrics")
    assert web.daemon.log.count("cannot accept") < 100
