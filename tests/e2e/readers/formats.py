"""The real readers of the export formats, with their reports parsed."""

import collections
import re
from xml.etree import ElementTree

FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"  # where Debian ships it
PPROF_ROW = re.compile(r"^ *(?P<flat>\d+)\S* +\S+% +\S+% +(?P<cum>\d+)\S* +\S+%  (?P<name>.*)$", re.M)


def _quiet_output(result):
    assert not result.stderr, result.stderr
    return result.stdout


class Pprof:
    """go tool pprof, on a file or an address."""

    def __init__(self, rig, source):
        self.rig = rig
        self.source = source

    def call(self, *options, **run_options):
        environment = {"PPROF_TMPDIR": self.rig.dir, "no_proxy": "*", "NO_PROXY": "*"}
        return self.rig.run("go", "tool", "pprof", *options, self.source, env=environment, **run_options)

    def run(self, *options):
        return self.call(*options).stdout

    def column(self, name, *options):
        """The nonzero values of "flat" or "cum" by function, in nanoseconds or calls."""
        unit = [] if "-sample_index=calls" in options else ["-unit=ns"]
        table = self.run("-top", "-noinlines", "-nodefraction=0", *unit, *options)
        return {row["name"]: int(row[name]) for row in PPROF_ROW.finditer(table) if int(row[name])}


def callgrind_annotate(rig, path, *options):
    return _quiet_output(rig.run("callgrind_annotate", "--threshold=100", *options, path))


def callgrind_costs(rig, path, *options):
    """The nonzero costs by function."""
    table = callgrind_annotate(rig, path, "--auto=no", *options).partition("file:function")[2]
    costs = collections.Counter()
    for cost, name in re.findall(r"^ *([\d,]+) +\( *[\d.]+%\) +[^:]*:(.*) \[[^][]*\]$", table, re.M):
        costs[name] += int(cost.replace(",", ""))
    return dict(+costs)


def flamegraph_pl(rig, path):
    """The samples of the widest box of each name in the picture, which must be well-formed XML."""
    picture = ElementTree.fromstring(_quiet_output(rig.run("perl", FLAMEGRAPH_PL, path)).encode())
    widest = collections.defaultdict(int)
    for title in picture.iter("{http://www.w3.org/2000/svg}title"):
        name, samples = re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title.text).groups()
        widest[name] = max(widest[name], int(samples.replace(",", "")))
    return dict(widest)
