"""The manual pages and the shell completion say what the programs' own --help says."""

import os
import pty
import re
import select

import pytest

from readers.markdown import dead_links

PAGES = ["man1/gprofctl.1", "man3/gprof-agent.3", "man8/gprofd.8"]
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"

COMPLETE_IN_BASH = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
$(complete -p "$1" | cut -d ' ' -f 3) "$1"
printf '%s\\n' "${COMPREPLY[@]}"
"""

# Prints what the completion system is offered, between markers, when Tab is pressed.
ZSH_SETUP = r"""
fpath=($COMPLETIONS $fpath); autoload -U compinit; compinit -u -D
compadd() {
    local -a found
    (( ${@[(I)-(O|A|D)]} )) || { builtin compadd -O found "$@"; offered+=($found) }
    builtin compadd "$@"
}
report() { offered=(); _main_complete; print -r -- "<<${offered}>>"; compstate[insert]= compstate[list]= }
zle -C report complete-word report; bindkey '^I' report
"""


def options_in_help(text):
    heads = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", text, re.MULTILINE)
    return set(re.findall(OPTION, " ".join(heads)))


@pytest.fixture(scope="module")
def commands(module_rig):
    """The options of each command."""
    listed = module_rig.ctl("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in listed.splitlines()]
    assert "flat" in names
    return {name: options_in_help(module_rig.ctl(name, "--help").stdout) for name in names}


def page(rig, name):
    source = (rig.install.prefix / "share/man" / name).read_text()
    return re.sub(r"\\f[BIRP]", "", source).replace("\\-", "-")


def sections(text, macro):
    parts = re.split(rf'^\.{macro} "?(.*?)"?$', text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2]))


def options_described(text):
    return set(re.findall(OPTION, " ".join(re.findall(r"^\.TP\n(.*)", text, re.MULTILINE))))


@pytest.mark.parametrize("name", PAGES)
def test_a_page_renders_without_warnings(rig, name):
    result = rig.run("groff", "-man", "-Tutf8", "-ww", "-z", rig.install.prefix / "share/man" / name)
    assert result.stderr == ""
    assert not re.search(r"@\w+@", page(rig, name))


def test_the_daemons_page_has_exactly_its_options(rig):
    in_help = options_in_help(rig.run(rig.install.gprofd, "--help").stdout)
    assert "--retention" in in_help
    assert options_described(page(rig, "man8/gprofd.8")) == in_help


def test_the_clients_page_has_exactly_its_commands_and_options(rig, commands):
    parts = sections(page(rig, "man1/gprofctl.1"), "SH")
    selection = options_described(parts["SELECTION"])
    common = options_described(parts["OPTIONS"]) - {"--version"}
    described = {}
    for title, text in sections(parts["COMMANDS"], "SS").items():
        for name in title.split(", "):
            described[name] = options_described(text) | (selection if "SELECTION" in text else set())
    described["attach"] |= described["run"]
    assert {name: options - common for name, options in described.items()} == \
           {name: options - common for name, options in commands.items()}


def test_the_agents_page_has_its_functions_and_variables(rig):
    text = page(rig, "man3/gprof-agent.3")
    header = (rig.install.prefix / "include/gprof-agent.h").read_text()
    assert set(re.findall(r"gprof_agent_\w+", text)) == set(re.findall(r"gprof_agent_\w+", header))
    read = set(re.findall(rb"(GPROFD_[A-Z_]+)[=\0]", rig.install.agent.read_bytes()))
    assert set(re.findall(rb"GPROFD_[A-Z_]+", text.encode())) == read


def test_the_installed_manual_links_only_to_what_is_installed(rig):
    assert dead_links(rig.install.prefix / "share/doc/gprofd") == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_names_only_files_that_are_installed(rig, name):
    paths = re.findall(r"^\.IR? \S*/(share/\S+)", page(rig, name), re.MULTILINE)
    assert paths and [path for path in paths if not (rig.install.prefix / path).exists()] == []


def search_path(rig):
    return f"{rig.install.prefix}/bin:{os.environ['PATH']}"


def bash_completer(rig):
    def complete(line):
        words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
        script = rig.install.prefix / "share/bash-completion/completions" / words[0]
        shell = rig.run("bash", "-c", COMPLETE_IN_BASH, "bash", script, *words,
                        env={"PATH": search_path(rig)})
        assert shell.stderr == ""
        return set(shell.stdout.split())
    return complete


def zsh_completer(rig):
    """Completion runs only in the line editor, so this types into a real terminal."""
    (rig.dir / ".zshrc").write_text(ZSH_SETUP)
    keyboard, terminal = pty.openpty()
    shell = rig.start("zsh", "-di", stdin=terminal, stdout=terminal, stderr=terminal, env={
        "ZDOTDIR": rig.dir, "TERM": "vt100", "PATH": search_path(rig),
        "COMPLETIONS": rig.install.prefix / "share/zsh/site-functions"})
    os.close(terminal)
    shell.stdin = open(keyboard, "wb", buffering=0)  # The rig closes it.

    def read_until(pattern):
        seen = b""
        while not (match := re.search(pattern, seen, re.DOTALL)):
            assert select.select([keyboard], [], [], 60)[0], seen
            seen += os.read(keyboard, 65536)
        assert not re.search(rb"_(gprofctl|arguments)\w*:", seen), seen
        return match

    def complete(line):
        shell.stdin.write(f"\x15{line}\t".encode())
        return set(read_until(rb"<<(.*?)>>")[1].decode().split())

    read_until(rb"\x1b\[\?2004h")  # The line editor is ready.
    return complete


@pytest.fixture(params=[bash_completer, zsh_completer], ids=["bash", "zsh"])
def complete(request, rig):
    return request.param(rig)


def test_completion_offers_every_command_and_option(rig, complete, commands):
    assert complete("gprofctl ") == set(commands)
    for name, options in commands.items():
        assert complete(f"gprofctl {name} -") - {"-"} == options, name  # zsh has a command named -
    assert complete("gprofd -") == options_in_help(rig.run(rig.install.gprofd, "--help").stdout)


def test_completion_knows_values_and_operands(rig, complete):
    (rig.dir / "before.gprof").touch()
    assert complete("gprofctl flat --metric ") > {"cpu", "wall", "heap", "growth"}
    assert complete("gprofctl flat --label a=b --metric=w") == {"wall"}
    assert complete("gprofctl export --format p") == {"pprof"}
    assert complete("gprofctl count o") == complete("gprofctl time o") == {"on", "off"}
    rig.start_daemon()
    assert "gprofd" in complete("gprofctl attach gprof")
    assert complete("gprofctl diff bef") == {"before.gprof"}
    assert complete("gprofctl flat --last ") == set()
    assert "gprofd" in complete("gprofctl run --rate 50 -- gprof")


def test_completion_offers_runs_but_starts_no_daemon_and_runs_no_name(rig, complete):
    assert complete("gprofctl pause ") == set()
    assert rig.daemon_pid() is None
    rig.start_service("--name", "search").do("flush")
    rig.start_service("--name", "$(touch pwned)").do("flush")
    assert complete("gprofctl pause ") == {"search"}
    assert not (rig.dir / "pwned").exists()
