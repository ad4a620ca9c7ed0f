#!/usr/bin/env bash
# The monitor beside real programs: Mosquitto, Prometheus, mbpoll, Chromium, ALSA's file plugin and systemd's checker.
set -euo pipefail
. .ci/lib.sh
need_packages libasound2-dev pkg-config mosquitto openssl chromium systemd prometheus mbpoll
need_python_packages paho-mqtt playwright

cargo build --quiet -p corehum --features alsa
COREHUM=${CARGO_TARGET_DIR:-target}/debug/corehum "$PYTHON" -m pytest -q -p no:cacheprovider monitor/tests/system

# An exposure of at most 2 out of 10: the service needs the network and the sound cards.
systemd-analyze security --offline=true --threshold=20 packaging/systemd/corehum.service | tail -n 1
