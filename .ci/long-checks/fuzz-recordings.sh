#!/usr/bin/env bash
# Usage: fuzz-recordings.sh [SECONDS]. Fuzzes each parser of recordings that is written here, for 20 s by default.
# Give each 600 s on an idle machine after a change to it. An input that fails is left in target/fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."
. .ci/lib.sh

targets=(table wav npy mat4 mat5 tdms uff comtrade edge_impulse)
export CARGO_TARGET_DIR=$PWD/target/fuzz
host=$(rustc --print host-tuple)
# The crate has no unsafe code, so it needs no sanitiser, and stable Rust can build it.
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="-Cdebug-assertions -Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
    cargo build --quiet --release --manifest-path fuzz/Cargo.toml --target "$host" "${targets[@]/#/--bin=}"

# Each fuzzer keeps the seeds that are of its format.
seeds=$CARGO_TARGET_DIR/seeds
mkdir -p "$seeds"
rows() { awk -v row="$1" 'BEGIN { for (n = 1; n <= 80; n++) printf row, n, 125 * n, n * n * 37 % 201 - 100 }'; }
{ echo "n,t_us,x" && rows '%d,%d,%d.5\n'; } >"$seeds/plain.csv"
{ echo "Sample rate: 8 kHz" && rows '%d;May 1 2024 12:00:00,%06d;%d,5\n'; } >"$seeds/dated.csv"
{
    printf 'LabVIEW Measurement\t\nChannels\t1\nTime\t12:00:00\nDelta_X\t0.000125\nX_Value\tt\tx\n'
    rows '\t%d.%d\t%d\n'
} >"$seeds/labview.lvm"
for storage in ASCII BINARY; do
    printf -- '--- file type: CFG ---\nA,B,1999\n1,1A,0D\n1,IA,,,A,0.5,1\n50\n1\n8000,80\n0\n0\n%s\n1\n%s\n%s\n' \
        $storage "--- file type: DAT ---" "$(rows '%d,%d,%d\n')" >"$seeds/$storage.cff"
done
printf '{"payload": {"interval_ms": 0.125, "sensors": [{"name": "x"}], "values": [%s[0]]}}' \
    "$(rows '[%d.%d],[%d],')" >"$seeds/sample.json"

for target in "${targets[@]}"; do
    corpus=$CARGO_TARGET_DIR/corpus/$target
    mkdir -p "$corpus"
    step "$CARGO_TARGET_DIR/$host/release/$target" -max_total_time="${1:-20}" -max_len=16384 -timeout=10 \
        -rss_limit_mb=1024 -verbosity=0 -print_final_stats=1 -artifact_prefix="$CARGO_TARGET_DIR/$target-" \
        "$corpus" "$seeds" recording/tests/fixtures
done
