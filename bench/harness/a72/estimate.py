#!/usr/bin/env python3
"""Models the cost of one iteration of an aarch64 program on a 1.5 GHz Cortex-A72.

The program runs under QEMU with FEW and MANY iterations, and the difference is priced. Each basic block costs the
largest of llvm-mca's issue bound, 6 cycles for each L1 miss (an assumed L2 bandwidth) and 20 cycles for each L2 miss
(4.8 GB/s). Prefetching is taken as perfect, and dependency stalls and branch misses as free, so a real board is slower.
One thread only. Needs qemu-user 7.2, gcc and llvm-19.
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

CYCLES_PER_MS = 1.5e6
L1_MISS_CYCLES = 6
L2_MISS_CYCLES = 20
HEX_DIGITS_PER_INSTRUCTION = 8
TOOLS = ("gcc", "qemu-aarch64", "llvm-mc-19", "llvm-mca-19", "llvm-cxxfilt-19")
SYSTEM_ROOT = Path(os.environ.get("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu"))


@dataclass
class Block:
    """A basic block. Its counts are for one iteration."""

    runs: float = 0
    l1_misses: float = 0
    l2_misses: float = 0
    symbol: str = ""
    listing: list[str] = field(default_factory=list)
    cycles_to_issue: float = 0

    def bounds(self) -> dict[str, float]:
        """The milliseconds that each resource needs for this block."""
        return {
            "issue": self.runs * self.cycles_to_issue / CYCLES_PER_MS,
            "L1 misses": self.l1_misses * L1_MISS_CYCLES / CYCLES_PER_MS,
            "L2 misses": self.l2_misses * L2_MISS_CYCLES / CYCLES_PER_MS,
        }

    def milliseconds(self) -> float:
        return max(self.bounds().values())


def estimate(
    command: Sequence[str | Path],
    few: int,
    many: int,
    system_root: Path = SYSTEM_ROOT,
    environment: Mapping[str, str] | None = None,
) -> list[Block]:
    """The priced blocks of one iteration of `command`, in which `{n}` stands for the iteration count."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        raise SystemExit(f"the model needs {', '.join(missing)}, from the packages gcc, qemu-user and llvm-19")
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    symbols: dict[str, tuple[int, str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        plugin, log = Path(folder, "blocks.so"), Path(folder, "log")
        _output(["gcc", "-O2", "-shared", "-fPIC", Path(__file__).resolve().with_name("blocks.c"), "-o", plugin])
        qemu = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", str(system_root), "-plugin", f"{plugin},out={log}"]
        for iterations, sign in ((few, -1), (many, 1)):
            arguments = [str(argument).replace("{n}", str(iterations)) for argument in command]
            subprocess.run(qemu + arguments, check=True, stdout=subprocess.DEVNULL, env=environment)
            for line in log.read_text().splitlines():
                *numbers, code, symbol = line.split(maxsplit=4)
                for index, number in enumerate(numbers):
                    counts[code][index] += sign * int(number)
                # The same code can stand in several functions: name the one that ran it most.
                symbols[code] = max(symbols.get(code, (0, "")), (int(numbers[0]), symbol))
    extra = many - few
    blocks = {
        code: Block(runs / extra, l1 / extra, l2 / extra, symbols[code][1])
        for code, (runs, l1, l2) in counts.items()
        if runs > 0
    }
    _price(blocks)
    return list(blocks.values())


def totals(blocks: Sequence[Block]) -> dict[str, float]:
    """`modelled_ms` is the estimate, and `issue_ms` what it would be if memory were free."""
    return {
        "instructions": round(sum(block.runs * len(block.listing) for block in blocks)),
        "l1_misses": round(sum(block.l1_misses for block in blocks)),
        "l2_misses": round(sum(block.l2_misses for block in blocks)),
        "issue_ms": round(sum(block.bounds()["issue"] for block in blocks), 3),
        "modelled_ms": round(sum(block.milliseconds() for block in blocks), 3),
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
            f"{block.runs:.0f} runs of {block.cycles_to_issue:g} cycles and {len(block.listing)} instructions: "
            + ", ".join(f"{times} {mnemonic}" for mnemonic, times in mix),
            *block.listing,
        ]
    return _output(["llvm-cxxfilt-19"], "\n".join(lines))


def _price(blocks: Mapping[str, Block]) -> None:
    target = "-mcpu=cortex-a72"
    machine_code = re.sub("(..)", r"0x\1 ", "".join(blocks))
    listing = _output(["llvm-mc-19", target, "-triple=aarch64", "--disassemble"], machine_code)
    lines = [line for line in listing.splitlines() if line.strip() != ".text"]
    if len(lines) != sum(map(len, blocks)) // HEX_DIGITS_PER_INSTRUCTION:
        raise RuntimeError("an instruction did not disassemble")
    remaining = iter(lines)
    for code, block in blocks.items():
        block.listing = [next(remaining) for _ in range(len(code) // HEX_DIGITS_PER_INSTRUCTION)]
    regions = "".join("\n".join(["# LLVM-MCA-BEGIN", *block.listing, "# LLVM-MCA-END\n"]) for block in blocks.values())
    summary = _output(
        ["llvm-mca-19", target, "-mtriple=aarch64", "-iterations=1", "-all-views=false", "-summary-view"], regions
    )
    for block, cycles in zip(blocks.values(), re.findall(r"Block RThroughput: (\S+)", summary), strict=True):
        block.cycles_to_issue = float(cycles)


def _output(command: Sequence[str | Path], text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--blocks", type=int, default=0, metavar="N", help="list the N costliest blocks on stderr")
    parser.add_argument("few", type=int, metavar="FEW")
    parser.add_argument("many", type=int, metavar="MANY")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM ...", help="{n} is the iteration count")
    arguments = parser.parse_args()
    if arguments.many <= arguments.few or not any("{n}" in word for word in arguments.command):
        parser.error("MANY must be more than FEW, and the program needs {n} in one of its arguments")
    blocks = estimate(arguments.command, arguments.few, arguments.many)
    if arguments.blocks:
        print(costliest(blocks, arguments.blocks), file=sys.stderr)
    print(json.dumps(totals(blocks)))


if __name__ == "__main__":
    main()
