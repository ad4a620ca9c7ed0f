# Shared by the checks that build or run what is shipped, which source it after lib.sh.

# The libraries of 64-bit Raspberry Pi OS bookworm, which are Debian's.
arm64_root=$TOOLS/arm64-root
PATH=$TOOLS/tools/bin:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

heading() { printf '\n-- %s (at %d s)\n' "$1" $SECONDS; }

# need_crate NAME VERSION. These tools run for a second, so optimising them would cost more than it saves.
need_crate() {
    cargo install --quiet --locked --debug --root "$TOOLS/tools" "$1@$2"
}

# Unpacks the libraries in a folder, since a second arm64 glibc on the system would be mixed up with the toolchain's.
need_arm64_root() { installing unpack_arm64_root; }
unpack_arm64_root() (
    [[ -e $arm64_root/usr/lib/aarch64-linux-gnu/libasound.so ]] && return
    mkdir -p "$work/apt/partial" "$arm64_root" && cd "$work/apt"
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Status=/dev/null
        -o Dir::State::Lists="$PWD" -o Dir::Cache="$PWD")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" download libc6 libgcc-s1 libasound2{,-data,-dev}
    for package in *.deb; do dpkg-deb --extract "$package" "$arm64_root"; done
)

# on CPU PROGRAM...: runs a program natively, or as a Pi 4 (aarch64) or a Pi 3 or Zero 2 (cortex-a53) would.
on() {
    case $1 in
    x86_64) "${@:2}" ;;
    *) qemu-aarch64 -cpu "${1/aarch64/cortex-a72}" -L "$arm64_root" "${@:2}" ;;
    esac
}
