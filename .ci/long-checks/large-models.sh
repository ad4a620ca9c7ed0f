#!/usr/bin/env bash
# A large model compiles and loads in at most three times its size, and no plan is written that is too large to load.
set -euo pipefail
. .ci/lib.sh
need_packages time
"$PYTHON" .ci/long-checks/large_models.py "$COREHUM"
