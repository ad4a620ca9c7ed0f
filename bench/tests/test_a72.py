"""The cost model on loops whose price can be worked out by hand."""

import subprocess

import pytest

from harness.a72.estimate import CYCLES_PER_MS, costliest, estimate, totals

PROGRAM = r"""
#include <stdlib.h>
static volatile char memory[BYTES] __attribute__((aligned(64)));
int main(int argc, char **argv) {
    for (int n = atoi(argv[1]); n--;) {
        for (long i = 0; i < BYTES; i += 64) memory[i];
        for (int i = 0; i < ROUNDS; i++) asm volatile(".rept 100\n fmla v0.4s, v1.4s, v2.4s\n .endr" ::: "v0");
    }
}
"""


@pytest.mark.parametrize(
    ("size", "rounds", "cycles", "instruction"),
    [
        pytest.param(64, 3000, 3000 * 100, "fmla", id="a cycle for each multiply-add"),
        pytest.param(1 << 19, 0, (1 << 13) * 6, "ldrb", id="6 cycles for each line from L2"),
        pytest.param(1 << 22, 0, (1 << 16) * 20, "ldrb", id="20 cycles for each line from memory"),
    ],
)
def test_price(tmp_path, size, rounds, cycles, instruction):
    program = tmp_path / "program"
    gcc = ["aarch64-linux-gnu-gcc", "-O1", f"-DBYTES={size}", f"-DROUNDS={rounds}", "-x", "c", "-", "-o", program]
    subprocess.run(gcc, input=PROGRAM, text=True, check=True)
    blocks = estimate([program, "{n}"], 2, 4)
    assert totals(blocks)["modelled_ms"] == pytest.approx(cycles / CYCLES_PER_MS, rel=0.02)
    assert instruction in costliest(blocks, 1)


def test_a_missing_tool_is_named_before_the_slow_part(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="llvm-mca-19"):
        estimate(["program", "{n}"], 2, 4)
