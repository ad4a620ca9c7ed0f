# Shared by .ci/run, .ci/long and their checks, which source it from the repository's root.

TOOLS=${COREHUM_TOOLS:-$HOME/.cache/corehum-ci}
export PYTHON=${PYTHON:-$TOOLS/python/bin/python}
export COREHUM=${COREHUM:-$PWD/target/release/corehum}
mkdir -p "$TOOLS"

# Says what runs next, and runs it.
step() {
    printf '\n-- %s (at %d s)\n' "$*" $SECONDS
    "$@"
}

# Ends a check that cannot run here. The last line of the CI script counts it.
skip() { echo "skipped: $1" && exit 0; }

fail() { echo "failed: $1" >&2 && exit 1; }

# Runs a command while no other check installs anything.
installing() {
    {
        flock 9
        "$@"
    } 9>"$TOOLS/install.lock"
}

# Runs a command with the oldest supported Rust, building for aarch64 and running on an emulated Cortex-A72, or
# on the CPU that EMULATED_CPU names.
cross() {
    PATH=$TOOLS/rust-cross/bin:$PATH \
        CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu \
        CARGO_TARGET_DIR=$PWD/target/cross \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -cpu ${EMULATED_CPU:-cortex-a72} -L /usr/aarch64-linux-gnu" \
        "$@"
}

# Installs whichever of these Debian packages are missing.
need_packages() {
    local missing=() package sudo=
    for package in "$@"; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || sudo=sudo
    installing $sudo apt-get update -qq
    installing $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

need_python_packages() { installing "$PYTHON" -m pip install --quiet "$@"; }

# Makes a conda-forge environment under $TOOLS, unless it is there.
need_environment() {
    [ -d "$TOOLS/$1/bin" ] || micromamba create -q -y -p "$TOOLS/$1" -c conda-forge "${@:2}"
}
