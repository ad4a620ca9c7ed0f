#!/usr/bin/env bash
# Audio files from other projects must give libsndfile's samples, and instrument exports NumPy's.
set -euo pipefail
cd "$(dirname "$0")/../.."
[ -d ../shared/data/formats ] || { echo "skipped: no format samples"; exit 0; }
cargo build --quiet -p corehum-recording --example samples
"${PYTHON:-python3}" .ci/checks/formats.py "${CARGO_TARGET_DIR:-target}/debug/examples/samples" ../shared/data/formats
