"""The fixtures and rules of the end-to-end tests, which run against the install in $TEST_PREFIX."""

import faulthandler
import os
import platform
import signal
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from harness import CHECKOUT, Install, Rig
from harness.processes import adopt_orphans
from readers.chromium import Chromium
from readers.page import Incident

TEST_TIME_LIMIT = 900  # seconds, for what no other timeout caught


@pytest.fixture(scope="session")
def install():
    prefix = Path(os.environ.get("TEST_PREFIX", CHECKOUT / "build/prefix")).resolve()
    if not prefix.is_dir():
        pytest.fail(f"nothing is installed in {prefix}; run scripts/test, or set TEST_PREFIX", pytrace=False)
    adopt_orphans()
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="rig-", dir="/tmp") as scratch:
        os.chmod(scratch, 0o755)
        yield Install(prefix).for_every_user(Path(scratch))


def _open_rig(install):
    rig = Rig(install)
    yield rig
    rig.close()


@pytest.fixture
def rig(install):
    yield from _open_rig(install)


@pytest.fixture(scope="module")
def module_rig(install):
    """For a costly profile that several tests only read. Start its processes in a module's fixture."""
    yield from _open_rig(install)


@pytest.fixture(scope="module")
def chromium(module_rig):
    browser = Chromium(module_rig)
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """A tab in Chromium. The test fails if a script did, or if the last page shows a broken figure."""
    yield chromium
    chromium.settle()
    shown, problems = chromium.text("body"), list(chromium.problems)
    chromium.call("Page.navigate", url="about:blank")  # so that it stops asking a daemon that has gone
    assert "NaN" not in shown and "undefined" not in shown and problems == []


@pytest.fixture(scope="module")
def incident(module_rig):
    return Incident(module_rig)


def _out_of_time(*_):
    pytest.fail(f"the test took over {TEST_TIME_LIMIT} s")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root, to change uid or make namespaces")
    if item.get_closest_marker("x86_64") and platform.machine() != "x86_64":
        pytest.skip("code is patched only on x86-64")
    # Now and then xdist runs a worker's tests on a second thread, which cannot take signals.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.alarm(TEST_TIME_LIMIT)
    else:
        faulthandler.dump_traceback_later(TEST_TIME_LIMIT, exit=True, file=sys.__stderr__)


def pytest_runtest_logfinish():
    signal.alarm(0)
    faulthandler.cancel_dump_traceback_later()


def _forbid_skipping_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI may skip nothing: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _forbid_skipping_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    _forbid_skipping_in_ci(report)
    if report.failed and call.when != "teardown":
        for fixture in (item.funcargs or {}).values():
            if isinstance(fixture, Rig) and (logs := fixture.logs()):
                report.sections.append(("stderr of the started processes", logs))
