#!/usr/bin/env bash
# One plan file must give the float64 reference logits of every test window, on every kernel set.
set -euo pipefail
cd "$(dirname "$0")/../.."
. .ci/lib.sh
[ -d ../shared/cases ] || skip "no reference logits"
# Apart from the packages' builds of the command, which have other features and may be under way.
cross cargo build --quiet --release -p corehum --target-dir target/cross-logits
"$PYTHON" .ci/long-checks/logits.py ../shared "$COREHUM" target/cross-logits/aarch64-unknown-linux-gnu/release/corehum
