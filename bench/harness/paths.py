"""Where the harness keeps things."""

import os
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parent
# What depends on this checkout's code: builds, plans and results.
OUTPUT = ROOT / "target/bench"
# What does not, so that checkouts can share it: environments, converted models and the peers' modelled costs.
CACHE = Path(os.environ.get("COREHUM_BENCH_CACHE", OUTPUT / "cache")).resolve()
