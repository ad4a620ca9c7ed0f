#!/usr/bin/env bash
# Four sensors for 24 replayed hours, their cost on a modelled Cortex-A72, and slow clients: see docs/performance.md.
set -euo pipefail
. .ci/lib.sh
need_packages qemu-user llvm-19 gcc-aarch64-linux-gnu mbpoll
need_python_packages paho-mqtt

"$PYTHON" .ci/long-checks/station.py day "$COREHUM"
"$PYTHON" -m pytest -q -s -p no:cacheprovider --long monitor/tests/system/test_clients.py
cross cargo build --quiet --release --bin corehum
"$PYTHON" .ci/long-checks/station.py a72 "$COREHUM" target/cross/aarch64-unknown-linux-gnu/release/corehum
