#!/usr/bin/env bash
# Builds the C library and installs it under PREFIX, with its header and its pkg-config and CMake files.
set -euo pipefail

if (($# < 1 || $# > 2)) || [[ $1 == -* ]]; then
    echo "usage: $0 PREFIX [aarch64|x86_64]" >&2
    exit 2
fi
prefix=$(realpath -m "$1")
cd "$(dirname "$0")/.."
. packaging/common.sh

select_cpu "${2:-$(uname -m)}"
install_library "$prefix"
