#!/usr/bin/env bash
# ONNX models must give what ONNX's own node tests expect, and what ONNX Runtime gives for the exporters' files.
# An argument names a folder that keeps the node tests' models.
set -euo pipefail
cd "$(dirname "$0")/../.."
. .ci/lib.sh
need_python_packages onnx==1.24.0 onnxruntime==1.32.0 onnxscript==0.7.2
cargo build --quiet --example forward
export FORWARD=${CARGO_TARGET_DIR:-target}/debug/examples/forward OMP_NUM_THREADS=1
step "$PYTHON" -B .ci/checks/onnx_check/node_tests.py docs/onnx.md "$@"
step "$PYTHON" -B .ci/checks/onnx_check/exporters.py
[ ! -d ../shared/data/onnx ] || step "$PYTHON" -B .ci/checks/onnx_check/files.py ../shared/data/onnx/*.onnx
