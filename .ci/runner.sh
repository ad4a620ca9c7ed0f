# Shared by .ci/run and .ci/long, which source it after lib.sh: jobs that run side by side, and the last line.

export CARGO_INCREMENTAL=0
logs=$PWD/target/ci-logs
rm -rf "$logs" && mkdir -p "$logs"

# job NAME COMMAND...: runs a command, then prints its output in one piece. A failure is noted, and stops no other job.
job() {
    local name=$1 started=$SECONDS outcome=passed
    # As a process of its own, since `set -e` does not act inside a condition.
    "${@:2}" >"$logs/$name.log" 2>&1 </dev/null &
    wait $! || { outcome=FAILED && echo "$name" >>"$logs/failed"; }
    if [[ $outcome == passed ]] && grep -q '^skipped:' "$logs/$name.log"; then
        outcome=skipped && echo "$name" >>"$logs/skipped"
    fi
    {
        flock 9
        printf '\n==== %s: %s in %d s\n' "$name" $outcome $((SECONDS - started))
        cat "$logs/$name.log"
    } 9>"$logs/print.lock"
}

# checks SCRIPT...: runs each script as a job, two at a time.
checks() (
    for check in "$@"; do
        while (($(jobs -pr | wc -l) >= 2)); do wait -n; done
        job "$(basename "$check" .sh)" bash "$check" &
    done
    wait
)

need_rust() {
    need_packages qemu-user g++ gcc-aarch64-linux-gnu libc6-dev-arm64-cross libasound2-dev pkg-config
    need_environment rust-cross rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0
    cargo fetch --locked
}

need_python() {
    need_environment python python=3.11 pytorch-cpu=2.13.0 pip
    need_python_packages -r .ci/requirements.txt -r bindings/python/requirements-test.txt
}

# Waits for every job, and says how they went.
conclude() {
    wait
    local failed skipped
    touch "$logs"/{failed,skipped}
    mapfile -t failed <"$logs/failed"
    mapfile -t skipped <"$logs/skipped"
    printf '\nDone in %d s: %d failed%s, %d skipped%s.\n' $SECONDS \
        ${#failed[@]} "${failed[*]:+ (${failed[*]})}" ${#skipped[@]} "${skipped[*]:+ (${skipped[*]})}"
    ((${#failed[@]} == 0))
}
