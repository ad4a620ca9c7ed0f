#!/usr/bin/env bash
# Audio files from other projects must give libsndfile's samples, and instrument exports NumPy's.
set -euo pipefail
cd "$(dirname "$0")/../.."
. .ci/lib.sh
[ -d ../shared/data/formats ] || skip "no format samples"
cargo build --quiet --example samples
"$PYTHON" .ci/checks/formats.py "${CARGO_TARGET_DIR:-target}/debug/examples/samples" ../shared/data/formats
