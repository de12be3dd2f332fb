"""gprofd's options and config file, seen from outside."""

import pytest


def check(rig, *arguments, **options):
    lines = rig.run(rig.install.gprofd, "--check", *arguments, **options).stdout.splitlines()
    return dict(line.split(" = ") for line in lines)


def test_check_prints_the_defaults_and_changes_nothing(rig):
    assert check(rig) == {"socket-dir": f'"{rig.socket_dir}"', "state-dir": f'"{rig.state_dir}"',
                          "system": "no", "retention": "7d", "max-disk": "1 GB"}
    assert not rig.socket_dir.exists() and not rig.state_dir.exists()


def test_options_override_the_file_which_overrides_the_environment(rig):
    (rig.dir / "a.conf").write_text("retention = 2d\nmax-disk = 5M\nstate-dir = /elsewhere\n")
    settings = check(rig, "--retention=3h", "--config", "a.conf")
    assert [settings[key] for key in ("retention", "max-disk", "state-dir")] == ["3h", "5 MB", '"/elsewhere"']


def test_a_file_may_name_the_next_but_not_for_ever(rig):
    (rig.dir / "etc").mkdir()
    (rig.dir / "etc/a.conf").write_text("config = b.conf\nretention = 2d\n")
    (rig.dir / "etc/b.conf").write_text("retention = 3d\n")
    assert check(rig, "--config", "etc/a.conf")["retention"] == "3d"
    (rig.dir / "etc/b.conf").write_text("config = a.conf\n")
    assert "remove a 'config' line" in rig.run(rig.install.gprofd, "--config=etc/a.conf", status=2).stderr


def test_a_daemon_that_gprofctl_starts_reads_the_users_file(rig):
    (rig.dir / ".config").mkdir()
    (rig.dir / ".config/gprofd.conf").write_text("\ufeffRetention = '36 h' # mine\r\n", encoding="utf-16-le")
    rig.ctl("list")
    assert rig.json("status")["store"]["retention_seconds"] == 36 * 3600


def test_the_example_file_is_valid_with_its_settings_uncommented(rig):
    example = (rig.install.prefix / "share/doc/gprofd/examples/gprofd.conf").read_text()
    (rig.dir / "token").write_text("0123456789abcdef0123456789abcdef\n")
    (rig.dir / "token").chmod(0o600)
    lines = [line[1:] if line[1:2].isalpha() else line for line in example.splitlines()]
    (rig.dir / "a.conf").write_text("\n".join(lines))
    assert check(rig, "--config=a.conf", "--http-token-file=token")["http"] == '"127.0.0.1:6060"'


@pytest.mark.parametrize("path", ["missing.conf", ".", "/dev/zero", "/bin/sh"])
def test_what_is_not_a_config_file_is_refused_by_name(rig, path):
    result = rig.run(rig.install.gprofd, "--config", path, status=None)
    assert result.returncode in (1, 2)
    assert path in result.stderr and "\x7f" not in result.stderr


def test_a_bad_line_stops_the_daemon_before_it_starts(rig):
    (rig.dir / "a.conf").write_text("\n" * 40 + "retention = 2 fortnights\n")
    complaint = rig.run(rig.install.gprofd, "--config", "a.conf", status=2).stderr
    assert "a.conf, line 41: retention: '2 fortnights' is not a duration" in complaint
    assert not rig.socket_dir.exists()
