"""The harness keeps the promises that every other test relies on."""

import pytest

from harness import Rig, Service, about, is_running, process_cpu_seconds


def test_the_service_burns_what_it_is_told(rig):
    service = Service(rig.start(rig.compile("service.c")))
    service.do("ping 5", "grind 0.2", "thread worker crunch 0.1", "fork pong 1")
    assert process_cpu_seconds(service.pid) == about(0.3)
    service.finish()


def test_closing_ends_a_process_that_daemonized(install):
    rig = Rig(install)
    orphan = int(rig.run("sh", "-c", "setsid sleep 600 >/dev/null 2>&1 & echo $!").stdout)
    assert is_running(orphan)
    rig.close()
    assert not is_running(orphan)
    assert not rig.dir.exists()


def test_a_sanitizer_report_fails_the_test(install):
    rig = Rig(install)
    (rig.dir / "twice.c").write_text("#include <stdlib.h>\nint main(){void*p=malloc(1);free(p);free(p);}")
    rig.run(rig.compile("twice.c", "-O0", "-fsanitize=address"), status=None)
    with pytest.raises(pytest.fail.Exception, match="double-free"):
        rig.close()
