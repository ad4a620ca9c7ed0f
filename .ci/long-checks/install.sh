#!/usr/bin/env bash
# The release and each other way to install, doing the main job outside the checkout. wheel.sh covers the wheel.
set -euo pipefail
. .ci/lib.sh
. .ci/packaging-lib.sh

need_packages libasound2-dev man-db pkg-config sox
need_crate cargo-deb 3.8.0
need_arm64_root

# diagnoses WEIGHTS COMMAND...: compiles both models, and expects each clip to get its own label from LightDD.
diagnoses() (
    local weights=$1 label
    shift
    cd "$(mktemp -dp "$work")"
    for model in cwt-cnn lightdd; do "$@" compile "$weights/$model-simulated.safetensors" -o $model.plan >/dev/null; done
    for label in dc-bias discharge loose-core normal; do
        "$@" run lightdd.plan "$weights/clips/$label" --json | grep -c "\"label\":\"$label\"" >/dev/null
    done
    "$@" run cwt-cnn.plan "$weights/clips/normal" --json | grep -c '"label":"normal"' >/dev/null
)

# works_alone COMMAND...: someone who has only the binary can try it.
works_alone() (
    cd "$(mktemp -dp "$work")"
    "$@" demo | grep -c normal >/dev/null
    "$@" demo --save . >/dev/null
    "$@" run lightdd-simulated.safetensors clips/discharge --json | grep -c '"label":"discharge"' >/dev/null
)

# links PREFIX CORE: the C example builds against an installed library, and runs.
links() {
    local flags cpu=${2/cortex-a53/aarch64}
    read -ra flags <<<"$(PKG_CONFIG_LIBDIR=$1/lib/pkgconfig pkg-config --cflags --libs corehum)"
    "$cpu-linux-gnu-gcc" "$1/share/corehum/examples/stream.c" "${flags[@]}" -Wl,-rpath,"$1/lib" -o "$work/stream"
    on "$2" "$work/stream" "$work/lightdd.plan" <"$work/normal.pcm" | grep -c 's: normal' >/dev/null
}

"$COREHUM" compile weights/lightdd-simulated.safetensors -o "$work/lightdd.plan"
sox weights/clips/normal/*.flac -t s16 "$work/normal.pcm"

heading "one command builds the release"
cross env CROSS_ROOT="$arm64_root" packaging/release.sh "$work/dist"
(cd "$work/dist" && sha256sum --check SHA256SUMS && du -h -- *)

for core in x86_64 aarch64 cortex-a53; do
    cpu=${core/cortex-a53/aarch64}
    heading "$core: the archive"
    mkdir "$work/$core"
    tar -xf "$work"/dist/corehum-*-"$cpu"-linux.tar.gz -C "$work/$core" --strip-components=1
    if readelf -dl "$work/$core/bin/corehum" | grep -E 'NEEDED|INTERP'; then fail "the command is not static"; fi
    diagnoses "$work/$core/share/corehum/weights" on $core "$work/$core/bin/corehum"
    works_alone on $core "$work/$core/bin/corehum"
    links "$work/$core" $core

    heading "$core: the Debian package"
    package=$(echo "$work"/dist/corehum_*_"$([[ $cpu == x86_64 ]] && echo amd64 || echo arm64)".deb)
    root=$work/$core-root
    dpkg-deb --raw-extract "$package" "$root"
    readelf -d "$root/usr/bin/corehum" | grep -c libasound >/dev/null
    diagnoses "$root/usr/share/corehum/weights" on $core "$root/usr/bin/corehum"
    links "$root/usr" $core
    man -M "$root/usr/share/man" corehum-watch | grep -c -- --device >/dev/null
    bash -c ". '$root/usr/share/bash-completion/completions/corehum' && complete -p corehum" >/dev/null
    grep -qx /etc/corehum/corehum.toml "$root/DEBIAN/conffiles"
    cmp packaging/systemd/corehum.service "$(find "$root" -name corehum.service)"
done
apt-get install --simulate -qq "$work"/dist/corehum_*_amd64.deb

# With the release's target, cargo reuses the crates that it has just built.
cargo_install() { cross cargo install --quiet --locked --target x86_64-unknown-linux-gnu "$@"; }

heading "cargo install from a path"
cargo_install --path cli --root "$work/from-path"
diagnoses "$PWD/weights" "$work/from-path/bin/corehum"
works_alone "$work/from-path/bin/corehum"

heading "cargo install from a git URL"
source=$work/corehum-install-check
trap 'rm -rf "$work" "${CARGO_HOME:-$HOME/.cargo}"/git/*/corehum-install-check-*' EXIT
git clone --quiet . "$source"
cargo_install --git "file://$source" corehum --root "$work/from-git"
works_alone "$work/from-git/bin/corehum"

heading "a new crate that depends on the engine by git URL"
cargo new --quiet "$work/listener"
cd "$work/listener"
cargo add --quiet corehum-engine --git "file://$source"
# The program is the manual's.
sed -n '/^```rust/,/^```$/{/^```/!p}' "$source/docs/embedding.md" >src/main.rs
cp "$work/lightdd.plan" model.plan
cargo run --quiet <"$work/normal.pcm" | grep normal
if grep -E 'name = "(corehum-(compiler|recording)|clap)"' Cargo.lock; then fail "it builds more than the engine"; fi
