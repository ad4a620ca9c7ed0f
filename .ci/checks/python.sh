#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout, and runs the package's tests and the tutorial with that copy.
# An argument names the Cargo profile.
set -euo pipefail
. .ci/lib.sh
root=$PWD
package=$root/bindings/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

need_python_packages -r "$package/requirements-test.txt"
# Neither may bring a PyTorch of its own, and torchvision must be built against the one that is there.
need_python_packages --no-deps timm
"$PYTHON" -c 'import torchvision' 2>/dev/null ||
    installing micromamba install --quiet --yes --no-deps -c conda-forge \
        -p "$("$PYTHON" -c 'import sys; print(sys.prefix)')" 'torchvision=0.28.0=cpu_py311*'
"$PYTHON" -c 'import distributed, timm, torchvision'

"$PYTHON" -m maturin build --quiet --locked --profile "${1:-dev}" --interpreter "$PYTHON" \
    -m "$package/Cargo.toml" --out "$scratch"
"$PYTHON" -m venv --system-site-packages "$scratch/env"
"$scratch/env/bin/python" -m pip install --quiet --no-deps --ignore-installed "$scratch"/corehum-*-abi3-*.whl

cd "$scratch"
unset PYTHONPATH
env/bin/python -m mypy.stubtest corehum._native
env/bin/corehum-train --version
env/bin/python -B -m pytest --quiet -p no:cacheprovider "$package/tests"
PATH=$scratch/env/bin:$(dirname "$COREHUM"):$PATH env/bin/python "$root/.ci/checks/tutorial.py" "$root/docs/tutorial.md"
