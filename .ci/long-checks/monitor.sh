#!/usr/bin/env bash
# The monitor killed 1,000 times beside a real Mosquitto, and the manual's `arecord` pipe run past 2 GiB.
set -euo pipefail
. .ci/lib.sh
need_packages mosquitto openssl alsa-utils
need_python_packages paho-mqtt

"$PYTHON" -m pytest -q -s -p no:cacheprovider monitor/tests/system/test_{crashes,alsa}.py --kills 1000 --long \
    -k 'random_kills or manuals_pipe'
