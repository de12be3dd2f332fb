# Sourced by the other scripts: moves to the top of the checkout, and builds under build/.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian's own, which is the one that sees Debian's python3-* packages.
PYTHON=${PYTHON:-/usr/bin/python3}
JOBS=${JOBS:-$(nproc)}

say() {
    printf '\n== %s\n' "$*"
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# configure_in NAME [OPTION]...: configures build/NAME, unless it already has those options.
configure_in() {
    local folder=build/$1 source=../..
    shift
    mkdir -p "$folder"
    [[ -x configure ]] || quietly ./autogen.sh
    # Autoconf refuses to build beside a checkout that is configured in place, so use a copy.
    if [[ -e config.status ]]; then
        quietly make distdir distdir="$folder.source"
        source=../${folder##*/}.source
    fi
    local wanted="$source $* ${CC-} ${CFLAGS-}"
    if [[ ! -e $folder/Makefile || $(cat "$folder/options" 2>/dev/null) != "$wanted" ]]; then
        rm -rf "$folder"
        mkdir "$folder"
        (cd "$folder" && quietly "$source/configure" "$@")
        printf '%s\n' "$wanted" >"$folder/options"
    fi
}

# make_in NAME [TARGET]...
make_in() {
    local folder=build/$1
    shift
    make -s --no-print-directory -j"$JOBS" -C "$folder" "$@"
}

# run_units NAME: builds and runs the unit tests of build/NAME, and adds up cmocka's results.
run_units() {
    quietly make_in "$1" check-TESTS VERBOSE=1
    find "build/$1/tests" -name '*.log' -exec cat {} + |
        awk '/^\[ +OK \]/ { passed++ } /^\[ +SKIPPED \] [^0-9]/ { print; skipped++ }
             END { print "units: " passed + 0 " passed, 0 failed"; exit !passed || skipped }'
}

# run_end_to_end PREFIX [PYTEST ARGUMENT]...
run_end_to_end() {
    TEST_PREFIX=$1 "$PYTHON" -m pytest -q --numprocesses="$JOBS" --dist=loadfile "${@:2}"
}

# Exports GLIBC_ROOT, for build-aux/cc-in-root: the files of a system with glibc 2.28.
find_oldest_glibc() {
    export GLIBC_ROOT=${GLIBC_ROOT:-$PWD/build/glibc-2.28/$(uname -m)-conda-linux-gnu/sysroot}
    [[ $GLIBC_ROOT != "$PWD"/build/glibc-2.28/* || -d $GLIBC_ROOT ]] && return
    command -v micromamba >/dev/null ||
        die "set GLIBC_ROOT to the files of a system with glibc 2.28, or install micromamba"
    local platform=linux-64
    [[ $(uname -m) == x86_64 ]] || platform=linux-aarch64
    quietly micromamba create --yes --prefix "$PWD/build/glibc-2.28" --channel conda-forge \
        "sysroot_$platform=2.28" libgcc "libgcc-devel_$platform"
}
