#!/usr/bin/env bash
# The hum baseline on simulated yards under real outdoor sound: the figures of docs/accuracy.md.
set -euo pipefail
. .ci/lib.sh
[ -x ../shared/tools/yard ] || skip "no outdoor recordings"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Stands in for the command, and has each baseline learn loud weather and voices too.
cat >"$scratch/blinded" <<'SCRIPT'
#!/usr/bin/env bash
[ "$1" = baseline ] || exec "$COREHUM" "$@"
exec "$COREHUM" "$@" "$WEATHER"
SCRIPT
chmod +x "$scratch/blinded"
export WEATHER=$PWD/../shared/data/outdoors

yard() {
    "$PYTHON" ../shared/tools/yard "$@" --milder 3 | awk -F '\t' '
        { print; count[$1 ~ /alarms$/] += $2 }
        END { exit !(count[1] <= 1 && count[0] >= 46) }' || fail "more than 1 false alarm, or fewer than 46 faults caught"
}

step yard "$COREHUM"
step yard "$scratch/blinded" --seeds 4 5 6 7 --discharges ../shared/data/electrical-faults/tracking
