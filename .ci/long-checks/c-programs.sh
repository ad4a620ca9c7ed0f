#!/usr/bin/env bash
# The C library and the examples, on x86-64 and aarch64: results, memory errors and cost.
set -euo pipefail
. .ci/lib.sh
. .ci/packaging-lib.sh

need_packages cmake g++ pkg-config sox valgrind
need_arm64_root

clips=(weights/clips/*/*.flac)
for model in lightdd cwt-cnn; do "$COREHUM" compile weights/$model-simulated.safetensors -o "$work/$model.plan"; done
"$COREHUM" baseline weights/clips/normal -o "$work/baseline.plan"
# Whole windows of the clips, then of silence, of clipped sound and of noise.
sox "${clips[@]}" "$work/clips.wav"
sox -D -n -r 16000 -b 16 -c 1 "$work/silence.wav" trim 0 4
sox -V1 -D "${clips[0]}" "$work/clipped.wav" gain 60
sox -R -n -r 16000 -b 16 -c 1 "$work/noise.wav" synth 4 whitenoise gain -20
sox "$work"/{clips,silence,clipped,noise}.wav "$work/mixed.wav"
sox "$work/mixed.wav" -t s16 "$work/mixed.pcm"
sox "$work/mixed.wav" -t f32 "$work/mixed.f32"
"$COREHUM" compile weights/lightdd-simulated.safetensors --task multi-label -o "$work/labels.plan"
# Two channels, of which only the second one's sensor fails.
sox "$work/clips.wav" "$work/clips.wav" "$work/long.wav" trim 0 "$(soxi -D "$work/mixed.wav")"
sox weights/clips/normal/*.flac "$work/reversed.wav" reverse
sox -M weights/clips/normal/*.flac "$work/reversed.wav" "$work/healthy-stereo.wav"
sox -M "$work/long.wav" "$work/mixed.wav" "$work/stereo.wav"
sox "$work/stereo.wav" -t s16 "$work/stereo.pcm"
"$COREHUM" baseline "$work/healthy-stereo.wav" -o "$work/stereo.plan"
cases=(lightdd:mixed baseline:mixed labels:mixed stereo:stereo)
for case in "${cases[@]}"; do
    "$COREHUM" run "$work/${case%:*}.plan" "$work/${case#*:}.wav" --json >"$work/${case%:*}.jsonl"
done

for cpu in x86_64 aarch64; do
    prefix=$work/$cpu
    export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
    read -ra flags <<<"-Wall -Wextra -Wpedantic -Werror -O2 -g -pthread -Wl,-rpath,$prefix/lib"
    cross packaging/library.sh "$prefix" $cpu
    read -ra corehum <<<"$(pkg-config --cflags --libs corehum)"

    heading "$cpu: the header's promises hold, and the getters give what the command prints"
    for program in contract dump; do
        $cpu-linux-gnu-gcc -std=c99 "${flags[@]}" bindings/c/tests/$program.c "${corehum[@]}" -o "$prefix/$program"
    done
    on $cpu "$prefix/contract" "$work/lightdd.plan" "$work/mixed.pcm"
    # Only the same kernels give the same bits.
    tolerance=$([[ $cpu == x86_64 ]] && echo 1e-7 || echo 1e-2)
    for case in "${cases[@]}"; do
        on $cpu "$prefix/dump" "$work/${case%:*}.plan" <"$work/${case#*:}.pcm" >"$work/dump.jsonl"
        "$PYTHON" bindings/c/tests/compare.py "$work/dump.jsonl" "$work/${case%:*}.jsonl" "$tolerance"
    done

    heading "$cpu: the examples agree"
    CC=$cpu-linux-gnu-gcc cmake -S bindings/c/examples -B "$prefix/examples" -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_C_FLAGS="${flags[*]}" >/dev/null
    cmake --build "$prefix/examples" >/dev/null
    cross cargo install --quiet --locked --path engine/examples/embedded --target $cpu-unknown-linux-gnu \
        --root "$prefix"
    on $cpu "$prefix/examples/stream" "$work/lightdd.plan" <"$work/mixed.pcm" | tee "$work/stream.txt"
    on $cpu "$prefix/bin/corehum-embedded-example" <"$work/mixed.pcm" | diff "$work/stream.txt" -
    grep -q '^8.00 s: discharge' "$work/stream.txt"
    on $cpu "$prefix/examples/window" "$work/lightdd.plan" <"$work/mixed.f32" |
        grep -Fx "$(sed -n '1s/.*: \(.*\) (\(.*\))/\1: \2/p' "$work/stream.txt")"
done

prefix=$work/x86_64
memcheck() { valgrind --leak-check=full --show-leak-kinds=all --error-exitcode=1 --log-file="$work/valgrind.log" "$@"; }

heading "the header serves C++"
g++ -x c++ -std=c++11 "${flags[@]}" -I"$prefix/include" -fsyntax-only bindings/c/tests/contract.c

heading "Valgrind finds no error or leak"
{
    memcheck "$prefix/examples/window" "$work/lightdd.plan" <"$work/mixed.f32" &&
        memcheck "$prefix/dump" "$work/baseline.plan" <"$work/mixed.pcm" &&
        memcheck --show-leak-kinds=definite,possible "$prefix/contract" "$work/lightdd.plan" "$work/mixed.pcm"
} >/dev/null || fail "$(cat "$work/valgrind.log")"

heading "1,000 windows allocate no more than 1"
for windows in 1 1000; do
    sox "$work/clips.wav" -t s16 "$work/short.pcm" repeat 3 trim 0 $((windows * 1280))s
    memcheck "$prefix/examples/stream" "$work/cwt-cnn.plan" <"$work/short.pcm" >"$work/stream.txt" ||
        fail "$(cat "$work/valgrind.log")"
    (($(wc -l <"$work/stream.txt") == windows)) || fail "a window is missing"
    grep -o 'total heap usage.*' "$work/valgrind.log" | tee "$work/heap-$windows"
done
diff "$work/heap-1" "$work/heap-1000"

heading "a window costs within 2% in C and in Rust"
# The instructions for ten windows, less those for starting and stopping.
instructions() {
    for input in "$work/mixed.pcm" /dev/null; do
        valgrind --tool=callgrind --callgrind-out-file=/dev/null "$@" <"$input" 2>&1 | sed -n 's/.*Collected : //p'
    done | { read -r busy && read -r idle && echo $((busy - idle)); }
}
c=$(instructions "$prefix/examples/stream" "$work/lightdd.plan")
rust=$(instructions "$prefix/bin/corehum-embedded-example")
echo "C: $c instructions, Rust: $rust"
((rust > 0 && c * 100 <= rust * 102)) || fail "C costs more"
