"""The cost model on loops whose price can be worked out by hand."""

import subprocess

import pytest

from harness.cost_model.estimate import CPUS, costliest, difference, price, totals, trace

A72, PI5 = CPUS["a72"], CPUS["pi5"]
PROGRAM = r"""
#include <stdlib.h>
#include <unistd.h>
static volatile char memory[BYTES] __attribute__((aligned(64)));
static void work(void) {
    for (long i = 0; i < BYTES; i += 64) memory[i];
    for (int i = 0; i < ROUNDS; i++) asm volatile(".rept 100\n" INSTRUCTION "\n.endr" ::: "v0");
}
int main(int argc, char **argv) {
    for (int run = 0; run < atoi(argv[1]); run++) {
        work(); /* Outside the marks, so it only warms the caches. */
        getppid();
        work();
        getppid();
    }
    getppid(); /* A run that never ends does not count. */
}
"""


def priced(folder, cpu, size=64, rounds=0, instruction="fmla v0.4s, v1.4s, v2.4s"):
    program, settings = folder / "program", [f"-DBYTES={size}", f"-DROUNDS={rounds}", f'-DINSTRUCTION="{instruction}"']
    gcc = ["aarch64-linux-gnu-gcc", "-O1", *settings, "-x", "c", "-", "-o", program]
    subprocess.run(gcc, input=PROGRAM, text=True, check=True)
    runs, status = trace([program, "2"], cpu)
    assert (len(runs), status) == (2, 0)
    return price(runs, cpu)


@pytest.mark.parametrize(
    ("cpu", "size", "rounds", "cycles", "instruction"),
    [
        pytest.param(A72, 64, 3000, 3000 * 100, "fmla", id="a cycle for each multiply-add"),
        pytest.param(A72, 1 << 19, 0, (1 << 13) * 6, "ldrb", id="6 cycles for each line from L2"),
        pytest.param(A72, 1 << 22, 0, (1 << 16) * 20, "ldrb", id="20 cycles for each line from memory"),
        pytest.param(PI5, 64, 3000, 3000 * 50, "fmla", id="a Pi 5 does two multiply-adds in a cycle"),
        pytest.param(PI5, 3 << 19, 0, (3 << 13) * 3, "ldrb", id="a Pi 5's L2 holds 1.5 MiB"),
    ],
)
def test_price(tmp_path, cpu, size, rounds, cycles, instruction):
    blocks = priced(tmp_path, cpu, size, rounds)
    assert totals(blocks)["modelled_ms"] == pytest.approx(cycles / cpu.cycles_per_ms, rel=0.02)
    assert instruction in costliest(blocks, 1)


def test_only_dependent_instructions_stall(tmp_path):
    def slowing(instruction):
        cost = totals(priced(tmp_path, A72, rounds=3000, instruction=instruction))
        return cost["with_stalls_ms"] / cost["modelled_ms"]

    assert slowing("fadd v0.4s, v1.4s, v2.4s") == pytest.approx(1, rel=0.05)
    # LLVM's tables give an addition 5 cycles.
    assert slowing("fadd v0.4s, v0.4s, v2.4s") == pytest.approx(5, rel=0.05)


def test_a_difference_ignores_the_marks_and_cancels_the_start(tmp_path):
    marked = totals(priced(tmp_path, A72, rounds=3000))["modelled_ms"]
    blocks = difference([tmp_path / "program", "{n}"], 1, 4, A72)
    assert totals(blocks)["modelled_ms"] == pytest.approx(2 * marked, rel=0.01)


def test_a_missing_tool_is_named_before_the_slow_part(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="llvm-mca-19"):
        trace(["program"], A72)
