#!/usr/bin/env bash
# Times every reader of recordings beside the usual Python library, on small and large files.
set -euo pipefail
cd "$(dirname "$0")/../.."
. .ci/lib.sh
need_python_packages av comtrade h5py nptdms openpyxl pandas pyuff scipy soundfile
cargo build --quiet --locked --release -p corehum-recording --example read_time
OMP_NUM_THREADS=1 "$PYTHON" .ci/long-checks/reading_speed.py "${CARGO_TARGET_DIR:-target}/release/examples/read_time"
