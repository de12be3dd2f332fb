"""Metrics and service discovery, read by promtool and by a real Prometheus."""

import json
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from harness import CHECKOUT, about, accepts_connections, eventually, unused_port
from readers.formats import Pprof
from readers.web import Web, fetch

ODD_NAME = 'odd "name\\ <&> é'

# Prometheus finds and scrapes targets with the code that Parca and Alloy use, but cannot read pprof.
DISCOVERY_JOBS = """
  - job_name: names
    http_sd_configs: &discovery
      - url: http://{address}/targets
        refresh_interval: 1s
        authorization: &token
          type: Bearer
          credentials_file: {token}
    authorization: *token
  - job_name: profiles
    http_sd_configs: *discovery
    authorization: *token
    metrics_path: /debug/pprof/profile
    params:
      seconds: ["1"]
    scrape_interval: 5s
    scrape_timeout: 5s
global:
  scrape_interval: 1s
"""


def test_metrics_pass_promtool_and_count_cpu_by_name(rig):
    web = Web(rig)
    rig.run("promtool", "check", "metrics", input=web.get("/metrics").decode())
    services = [rig.start_service(), rig.start_service(), rig.start_service("--name", ODD_NAME)]
    for service in services:
        service.do("grind 0.2", "flush")
    metrics = web.metrics()
    assert metrics['gprofd_cpu_seconds_total{name="service"}'] == about(0.4)
    assert metrics[r'gprofd_cpu_seconds_total{name="odd \"name\\ <&> é"}'] == about(0.2)
    assert (metrics["gprofd_agents"], metrics["gprofd_live_runs"]) == (3, 3)
    assert (metrics["gprofd_lost_samples_total"], metrics["gprofd_lost_calls_total"]) == (0, 0)
    assert metrics["gprofd_store_writable"] == 1 and metrics["gprofd_store_bytes"] > 0
    assert len([name for name in metrics if "{" not in name]) == 13
    rig.run("promtool", "check", "metrics", input=web.get("/metrics").decode())

    for service in services:
        service.finish()
    eventually(lambda: web.metrics()["gprofd_live_runs"] == 0, "the runs to end")
    rig.ctl("forget", "service")
    counter = 'gprofd_cpu_seconds_total{name="service"}'
    assert web.metrics()[counter] >= metrics[counter]


def test_one_target_for_each_live_name_with_the_labels_its_runs_share(rig):
    web = Web(rig)
    assert json.loads(web.get("/targets")) == []
    rig.start_service("--name", "ended").finish()
    for zone in "ab":
        rig.start_service("--label", "app.tier=web", "--label", f"zone={zone}").do("flush")
    eventually(lambda: list(web.targets()) == ["service"], "only the live name")
    labels = web.targets()["service"]
    assert (labels["service_name"], labels["app_tier"]) == ("service", "web") and "zone" not in labels
    groups = json.loads(web.get("/targets", Host="localhost:16060"))
    assert [group["targets"] for group in groups] == [["localhost:16060"]]


def test_a_program_cannot_steer_the_scraper(rig):
    web = Web(rig)
    keys = ["__address__", "__param_target", "service_name", "service.name", "job", "instance"]
    rig.start_service(*(f"--label={key}=forged" for key in keys)).do("flush")
    labels = web.targets()["service"]
    forged = {key for key, value in labels.items() if value == "forged"}
    assert forged == {f"label_{key}" for key in keys if key != "service.name"}


def test_every_target_selects_its_own_name(rig):
    web = Web(rig)
    program = rig.compile("service.c", "-pg")
    names = ["2048", "@1", "backup~1", "old.gprof", "latin\udce9", ODD_NAME]
    for pings, name in enumerate(names, 1):
        child = rig.start(program, env={"LD_PRELOAD": rig.install.agent, "GPROFD_NAME": name})
        child.write_line(f"ping {pings}\nflush")
        assert [child.read_line() for _ in range(3)] == ["ready", "ok", "ok"]
    found = []
    for labels in web.targets().values():
        query = {key.removeprefix("__param_"): labels[key] for key in labels if key.startswith("__param_")}
        (rig.dir / "scraped").write_bytes(web.get(f"/debug/pprof/profile?last=1h&{urlencode(query)}"))
        found.append(Pprof(rig, "scraped").column("flat", "-sample_index=calls")["ping"])
    assert sorted(found) == [1, 2, 3, 4, 5, 6]


def test_prometheus_discovers_and_scrapes(rig):
    web = Web(rig, token=True)
    config = (CHECKOUT / "examples/fleet/prometheus.yml").read_text() + DISCOVERY_JOBS
    config = config.replace("host1.example:6060", "{address}")
    config = config.replace("/etc/prometheus/gprofd-token", "{token}")
    (rig.dir / "prometheus.yml").write_text(config.format(address=web.address, token=rig.dir / "token"))
    port = unused_port()
    rig.start("prometheus", "--config.file=prometheus.yml", f"--storage.tsdb.path={rig.dir}/prometheus",
              f"--web.listen-address=127.0.0.1:{port}")
    service = rig.start_service("--label", "release=v2")
    service.do("grind 0.3")
    rig.start_service("--name", ODD_NAME)
    eventually(lambda: accepts_connections(port) and fetch(port, "/-/ready").status == 200, "Prometheus")

    def query(expression):
        return json.loads(fetch(port, f"/api/v1/query?query={quote(expression)}").body)["data"]["result"]

    def scraped(job):
        targets = json.loads(fetch(port, "/api/v1/targets").body)["data"]["activeTargets"]
        done = {target["labels"]["service_name"]: target for target in targets
                if target["scrapePool"] == job and target["health"] != "unknown"}
        return done if len(done) == 2 else None

    cpu = eventually(lambda: query('gprofd_cpu_seconds_total{job="gprofd", name="service"} > 0.25'))
    assert float(cpu[0]["value"][1]) == about(0.3)
    names = eventually(lambda: scraped("names"), "discovery")
    assert {name: target["health"] for name, target in names.items()} == {"service": "up", ODD_NAME: "up"}
    assert names["service"]["labels"]["release"] == "v2"

    profiles = eventually(lambda: scraped("profiles"), "scrapes of the pprof endpoint")
    for name, target in profiles.items():
        assert parse_qs(urlsplit(target["scrapeUrl"]).query) == {"seconds": ["1"], "target": [name]}
        assert "HTTP status" not in target["lastError"] and target["lastScrapeDuration"] >= 1
    service.child.write_line("crunch 600")
    address = profiles["service"]["scrapeUrl"].removeprefix(f"http://{web.address}")
    (rig.dir / "scraped").write_bytes(web.get(address))
    assert "crunch" in Pprof(rig, "scraped").column("flat")
