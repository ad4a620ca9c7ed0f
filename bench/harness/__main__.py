"""Times corehum beside its peers. docs/performance.md describes the method and what each command needs."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import builds
from harness.cases import CASES, Case, Sources
from harness.contender import STAGES
from harness.paths import ROOT

WEIGHTS = ROOT / "weights"
ARCHITECTURES = ("lightdd", "cwt-cnn")
COMMANDS = {
    "peers": "time corehum and the peers in turns on this machine",
    "a72": "model corehum and the peers on a Cortex-A72 (default: the reference cases)",
    "process": "time the start of a process and an hour of WAV, with their memory",
    "kernels": "run the Criterion benchmarks",
    "page": "write the latest figures into docs/performance.md",
    "all": "all of the above",
    "build": "only build what `all` needs",
    "models": "write each case's self-describing model file, and print its path",
}
# Which commands need each build.
BUILDS = {
    builds.package: ("peers", "a72", "process", "models"),
    builds.command: ("process",),
    builds.aarch64_command: ("a72",),
    builds.criterion: ("kernels",),
}


def parser() -> argparse.ArgumentParser:
    def listing(heading: str, entries: dict[str, str]) -> str:
        return f"{heading}:\n" + "".join(f"  {name:18}{text}\n" for name, text in entries.items())

    titles = {case.name: f"{case.group:11}{case.title}" for case in CASES.values()}
    epilog = listing("commands", COMMANDS) + "\n" + listing("cases and their groups", titles)
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a case or a group (default: all)")
    parser.add_argument("--stage", choices=STAGES, help="this stage alone")
    parser.add_argument("--only", default="", metavar="NAME", help="the engines whose names hold NAME")
    parser.add_argument("--busy", action="store_true", help="other programs are running: `peers` counts CPU time")
    parser.add_argument("--no-build", action="store_true", help="use the last builds, even if the code has changed")
    parser.add_argument("--blocks", type=int, default=0, metavar="N", help="a72: list corehum's N costliest blocks")
    for name in ARCHITECTURES:
        default = WEIGHTS / f"{name}-bldc.safetensors"
        parser.add_argument(f"--{name}", dest=name, type=Path, default=default, metavar="FILE", help="other weights")
    parser.add_argument(
        "--recordings", type=Path, default=WEIGHTS / "clips", metavar="FOLDER", help="other WAV or FLAC files"
    )
    return parser


def select(names: Sequence[str]) -> list[Case]:
    return [case for case in CASES.values() if not names or case.name in names or case.group in names]


def main() -> None:
    commands = parser()
    options = commands.parse_intermixed_args()
    for name in options.cases:
        if not select([name]):
            commands.error(f"no case or group is called `{name}`: --help lists them")
    recordings = sorted(path for path in options.recordings.rglob("*") if path.suffix.lower() in (".wav", ".flac"))
    if not recordings:
        commands.error(f"{options.recordings} holds no WAV or FLAC file")
    weights = {name: getattr(options, name) for name in ARCHITECTURES}
    for path in weights.values():
        if not path.is_file():
            commands.error(f"{path} is not a file")
    sources = Sources(weights, recordings)

    for build, users in BUILDS.items():
        if options.command in (*users, "all", "build") and not options.no_build:
            build()
    sys.path.insert(0, str(builds.PACKAGE))

    # Each command imports its own modules, so that timing one case starts quickly.
    if options.command == "models":
        from harness.cases import model_file

        for case in select(options.cases):
            print(model_file.write(case, sources), flush=True)
    if options.command in ("peers", "all"):
        from harness import compare

        compare.compare(select(options.cases), sources, options.stage, options.only, options.busy)
    if options.command in ("a72", "all"):
        from harness.a72 import compare as a72

        a72.compare(select(options.cases or ["reference"]), sources, options.stage, options.only, options.blocks)
    if options.command in ("process", "all"):
        from harness import process

        process.measure(sources, options.busy)
    if options.command in ("kernels", "all"):
        from harness import kernels

        kernels.measure(options.busy)
    if options.command in ("page", "all"):
        from harness import page

        page.write()


if __name__ == "__main__":
    main()
