#!/usr/bin/env bash
# Every front-end stage in ../shared/cases, and matplotlib's full-size contour image, on each kernel set.
set -euo pipefail
. .ci/lib.sh
[ -d ../shared/cases ] || { echo "skipped: ../shared is absent"; exit 0; }

"$PYTHON" -c 'import matplotlib, PIL, pywt' || "$PYTHON" -m pip install --quiet matplotlib PyWavelets
FRONT_END_CASES=$(mktemp)
export FRONT_END_CASES
trap 'rm -f "$FRONT_END_CASES"' EXIT
PYTHONPATH=tests/fixtures/front_end "$PYTHON" -B .ci/checks/front_end_cases.py "$FRONT_END_CASES"
cargo test -p corehum-tests --test front_end -- --ignored --nocapture
cross cargo test -p corehum-tests --test front_end -- --ignored --nocapture
