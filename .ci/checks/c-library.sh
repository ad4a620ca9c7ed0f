#!/usr/bin/env bash
# The C library: its header, what it depends on, and the size of the aarch64 build.
set -euo pipefail
. .ci/lib.sh
. .ci/packaging-lib.sh
need_crate cbindgen 0.29.4

heading "the header is what cbindgen writes"
cbindgen --quiet --config bindings/c/cbindgen.toml bindings/c/src/lib.rs | diff bindings/c/include/corehum.h -

heading "the engine depends on no compiler, decoder or command-line crate"
cargo tree --package corehum-engine --prefix none --format '{p}' | cut -d' ' -f1 | sort -u >"$work/crates"
grep -qx corehum-kernels "$work/crates"
if grep -E 'corehum-(compiler|recording|monitor)|safetensors|toml|flac|csv|clap' "$work/crates"; then fail "it does"; fi

heading "the aarch64 shared library is small, needs only the C runtime and exports only the header's functions"
cross packaging/library.sh "$work" aarch64
library=$work/lib/libcorehum.so.0
bytes=$(stat -c %s "$library")
echo "$bytes bytes"
((bytes < 3000000)) || fail "the limit is 3 MB"
if readelf -d "$library" | grep NEEDED | grep -Ev '\[(lib(c|m|gcc_s)\.so|ld-linux)'; then fail "it needs more"; fi
diff <(aarch64-linux-gnu-nm -Dj --defined-only "$library" | sort) \
    <(grep -v '^ *[/*]' bindings/c/include/corehum.h | grep -Po 'corehum_\w+(?=\()' | sort)
