#!/usr/bin/env bash
# One plan file must give the float64 reference logits of every test window, on every kernel set. Its int8 form must
# keep its labels.
set -euo pipefail
cd "$(dirname "$0")/../.."
. .ci/lib.sh
[ -d ../shared/cases ] || skip "no reference logits"
# Apart from the packages' builds of the command, which have other features and may be under way.
cross cargo build --quiet --release -p corehum --target-dir target/cross-logits
aarch64=target/cross-logits/aarch64-unknown-linux-gnu/release/corehum
"$PYTHON" .ci/long-checks/logits.py ../shared "$COREHUM" $aarch64
"$PYTHON" .ci/long-checks/int8.py ../shared "$COREHUM"
for cpu in cortex-a72 cortex-a76; do
    "$PYTHON" .ci/long-checks/int8.py ../shared "$COREHUM" qemu-aarch64 -cpu $cpu -L /usr/aarch64-linux-gnu $aarch64
done
