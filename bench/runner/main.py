"""The command line of bench/run."""

import argparse
import contextlib
import importlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

from .bench import CHECKOUT, Bench
from .processes import BenchError
from .report import Report, describe_machine


def find_modules() -> dict[str, ModuleType]:
    names = sorted(path.stem for path in (CHECKOUT / "bench/modules").glob("[a-z]*.py"))
    return {name: importlib.import_module(f"bench.modules.{name}") for name in names}


def is_on_request(module: ModuleType) -> bool:
    return bool(getattr(module, "ON_REQUEST", False))


def parse_arguments(modules: dict[str, ModuleType]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Measures gprofd beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to run; by default nearly all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, only to see that it all works")
    parser.add_argument("--list", action="store_true", help="show the names")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in modules:
            parser.error(f"there is no benchmark '{name}'; choose from {', '.join(modules)}")
    return arguments


def install_packages(chosen: dict[str, ModuleType]) -> None:
    """A peer that cannot be installed shows in its table as one that could not run."""
    packages = sorted({name for module in chosen.values() for name in getattr(module, "PACKAGES", [])})
    install = CHECKOUT / "scripts/install-deps"
    if packages and subprocess.run([install, *packages], stdout=sys.stderr).returncode:
        for package in packages:
            subprocess.run([install, package], stdout=sys.stderr)


def run_module(name: str, module: ModuleType, quick: bool, report: Report) -> bool:
    began = time.monotonic()
    with contextlib.closing(Bench(Path(os.environ["BENCH_PREFIX"]).resolve(), quick)) as bench:
        try:
            module.measure(bench, report)
        except (BenchError, OSError) as error:
            report.text(f"**`{name}` could not finish:** {error}")
            return False
    print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return True


def main() -> int:
    modules = find_modules()
    arguments = parse_arguments(modules)
    if arguments.list:
        for name, module in modules.items():
            summary = (module.__doc__ or "").splitlines()[0]
            print(f"{name:12} {summary}{' Only when named.' if is_on_request(module) else ''}")
        return 0
    names = arguments.names or [name for name, module in modules.items() if not is_on_request(module)]
    chosen = {name: modules[name] for name in names}
    install_packages(chosen)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    report = Report()
    report.text(f"`{' '.join(['bench/run', *sys.argv[1:]])}` on {describe_machine()}.\n"
                "A figure is the median of interleaved rounds, ± half the distance between the quartiles.")
    if arguments.quick:
        report.text("**These sizes are too small for the figures to mean anything.**")
    finished = [run_module(name, module, arguments.quick, report) for name, module in chosen.items()]
    report.finish()
    return 0 if all(finished) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
