#!/usr/bin/env bash
# Every front-end stage in ../shared/cases, and matplotlib's full-size contour image, on each kernel set.
set -euo pipefail
. .ci/lib.sh
[ -d ../shared/cases ] || skip "../shared is absent"

need_python_packages matplotlib PyWavelets
FRONT_END_CASES=$(mktemp)
export FRONT_END_CASES
trap 'rm -f "$FRONT_END_CASES"' EXIT
PYTHONPATH=tests/fixtures/front_end "$PYTHON" -B .ci/long-checks/front_end_cases.py "$FRONT_END_CASES"
cargo test --test front_end -- --ignored --nocapture
cross cargo test --test front_end -- --ignored --nocapture
