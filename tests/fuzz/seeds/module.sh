#!/bin/sh
# Builds small modules of several kinds into the folder $1, as first inputs for fuzz_module.c.
set -eu
programs=$(dirname "$0")/../../programs/symbols
out=$1

build() {
    name=$1
    shift
    "$@" -g -shared -fPIC -nostdlib -Wl,-z,max-page-size=256,-z,noseparate-code,-z,norelro \
        -o "$out/$name"
}

build counted gcc -O2 -pg -fsanitize-coverage=trace-pc "$programs/seed.cc"
build patchable clang -O1 -gdwarf-4 -fpatchable-function-entry=18,16 \
    -fsanitize-coverage=trace-pc "$programs/seed.cc"
build compressed gcc -Os -gz "$programs/seed.cc"
if command -v aarch64-linux-gnu-gcc >/dev/null; then
    build aarch64 aarch64-linux-gnu-gcc -O1 -pg -fsanitize-coverage=trace-pc "$programs/twin.c"
fi

strip --strip-debug -o "$out/symbols" "$out/compressed"
xz --keep "$out/symbols"
objcopy --strip-all --add-section .gnu_debugdata="$out/symbols.xz" "$out/symbols" "$out/mini"
rm "$out/symbols.xz"
