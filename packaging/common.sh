# shellcheck shell=bash
# What the packaging scripts share. They run in the repository's root.

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
target_dir=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')

# Chooses the CPU, x86_64 or aarch64, that the functions below work for.
select_cpu() {
    case $1 in
    x86_64 | aarch64) cpu=$1 ;;
    *) echo "unknown CPU \`$1\`; expected aarch64 or x86_64" >&2 && exit 2 ;;
    esac
    target=$cpu-unknown-linux-gnu
    built=$target_dir/$target/release
    # Debian gives native and cross tools the same prefix, but other systems leave it off the native ones.
    tools=
    if [[ $cpu != "$(uname -m)" ]]; then
        tools=$cpu-linux-gnu-
        local linker=CARGO_TARGET_${cpu^^}_UNKNOWN_LINUX_GNU_LINKER
        export "$linker=${!linker:-${tools}gcc}"
    fi
}

# build CARGO_ARGUMENT... [-- RUSTC_ARGUMENT...]. Flags for rustc reach only the last crate, so the rest is built once.
build() {
    cargo rustc --locked --release --target "$target" "$@"
}

# Builds the C library, and puts it under the prefix $1 with its header and its pkg-config and CMake files.
install_library() {
    local prefix=$1 package=bindings/c/package
    build --package corehum-c --lib -- -C link-arg=-Wl,-soname,libcorehum.so.0

    install -d "$prefix"/lib/{pkgconfig,cmake/corehum}
    install -Dm644 bindings/c/include/corehum.h -t "$prefix/include"
    install -m644 --strip --strip-program="${tools}strip" "$built/libcorehum.so" "$prefix/lib/libcorehum.so.0"
    ln -sf libcorehum.so.0 "$prefix/lib/libcorehum.so"
    "${tools}objcopy" --strip-debug --remove-section=.llvmbc --remove-section=.llvmcmd \
        "$built/libcorehum.a" "$prefix/lib/libcorehum.a"

    install -m644 $package/corehum-config.cmake "$prefix/lib/cmake/corehum"
    sed "s/@VERSION@/$version/" $package/corehum-config-version.cmake.in \
        >"$prefix/lib/cmake/corehum/corehum-config-version.cmake"
    sed "s/@VERSION@/$version/" $package/corehum.pc.in >"$prefix/lib/pkgconfig/corehum.pc"
}
