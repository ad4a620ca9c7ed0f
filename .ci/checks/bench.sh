#!/usr/bin/env bash
# The benchmark harness's types and its own tests. Nothing is timed, and no peer is installed.
set -euo pipefail
. .ci/lib.sh
need_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross llvm-19
need_python_packages matplotlib mypy pytest safetensors scipy soundfile tomli-w
"$PYTHON" -m mypy --config-file bench/pyproject.toml
"$PYTHON" -m pytest --quiet bench
