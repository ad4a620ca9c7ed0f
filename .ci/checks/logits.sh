#!/usr/bin/env bash
# One plan file must give the float64 reference logits of every test window, on every kernel set.
set -euo pipefail
cd "$(dirname "$0")/../.."
[ -d ../shared/cases ] || { echo "skipped: no reference logits"; exit 0; }
. .ci/lib.sh
cross cargo build --quiet --release -p corehum
"$PYTHON" .ci/checks/logits.py ../shared "$COREHUM" target/cross/aarch64-unknown-linux-gnu/release/corehum
