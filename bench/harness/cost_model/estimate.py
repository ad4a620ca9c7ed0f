#!/usr/bin/env python3
"""Models the cost of one run of an aarch64 program on a Raspberry Pi 4 or 5.

The program runs under QEMU, and marks the start and the end of each run by calling getppid. Each basic block between
the marks costs the largest of llvm-mca's issue bound and the price of its misses in simulated L1 and L2 caches.
Prefetching is taken as perfect and branch misses as free, so a real board is slower. `with_stalls_ms` also waits for
the dependencies between instructions. One thread only. Needs qemu-user 7.2, gcc and llvm-19.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

HEX_DIGITS_PER_INSTRUCTION = 8
TOOLS = ("gcc", "qemu-aarch64", "llvm-mc-19", "llvm-mca-19", "llvm-cxxfilt-19")
SYSTEM_ROOT = Path(os.environ.get("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu"))
# Stalls are simulated for the blocks that take more than this share of the cycles to issue.
HOT_SHARE = 1 / 2000
# A hot block is repeated this often, and the difference leaves out the filling of the pipeline.
FEW_REPEATS, MANY_REPEATS = 10, 30
# System and atomic instructions, which are rare.
MISSING_FROM_N1_TABLES = r"\s*(msr|mrs|svc|hint|bti|paci|auti|dmb|isb|dc|ld[a-z]*al|cas|swp|ldadd|ldset|ldclr)"


@dataclass(frozen=True)
class Cpu:
    # As QEMU knows it.
    name: str
    llvm_tables: str
    cycles_per_ms: float
    # The caches have lines of 64 bytes. L1 has 256 sets, and L2 has 16 ways.
    l1_ways: int
    l2_sets: int
    l1_miss_cycles: int
    l2_miss_cycles: int
    # Instructions that are priced as a `nop`.
    unpriced: str | None = None


CPUS = {
    "a72": Cpu("cortex-a72", "cortex-a72", 1.5e6, 2, 1024, 6, 20),
    "pi5": Cpu("cortex-a76", "neoverse-n1", 2.4e6, 4, 2048, 3, 14, MISSING_FROM_N1_TABLES),
}


@dataclass
class Block:
    """A basic block. Its counts are for one run of the program."""

    cpu: Cpu
    runs: float = 0
    l1_misses: float = 0
    l2_misses: float = 0
    symbol: str = ""
    listing: list[str] = field(default_factory=list)
    cycles_to_issue: float = 0
    cycles_with_stalls: float = 0

    def bounds(self) -> dict[str, float]:
        """The milliseconds that each resource needs for this block."""
        return {
            "issue": self.runs * self.cycles_to_issue / self.cpu.cycles_per_ms,
            "L1 misses": self.l1_misses * self.cpu.l1_miss_cycles / self.cpu.cycles_per_ms,
            "L2 misses": self.l2_misses * self.cpu.l2_miss_cycles / self.cpu.cycles_per_ms,
        }

    def milliseconds(self) -> float:
        return max(self.bounds().values())

    def milliseconds_with_stalls(self) -> float:
        return max(self.milliseconds(), self.runs * self.cycles_with_stalls / self.cpu.cycles_per_ms)


def trace(
    command: Sequence[str | Path],
    cpu: Cpu,
    system_root: Path = SYSTEM_ROOT,
    environment: Mapping[str, str] | None = None,
    whole: bool = False,
) -> tuple[list[str], int]:
    """The plugin's log of each run that `command` marked and finished, or of the `whole`, and its exit status."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        raise SystemExit(f"the model needs {', '.join(missing)}, from the packages gcc, qemu-user and llvm-19")
    with tempfile.TemporaryDirectory() as folder:
        source, plugin, log = Path(__file__).resolve().with_name("blocks.c"), Path(folder, "so"), Path(folder, "log")
        settings = [f"-DL1_WAYS={cpu.l1_ways}", f"-DL2_SETS={cpu.l2_sets}", f"-DWHOLE={int(whole)}"]
        _output(["gcc", "-O2", "-shared", "-fPIC", *settings, source, "-o", plugin])
        qemu = ["qemu-aarch64", "-cpu", cpu.name, "-L", str(system_root), "-plugin", f"{plugin},out={log}"]
        done = subprocess.run([*qemu, *command], check=False, stdout=subprocess.DEVNULL, env=environment)
        return log.read_text().split("\n\n")[:-1], done.returncode


def price(runs: Sequence[str], cpu: Cpu) -> list[Block]:
    """The priced blocks of the average of these runs."""
    return _weighted([(run, 1 / len(runs)) for run in runs], cpu)


def difference(command: Sequence[str | Path], few: int, many: int, cpu: Cpu) -> list[Block]:
    """The priced blocks of one iteration of a program that marks nothing. `{n}` stands for its iteration count."""
    runs = []
    for count, sign in (few, -1), (many, 1):
        logs, status = trace([str(word).replace("{n}", str(count)) for word in command], cpu, whole=True)
        if status:
            raise SystemExit(f"the program ended with status {status}")
        runs.append((logs[0], sign / (many - few)))
    return _weighted(runs, cpu)


def _weighted(runs: Sequence[tuple[str, float]], cpu: Cpu) -> list[Block]:
    blocks: dict[str, Block] = defaultdict(lambda: Block(cpu))
    # The same code can stand in several functions: the one that ran it most comes last, and names it.
    lines = ((line.split(maxsplit=4), weight) for run, weight in runs for line in run.splitlines())
    for (count, l1_misses, l2_misses, code, symbol), weight in sorted(lines, key=lambda line: int(line[0][0])):
        block = blocks[code]
        block.runs += int(count) * weight
        block.l1_misses += int(l1_misses) * weight
        block.l2_misses += int(l2_misses) * weight
        block.symbol = symbol
    # Counts that cancel can leave a rounding error.
    blocks = {code: block for code, block in blocks.items() if block.runs > 1e-6}
    _disassemble(blocks, cpu)
    priced = list(blocks.values())
    for block, cycles in zip(priced, _simulate(priced, cpu, 1, "Block RThroughput"), strict=True):
        block.cycles_to_issue = block.cycles_with_stalls = cycles
    _add_stalls(priced, cpu)
    return priced


def totals(blocks: Sequence[Block]) -> dict[str, float]:
    """`modelled_ms` is the estimate, and `issue_ms` what it would be if memory were free."""
    return {
        "instructions": round(sum(block.runs * len(block.listing) for block in blocks)),
        "l1_misses": round(sum(block.l1_misses for block in blocks)),
        "l2_misses": round(sum(block.l2_misses for block in blocks)),
        "issue_ms": round(sum(block.bounds()["issue"] for block in blocks), 4),
        "modelled_ms": round(sum(block.milliseconds() for block in blocks), 4),
        "with_stalls_ms": round(sum(block.milliseconds_with_stalls() for block in blocks), 4),
    }


def costliest(blocks: Sequence[Block], count: int) -> str:
    """The `count` costliest functions, then the `count` costliest blocks with their disassembly."""
    total = sum(block.milliseconds() for block in blocks)
    functions: dict[str, float] = defaultdict(float)
    for block in blocks:
        functions[block.symbol] += block.milliseconds()
    lines = [
        f"{functions[symbol]:8.4f} ms {functions[symbol] / total:6.1%}  {symbol}"
        for symbol in sorted(functions, key=lambda symbol: -functions[symbol])[:count]
    ]
    for block in sorted(blocks, key=Block.milliseconds, reverse=True)[:count]:
        bounds = ", ".join(f"{resource} {time:.4f}" for resource, time in block.bounds().items())
        mix = Counter(line.split()[0] for line in block.listing).most_common(6)
        lines += [
            f"\n{block.milliseconds():.4f} ms {block.milliseconds() / total:.1%} ({bounds}) in {block.symbol}",
            f"{block.runs:.0f} runs of {block.cycles_to_issue:g} cycles ({block.cycles_with_stalls:g} with stalls) "
            f"and {len(block.listing)} instructions: " + ", ".join(f"{times} {mnemonic}" for mnemonic, times in mix),
            *block.listing,
        ]
    return _output(["llvm-cxxfilt-19"], "\n".join(lines))


def _disassemble(blocks: Mapping[str, Block], cpu: Cpu) -> None:
    machine_code = re.sub("(..)", r"0x\1 ", "".join(blocks))
    listing = _output(["llvm-mc-19", f"-mcpu={cpu.llvm_tables}", "-triple=aarch64", "--disassemble"], machine_code)
    lines = [line for line in listing.splitlines() if line.strip() != ".text"]
    if len(lines) != sum(map(len, blocks)) // HEX_DIGITS_PER_INSTRUCTION:
        raise RuntimeError("an instruction did not disassemble")
    remaining = ("nop" if cpu.unpriced and re.match(cpu.unpriced, line) else line for line in lines)
    for code, block in blocks.items():
        block.listing = [next(remaining) for _ in range(len(code) // HEX_DIGITS_PER_INSTRUCTION)]


def _add_stalls(blocks: Sequence[Block], cpu: Cpu) -> None:
    """Repeats each hot block back to back. That is right for a loop, and too slow for code that overlaps the next."""
    least = HOT_SHARE * sum(block.bounds()["issue"] for block in blocks)
    # llvm-mca takes any call to last 100 cycles.
    hot = [each for each in blocks if each.bounds()["issue"] > least and not each.listing[-1].strip().startswith("bl")]
    few, many = (_simulate(hot, cpu, repeats, "Total Cycles") for repeats in (FEW_REPEATS, MANY_REPEATS))
    for block, short, long in zip(hot, few, many, strict=True):
        block.cycles_with_stalls = max(block.cycles_to_issue, (long - short) / (MANY_REPEATS - FEW_REPEATS))


def _simulate(blocks: Sequence[Block], cpu: Cpu, repeats: int, figure: str) -> list[float]:
    """One of llvm-mca's figures for each block."""
    regions = "".join("\n".join(["# LLVM-MCA-BEGIN", *block.listing, "# LLVM-MCA-END\n"]) for block in blocks)
    target = [f"-mcpu={cpu.llvm_tables}", "-mtriple=aarch64", "-skip-unsupported-instructions=any"]
    summary = _output(["llvm-mca-19", *target, f"-iterations={repeats}", "-all-views=false", "-summary-view"], regions)
    return [float(value) for value in re.findall(rf"{figure}:\s+(\S+)", summary)]


def _output(command: Sequence[str | Path], text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", choices=CPUS, default="a72")
    parser.add_argument("--blocks", type=int, default=0, metavar="N", help="list the N costliest blocks on stderr")
    unmarked = "for a program without marks: run it with each count in place of {n}, and price one of the extra"
    parser.add_argument("--difference", type=int, nargs=2, metavar=("FEW", "MANY"), help=unmarked)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM ...")
    arguments = parser.parse_args()
    cpu = CPUS[arguments.cpu]
    if arguments.difference:
        few, many = arguments.difference
        if many <= few or not any("{n}" in word for word in arguments.command):
            parser.error("MANY must be more than FEW, and the program needs {n} in one of its arguments")
        blocks = difference(arguments.command, few, many, cpu)
    else:
        runs, status = trace(arguments.command, cpu)
        if status or not runs:
            parser.error(f"the program marked {len(runs)} runs, and ended with status {status}")
        # If there are several, the first only fills the caches.
        blocks = price(runs[1:] or runs, cpu)
    if arguments.blocks:
        print(costliest(blocks, arguments.blocks), file=sys.stderr)
    print(json.dumps(totals(blocks)))


if __name__ == "__main__":
    main()
