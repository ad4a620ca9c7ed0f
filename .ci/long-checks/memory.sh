#!/usr/bin/env bash
# `corehum run` diagnoses one window in less than 16 MB of resident memory, with each reference model.
set -euo pipefail
. .ci/lib.sh
. .ci/packaging-lib.sh
need_packages sox time

for case in lightdd:4 cwt-cnn:0.16; do
    model=${case%:*}
    "$COREHUM" compile "weights/$model-bldc.safetensors" -o "$work/model.plan" >/dev/null
    sox -R -n -r 16000 -b 16 -c 1 "$work/window.wav" synth "${case#*:}" whitenoise gain -20
    /usr/bin/time -f %M -o "$work/kibibytes" "$COREHUM" run "$work/model.plan" "$work/window.wav" --json >"$work/lines"
    (($(wc -l <"$work/lines") == 1)) || fail "that was not one window"
    bytes=$(($(<"$work/kibibytes") * 1024))
    echo "$model: $bytes bytes"
    ((bytes < 16000000)) || fail "the limit is 16 MB"
done
