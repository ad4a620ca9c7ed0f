#!/usr/bin/env bash
# Builds a release in FOLDER (default: dist): for each of aarch64 and x86-64, an archive and a Debian package.
# docs/install.md lists what it needs.
set -euo pipefail
umask 022

if (($# > 1)) || [[ ${1-} == -* ]]; then
    echo "usage: $0 [FOLDER]" >&2
    exit 2
fi
root=$(dirname "$(realpath "$0")")/..
output=$(realpath -m "${1:-$root/dist}")
cd "$root"
. packaging/common.sh

# The C library of Debian and Raspberry Pi OS bookworm, as `depends` in cli/Cargo.toml has it.
readonly OLDEST_GLIBC=2.36
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# install_command PREFIX BUILD_ARGUMENT...
install_command() {
    local prefix=$1
    shift
    build --package corehum --bin corehum "$@"
    install -D --strip --strip-program="${tools}strip" "$built/corehum" -t "$prefix/bin"
}

# The licence files of every crate that is linked in.
print_notices() {
    local crate crate_version licence file
    echo "corehum contains the Rust standard library (MIT OR Apache-2.0) and the crates below. The static command"
    echo "also contains the GNU C Library (LGPL-2.1-or-later); packaging/release.sh in the source relinks it."
    echo "The Symphonia crates (MPL-2.0) are unmodified; their source is at https://github.com/pdeljanov/Symphonia."
    cargo tree --locked --package corehum --package corehum-c --features corehum/alsa --edges normal,no-proc-macro \
        --target aarch64-unknown-linux-gnu --target x86_64-unknown-linux-gnu --no-dedupe --prefix none \
        --format '{p} {l}' | grep -v '^corehum\|^$' | sort -u | while read -r crate crate_version licence; do
        printf '\n==== %s %s (%s)\n\n' "$crate" "$crate_version" "$licence"
        for file in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-${crate_version#v}"/{LICEN,COPYING,NOTICE}*; do
            if [[ -f $file ]]; then cat "$file"; fi
        done
    done
}

# Fills the folder $1 with what is the same for every CPU, using the command $2.
install_shared_data() {
    local share=$1 corehum=$2
    install -d "$share"/{corehum,doc/corehum,man/man1}
    cp -r --no-preserve=mode weights bindings/c/examples packaging/{prometheus,iio-accelerometer} "$share/corehum"
    cp -r --no-preserve=mode README.md CHANGELOG.md LICENSE-* docs "$share/doc/corehum"
    print_notices | gzip -9n >"$share/doc/corehum/third-party-licences.txt.gz"

    "$corehum" manual "$share/man/man1"
    gzip -9n "$share"/man/man1/*
    "$corehum" completions bash | install -Dm644 /dev/stdin "$share/bash-completion/completions/corehum"
    "$corehum" completions zsh | install -Dm644 /dev/stdin "$share/zsh/vendor-completions/_corehum"
    "$corehum" completions fish | install -Dm644 /dev/stdin "$share/fish/vendor_completions.d/corehum.fish"
}

# Stops if one of the files would not start on bookworm.
require_oldest_glibc() {
    local needed
    needed=$("${tools}readelf" --version-info "$@" | sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' | sort -V | tail -1)
    if ! printf '%s\n' "${needed:?readelf names no glibc version}" $OLDEST_GLIBC | sort -VC; then
        echo "the $cpu build needs glibc $needed, and bookworm has $OLDEST_GLIBC; build the release on bookworm" >&2
        exit 1
    fi
}

# Packs the prefix $1 as a Debian package, with a command that can capture from ALSA in place of the static one.
pack_debian() {
    # The assets in cli/Cargo.toml point here.
    local usr=$built/debian-usr
    rm -rf "$usr"
    cp -a "$1" "$usr"
    if [[ $tools ]]; then
        export "PKG_CONFIG_SYSROOT_DIR_${target//-/_}=${CROSS_ROOT:-/}"
        export "PKG_CONFIG_LIBDIR_${target//-/_}=${CROSS_ROOT-}/usr/lib/$cpu-linux-gnu/pkgconfig"
    fi
    install_command "$usr" --features alsa
    require_oldest_glibc "$usr/bin/corehum" "$usr/lib/libcorehum.so.0"
    cargo deb --package corehum --target "$target" --no-build --no-strip --output "$work/release/" >/dev/null
}

mkdir "$work/release"
# This machine's CPU goes first, because its command writes the manual.
for name in $(printf '%s\n' "$(uname -m)" aarch64 x86_64 | awk '!seen[$0]++'); do
    select_cpu "$name"
    archive=corehum-$version-$cpu-linux
    install_library "$work/$archive"
    install_command "$work/$archive" -- -C target-feature=+crt-static
    [[ -d $work/share ]] || install_shared_data "$work/share" "$work/$archive/bin/corehum"
    cp -a "$work/share" "$work/$archive"

    tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
        -czf "$work/release/$archive.tar.gz" "$archive"
    pack_debian "$work/$archive"
done

(cd "$work/release" && sha256sum -- *.deb *.tar.gz >SHA256SUMS)
install -Dm644 "$work"/release/* -t "$output"
echo "The release is in $output:" && ls -1 "$work/release"
