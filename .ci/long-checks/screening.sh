#!/usr/bin/env bash
# Screening, baselines and the monitor on real recordings: the figures of docs/accuracy.md.
set -euo pipefail
. .ci/lib.sh
[ -d ../shared/data/uav ] || skip "no recordings"
need_packages espeak-ng
"$PYTHON" .ci/long-checks/screening.py "$COREHUM" ../shared/data "${1:-../shared/cases/lightdd-uav.safetensors}"
