#!/usr/bin/env bash
# Formatting, Clippy and rustdoc. The fuzz targets are a workspace of their own, and are compiled here.
set -euo pipefail
. .ci/lib.sh

step cargo fmt --all --check
step cargo fmt --manifest-path fuzz/Cargo.toml --check
# In a folder of its own, so that it need not wait for the builds of other checks.
export CARGO_TARGET_DIR=$PWD/target/lints
PYO3_PYTHON=$PYTHON step cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
RUSTDOCFLAGS="-D warnings" step cargo doc --locked --no-deps
step cargo clippy --manifest-path fuzz/Cargo.toml -- -D warnings
