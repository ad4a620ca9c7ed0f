"""Times corehum beside its peers. docs/benchmark-method.md describes the method and what each command needs."""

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
    "a72": "model them on a Raspberry Pi 4's Cortex-A72 (default: the reference, mobile and field cases)",
    "pi5": "model them on a Raspberry Pi 5 (default: the reference cases)",
    "process": "time the start of a process and an hour of WAV, with their memory",
    "page": "write the latest figures into docs/performance.md",
    "all": "all of the above",
    "build": "only build what `all` needs",
    "prepare": "only convert each case for the peers, and compile corehum's plans",
}
MODELLED_BY_DEFAULT = {"a72": ["reference", "mobile", "field"], "pi5": ["reference"]}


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
    only = "the engines whose name, precision and settings hold these words, as in 'ncnn int8'; may be repeated"
    parser.add_argument("--only", action="append", default=[], metavar="WORDS", help=only)
    parser.add_argument("--avx2", action="store_true", help="peers: hide AVX-512 and VNNI from every engine")
    parser.add_argument("--busy", action="store_true", help="for a busy machine: `peers` takes the least CPU time")
    parser.add_argument("--no-build", action="store_true", help="use the last builds, even if the code has changed")
    for name, what in ("wheel", "Python package"), ("corehum", "command"), ("aarch64-corehum", "aarch64 command"):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"a release build of the {what}")
    parser.add_argument(
        "--blocks", type=int, default=0, metavar="N", help="a72, pi5: list corehum's N costliest blocks"
    )
    for name in ARCHITECTURES:
        default = WEIGHTS / f"{name}-simulated.safetensors"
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
    for path in filter(None, [*weights.values(), options.wheel, options.corehum, options.aarch64_corehum]):
        if not path.is_file():
            commands.error(f"{path} is not a file")
    sources = Sources(weights, recordings)

    build(options)
    sys.path.insert(0, str(builds.PACKAGE))

    # Each command imports its own modules, so that timing one case starts quickly.
    if options.command == "prepare":
        from harness import product

        for case in select(options.cases):
            precisions = {own.precision for stage in case.stages for own in product.contenders(case, stage, sources)}
            print(*(product.compiled(case, each, sources) for each in sorted(precisions)), sep="\n", flush=True)
    if options.command in ("peers", "all"):
        from harness import compare

        compare.compare(select(options.cases), sources, options.stage, options.only, options.busy, options.avx2)
    for cpu, default in MODELLED_BY_DEFAULT.items():
        if options.command in (cpu, "all"):
            from harness.cost_model import compare as modelled

            cases, command = select(options.cases or default), options.aarch64_corehum or builds.AARCH64_COMMAND
            modelled.compare(cases, sources, command, cpu, options.stage, options.only, options.blocks)
    if options.command in ("process", "all"):
        from harness import process

        process.measure(sources, options.corehum or builds.COMMAND)
    if options.command in ("page", "all"):
        from harness import page

        page.write()


def build(options: argparse.Namespace) -> None:
    """Builds what the command needs and was not given."""
    if options.wheel:
        builds.unpack(options.wheel)
    for make, given, users in (
        (builds.package, options.wheel, ("peers", "a72", "pi5", "process", "prepare")),
        (builds.command, options.corehum, ("process",)),
        (builds.aarch64_command, options.aarch64_corehum, ("a72", "pi5")),
    ):
        if options.command in (*users, "all", "build") and not (given or options.no_build):
            make()


if __name__ == "__main__":
    main()
