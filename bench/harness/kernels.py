"""Runs the Criterion benchmarks, and keeps their figures for the page."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import builds, results
from harness.paths import ROOT


def measure(busy: bool) -> None:
    """Each figure is nanoseconds and multiply-adds, in the order in which they ran."""
    figures = {}
    with tempfile.TemporaryDirectory() as home:
        bench = [*builds.CRITERION, "--", "--quiet"]
        subprocess.run(bench, cwd=ROOT, env=os.environ | {"CRITERION_HOME": home}, check=True)
        for path in sorted(Path(home).glob("**/new/benchmark.json"), key=os.path.getmtime):
            benchmark = json.loads(path.read_text())
            sample = json.loads(path.with_name("sample.json").read_text())
            # Not the median: a disturbed peak would inflate every share.
            fastest = min(time / runs for time, runs in zip(sample["times"], sample["iters"], strict=True))
            figures[benchmark["full_id"]] = fastest, (benchmark["throughput"] or {}).get("Elements")
    results.save("kernels", {"figures": figures, "busy": busy})
