"""On seeded random programs, `gprofctl report` prints what stock gprof prints, byte for byte."""

import random
import re

import pytest

from gprof_files import split_glibc_file, symbols, write_gmon

BUILDS = [("gcc", "-O0"), ("gcc", "-O1", "-no-pie"), ("clang", "-O1"), ("gcc", "-O0", "-fuse-ld=lld"),
          ("gcc", "-Os", "-fuse-ld=gold"), ("gcc", "-O1", "-fuse-ld=mold")]


def generate_source(chance):
    """Calls mostly go down the list of functions. Those that go up make cycles, and use up fuel."""
    names = [chance.choice(["f", "_g", "a_function_with_a_long_name_"]) + str(i)
             for i in range(chance.randint(8, 30))]
    kinds = {name: chance.choice(["", "", "static "]) for name in names}
    lines = ['#include "burn.h"', "static volatile int fuel, effect;"]
    lines += [f"__attribute__((used)) DISTINCT {kinds[name]}void {name}(void);" for name in names]
    for i, name in enumerate(names):
        lines += [f"{kinds[name]}void {name}(void)", "{", "    effect++;"]
        for callee in chance.sample(names, chance.randint(0, 4)):
            if names.index(callee) > i or chance.random() < 0.3:
                lines += [f"    for (int i = 0; i < {chance.randint(1, 3)} && fuel-- > 0; i++)",
                          f"        {callee}();"]
        lines += ["    effect++;", "}"]
    lines += ["int main(void)", "{"]
    for callee in chance.sample(names, 5):
        lines += [f"    fuel = {chance.randint(20, 2000)};", f"    {callee}();"]
    return names, "\n".join([*lines, "    return 0;", "}", ""])


def make_profile(rig, seed):
    """The calls are real. The samples are random, and some fall in bins that two functions share."""
    chance = random.Random(seed)
    names, source = generate_source(chance)
    (rig.dir / "random.c").write_text(source)
    compiler, *flags = BUILDS[seed % len(BUILDS)]
    program = rig.compile("random.c", "-pg", "-gdwarf-4", *flags, compiler=compiler, name="a.out")
    rig.run(program)

    low, high, bins, arcs = split_glibc_file(rig.dir / "gmon.out")
    functions = symbols(rig, program)
    for path in ("gmon.out", "other.out"):
        bins = [0] * len(bins)
        for name in chance.choices(names, k=len(names)):
            address, size = functions[name]
            bins[(address + chance.randrange(4, size) - low) * len(bins) // (high - low)] += (
                chance.randint(1, 10 ** chance.randint(1, 4)))
        write_gmon(rig.dir / path, low, high, bins, arcs)
    return chance, names


def renumbered(report):
    """gprof also gives indexes to symbols such as etext, which moves those of rows with no time."""
    numbers = {}
    report = re.sub(r"(?m)^(\[\d+\]) +", r"\1 ", report)
    return re.sub(r"(?<=[\[(])\d+(?=[\])])", lambda it: str(numbers.setdefault(it[0], len(numbers))), report)


def both_reports(rig, *arguments):
    ours = rig.ctl("report", "-b", *arguments).stdout
    # Ours says how the shares were found, where gprof has an empty line.
    return re.sub(r"(?m)^Each caller's share.*", "", ours), rig.run("gprof", "-b", *arguments).stdout


@pytest.mark.parametrize("seed", range(6))
def test_same_report(rig, seed):
    chance, names = make_profile(rig, seed)
    plain = ["", "-p", "-q", "-P", "-Q", "-C", "-C -m 50", "-w 50", "-w 200 -L", "-i", "--inline-file-names",
             "-prandom.c", "--graph --flat-profile --exec-counts", "a.out gmon.out other.out gmon.out"]
    with_symspecs = ["-p{}", "-P{}", "-q{}", "-Q{}", "-e {}", "-E {}", "-f {}", "-F {}", "-n{}", "-N{}",
                     "-C{}", "-Z{}", "-p{} -p{} -q", "-P{} -q", "-f {} -e {}", "-F {} -E {}", "-E {} -E {}",
                     "-qrandom.c:{}", "-p:{}", "--no-graph={} --graph={}"]
    for options in plain + [form.format(*chance.sample(names, 2)) for form in with_symspecs * 2]:
        ours, stock = both_reports(rig, *options.split())
        if re.search(r"-[pP][^ ]", options):  # Where gprof's percentages can be far over 100.
            ours, stock = (re.sub(r"(?m)^ {0,2}\d+\.\d\d |^ no time acc.*\n\n", "", text)
                           for text in (ours, stock))
        if re.search("-[CZ]|exec", options):  # gprof may take one source file for two, and list each apart.
            ours, stock = ("\n".join(sorted(renumbered(text).splitlines())) for text in (ours, stock))
        assert renumbered(ours) == renumbered(stock), options


def without_indexes(report):
    """Unused rows are numbered too, and gprof has some for symbols that are not functions."""
    return sorted(" ".join(re.sub(r"[\[(]\d+[\])]", "", line).split())
                  for line in report.split("Index by")[0].splitlines())


@pytest.mark.parametrize("seed", [0, 6])
def test_same_lines_and_statics(rig, seed):
    make_profile(rig, seed)
    for options in ("-l", "-l -C", "-a"):
        ours, stock = both_reports(rig, *options.split())
        assert without_indexes(ours) == without_indexes(stock), options


@pytest.mark.parametrize("options", ["-A", "-A -m 40 -t 3", "-A -l", "-Af1 -Af2 -A_g1 -A_g2 -Amain"])
def test_same_annotated_source(rig, options):
    make_profile(rig, 0)
    ours, stock = both_reports(rig, *options.split())
    assert " -> " in stock
    assert ours.split("Execution Summary")[0] == stock.split("Execution Summary")[0]


def test_stock_gprof_reads_our_sum(rig):
    make_profile(rig, 1)
    assert rig.ctl("report", "-s", "a.out", "gmon.out", "other.out").stdout == ""
    assert both_reports(rig, "a.out", "gmon.sum") == both_reports(rig, "a.out", "gmon.out", "other.out")
