"""Checks the lines from dump.c against those from `corehum run --json`. Usage: compare.py DUMP RUN TOLERANCE"""

import json
import math
import sys
from pathlib import Path
from typing import Any


def agree(found: Any, expected: Any, tolerance: float) -> bool:
    """Whether every value in `found` is in `expected`, where an empty value may be left out."""
    if isinstance(found, dict):
        return all(agree(value, (expected or {}).get(key), tolerance) for key, value in found.items())
    if isinstance(found, list):
        expected = expected or []
        return len(found) == len(expected) and all(agree(a, b, tolerance) for a, b in zip(found, expected, strict=True))
    if isinstance(found, int | float) and isinstance(expected, int | float):
        return math.isclose(found, expected, rel_tol=tolerance, abs_tol=tolerance)
    return bool(found == expected)


def main() -> None:
    dump, run = ([json.loads(line) for line in Path(name).read_text().splitlines()] for name in sys.argv[1:3])
    if not dump or len(dump) != len(run):
        sys.exit(f"C gave {len(dump)} windows, and the command {len(run)}")
    for found, expected in zip(dump, run, strict=True):
        if not agree(found, expected, float(sys.argv[3])):
            sys.exit(f"C gave {found}\nand the command {expected}")


if __name__ == "__main__":
    main()
